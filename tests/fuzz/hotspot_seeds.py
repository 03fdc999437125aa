"""Seeds for hotspot_fixture.c: a tiny HotSpot, with a layout of its own that its tables give."""
import collections
import re
import struct

from tests.support import ROOT

MEMORY_START, NATIVE = 0x100000, 0x1800
EXPORTS, STUB_LIST, REGISTERS, STACK, HEAP = (MEMORY_START + at for at in (8, 104, 112, 376, 1400))
SEGMENT_SHIFT, BLOCK_SEGMENTS = 7, 4
LAYOUT = (ROOT / "runtimes/hotspot/layout.c").read_text()

STATICS = {"VERSION", "HEAPS", "INTERPRETER", "CALL_STUB_RETURN", "COUNTERS"}
SINCE_23 = {"NMETHOD_IMMUTABLE_DATA", "NMETHOD_IMMUTABLE_SIZE"}
SINCE_25 = {"BLOB_MUTABLE_DATA", "BLOB_MUTABLE_SIZE"}


class Vm(bytearray):
    """Each field is an address, whatever its name says, and takes a word."""

    def __init__(self, version):
        super().__init__(HEAP - MEMORY_START)
        self.version, self.offsets, self.texts = version, {}, {}
        self.sizes = collections.Counter()
        self.statics = self.raw(bytes(8 * len(STATICS)))
        lacking = (SINCE_23 if version < 23 else set()) | (SINCE_25 if version < 25 else set())
        rows = b""
        for field, owner, name in re.findall(r'{ FIELD_(\w+), "(.*?)", "(.*?)" }', LAYOUT):
            if field not in self.offsets and field not in lacking:
                rows += self.describe(field, owner, name)
        types = b"".join(struct.pack("<2Q", self.text(name), self.sizes[self.group(kind + "_")])
                         for kind, name in re.findall(r'\[TYPE_(\w+)\] = "(.*?)"', LAYOUT))
        self.write(EXPORTS, self.raw(rows + bytes(40)), 40, 0, 8, 16, 24, 32, 32,
                   self.raw(types + bytes(16)), 16, 0, 8)

    @staticmethod
    def group(field):
        return "STATIC" if field in STATICS else field.split("_")[0]

    def describe(self, field, owner, name):
        group = self.group(field)
        if group == "NMETHOD":
            self.sizes[group] = max(self.sizes[group], self.sizes["BLOB"])
        self.offsets[field] = self.sizes[group]
        self.sizes[group] += 16 if group == "HEAP" else 8
        is_number = field in ("BLOB_DATA", "BLOB_SIZE", "PC_DESC_OFFSET")
        return struct.pack("<5Q", self.text(owner), self.text(name),
                           self.text("int" if is_number else "address"), field in STATICS,
                           self.offsets[field] + (self.statics if field in STATICS else 0))

    def raw(self, data):
        address = MEMORY_START + len(self)
        self += data + bytes(-len(data) % 8)
        return address

    def text(self, text):
        if text not in self.texts:
            self.texts[text] = self.raw(text.encode() + b"\0")
        return self.texts[text]

    def write(self, address, *words):
        struct.pack_into(f"<{len(words)}Q", self, address - MEMORY_START, *words)

    def put(self, address, **fields):
        for field, value in fields.items():
            self.write(address + self.offsets[field.upper()], value)
        return address

    def add(self, tail=b"", **fields):
        size = self.sizes[self.group(next(iter(fields)).upper())]
        return self.put(self.raw(bytes(size) + tail), **fields)

    def symbol(self, text):
        return self.add(symbol_length=len(text), symbol_body=int.from_bytes(text, "little"))

    def numbers(self, *numbers):
        return bytes(number + (self.version >= 20) for number in numbers)

    def method(self, name):
        """Gives it, and its bytecode."""
        entries = struct.pack("<3Q", 0, self.symbol(name), self.symbol(b"B.java"))
        pool = self.add(entries, pool_class=self.add(class_name=self.symbol(b"a/B+0x1")),
                        pool_length=3, pool_file=2)
        constant = self.add(bytes(8) + b"\xff" + self.numbers(0, 80) + b"\x21\0",
                            const_method_pool=pool, const_method_flags=1, const_method_name=1,
                            const_method_size=self.sizes["CONST"] // 8 + 2,
                            const_method_code_size=8)
        return self.add(method_const=constant), constant + self.sizes["CONST"]

    def blobs(self, names):
        """Gives each blob, and an address in its code."""
        size = BLOCK_SEGMENTS << SEGMENT_SHIFT
        start = self.raw(bytes(size * len(names)))
        segment_map = self.raw(bytes(range(BLOCK_SEGMENTS)) * len(names))
        heap = self.add(heap_memory=start, heap_segment_map=segment_map,
                        heap_segment_shift=SEGMENT_SHIFT)
        self.write(heap + 8, start + size * len(names))
        self.put(self.statics, heaps=self.add(array_length=1,
                                              array_data=self.raw(struct.pack("<Q", heap))))
        for block, name in zip(range(start, segment_map, size), names):
            self.put(block, block_length=BLOCK_SEGMENTS, block_is_used=1)
            yield self.put(block + self.sizes["BLOCK"], blob_name=self.text(name),
                           blob_code=block + size - 128, blob_frame_size=4), block + size - 64

    def compile(self, nmethod, outer, inner):
        metadata = self.raw(struct.pack("<2Q", outer, inner))
        scopes = b"\xff" + self.numbers(0, 1, 1, 1, 2, 5, 0)
        pcs = struct.pack("<6Q", 0, 0, 64, 4, 80, 1)
        first, second = (pcs, scopes) if self.version >= 23 else (scopes, pcs)
        places = [self.raw(first), self.raw(second)][::-1 if self.version >= 23 else 1]
        end = MEMORY_START + len(self)
        self.put(nmethod, blob_header_size=self.sizes["NMETHOD"], nmethod_method=outer,
                 nmethod_id=7, nmethod_metadata=metadata, nmethod_scopes=places[0],
                 nmethod_pcs=places[1], nmethod_dependencies=end, blob_size=end - nmethod)
        if self.version >= 23:
            self.put(nmethod, nmethod_immutable_size=end)
        if self.version >= 25:
            self.put(nmethod, blob_mutable_data=metadata, blob_mutable_size=16)

    def count(self):
        entry = struct.pack("<2I8xI28sQ", 56, 20, 48, b"java.cls.unloadedClasses", 0)
        self.put(self.statics, counters=self.raw(struct.pack("<8xI12xI4x", 88, 32) + entry))


def memory(version, is_arm64, leaf):
    """The leaf has been called by compiled code, that by the interpreter, and that natively."""
    vm = Vm(version)
    (_, stub), (_, interpreter), (nmethod, compiled), (_, adapter) = vm.blobs(
        ["StubRoutines (continuation)", "Interpreter", "nmethod", "I2C/C2I adapters"])
    (method, bytecode), (inlined, _) = vm.method(b"outer"), vm.method(b"inner")
    vm.compile(nmethod, method, inlined)
    vm.count()
    codelet = vm.add(codelet_size=16, codelet_description=vm.text("method entry point"))
    vm.put(vm.statics, version=version, call_stub_return=stub,
           interpreter=vm.add(queue_buffer=codelet, queue_end=16))
    vm.write(STUB_LIST, vm.raw(struct.pack("<5Q", 0, 0, vm.text("call_stub"), stub - 8, stub + 8)))
    sp, fp, entry_fp = STACK + 8, STACK + 160, STACK + 256
    vm.write(STACK, compiled, 0, 0, fp, interpreter)
    vm.write(fp - 72, bytecode, bytecode, 0, 0, 0, 0, method, sp, fp + 16, entry_fp, stub)
    vm.write(entry_fp, 0, NATIVE)
    pc = [stub + 4, interpreter, compiled + 1, adapter][leaf]
    if is_arm64:
        vm.write(REGISTERS + 8 * 29, fp, compiled, sp, pc)
    else:
        vm.write(REGISTERS + 8 * 6, fp, sp if leaf == 2 else STACK, *[0] * 8, pc)
    vm[0] = is_arm64
    return bytes(vm) + bytes(128)


def memories():
    for version in 17, 23, 25:
        for is_arm64 in False, True:
            yield from (memory(version, is_arm64, leaf) for leaf in range(4))
