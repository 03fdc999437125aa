"""Seeds for v8_fixture.c. A real V8 and its heap are too large to mutate well."""
import pathlib
import re
import struct

from tests.support import ROOT, run

MEMORY_START = 0x100000
SCENE_SIZE = 384
LAST_NAME = 4096 - 24  # a short string, with which the memory ends
SEQUENTIAL, TWO_BYTE, CONS, SLICED = 40, 32, 41, 43
SHARED, SCOPE, SCRIPT, DEBUG_INFO, BYTECODE, INTERPRETER_DATA, CODE, STREAM, ARRAY = range(200, 209)

# The two structs of offsets, as V8 11.3 has them.
LAYOUTS = struct.pack("<38H", 5, 16, 24, 16, 32, 24, 32, 0, 8, 16, 24, 64, 24, SHARED, SCOPE,
                      SCRIPT, DEBUG_INFO, 48, 32, 8, 8, 32, 54, 8, 32, 40, 56, 16, 24, 1, 2, 6, 7,
                      0, BYTECODE, INTERPRETER_DATA, CODE, STREAM)


def integer(value):
    return value << 32


class Heap(bytearray):
    def __init__(self):
        super().__init__(SCENE_SIZE)
        self.maps = {}

    def raw(self, data):
        address = MEMORY_START + len(self)
        self += data + bytes(-len(data) % 16)
        return address + 1

    def add(self, kind, *words, tail=b""):
        if kind not in self.maps:
            self.maps[kind] = self.raw(struct.pack("<12xH6x", kind))
        return self.raw(struct.pack(f"<{1 + len(words)}Q", self.maps[kind], *words) + tail)

    def put(self, address, *words):
        struct.pack_into(f"<{len(words)}Q", self, address - MEMORY_START, *words)

    def text(self, text):
        if text.isascii():
            return self.add(SEQUENTIAL, integer(len(text)), tail=text.encode())
        return self.add(TWO_BYTE, integer(len(text)), tail=text.encode("utf-16-le"))

    def bytes(self, data):
        return self.add(ARRAY, integer(len(data)), tail=data)

    def array(self, *items):
        return self.add(ARRAY, integer(len(items)), *items)

    def function(self, name, script):
        bytecode = self.add(BYTECODE, integer(4), 0, 0, self.bytes(b"\2\10\4\10"), 0,
                            tail=b"\0\0\0\0\0\0\5\5\5\5")
        scope = self.add(SCOPE, 0, 0, 0, name, 0, 0, integer(9), 0)
        shared = self.add(SHARED, bytecode, scope, 0, script, 0, 0)
        return shared, bytecode, self.add(ARRAY, 0, 0, shared, script)

    def code(self, data, table):
        stream = self.add(STREAM, 0, tail=bytes(48))
        self.put(stream + 7, self.add(CODE, 0, data, self.bytes(table), stream, stream + 15, 0, 48))
        return stream + 15


def memory():
    """A thread in an interpreted, a baseline and two optimised frames, one of them invalid."""
    heap = Heap()
    source = heap.add(CONS, integer(12), heap.text("a\r\nb€\n"), heap.text("c\nd\nef"))
    name = heap.add(SLICED, integer(5), heap.text("x/a.js"), integer(1))
    script = heap.add(SCRIPT, source, name, 0, 0, 0, 0, 0, integer(7))
    shared, bytecode, closure = heap.function(MEMORY_START + LAST_NAME + 1, script)
    moved = heap.raw(struct.pack("<4Q", heap.text("g€") - 1, integer(2), 0, 0))
    inlined = heap.function(moved, heap.add(DEBUG_INFO, 0, 0, script))[0]
    data = heap.array(0, integer(1), heap.array(inlined), 0, 0, 0, shared,
                      heap.bytes(struct.pack("<QQ", 8, 0)), integer(40), 0, integer(1), 0, 0,
                      integer(8))
    optimised = heap.code(data, b"\2\210\200\200\200\20")
    addresses = 0, heap.code(bytecode, b"\4\4\4\4\4") + 10, optimised + 8, optimised + 40
    for i in range(4):
        frame = MEMORY_START + 64 * i
        heap.put(frame, 0, integer(55), bytecode, 0, closure, script, frame + 112)
    heap.put(MEMORY_START + 256, *addresses)
    heap[296:296 + len(LAYOUTS)] = LAYOUTS
    last_name = struct.pack("<QQ8s", heap.maps[SEQUENTIAL], integer(1), b"f")
    return heap.ljust(LAST_NAME, b"\0") + last_name


def memories():
    heap = memory()
    yield bytes(heap)
    struct.pack_into("<Q", heap, 288, len(heap))
    frames = struct.pack("<Q4HIHH", MEMORY_START, 0, 1, 1, 1, 48, 0, 1)
    function = struct.pack("<QIII4xIHH8s", 1, 0, 9, 0, 1, 1, 1, b"f")
    script = struct.pack("<QIIi4xIHH8s", 1, 7, 12, 0, 4, 1, 1, b"a.js")
    yield bytes(heap) + frames + function + script


def files():
    source = (ROOT / "runtimes/v8/build.c").read_text()
    symbols = re.findall(r'\), "(\w+)"', source)
    pathlib.Path("v8.c").write_text(f"""
        int _ZN2v88internal7Version6major_E = 11, _ZN2v88internal7Version6minor_E = 3;
        const char _ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE[9] = {{ 1 }};
        int {", ".join(f"v8dbg_{symbol} = 8" for symbol in sorted(set(symbols)))};
        void before(void) {{}}
        void after(void) {{}}""")
    run("gcc", "-shared", "-fPIC", "-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,norelro",
        "-Wl,-z,max-page-size=16", "v8.c", "-o", "v8")
    yield pathlib.Path("v8").read_bytes()
