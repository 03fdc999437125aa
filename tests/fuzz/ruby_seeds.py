"""Seeds for ruby_fixture.c. A real Ruby and its heap are too large to mutate well."""
import pathlib
import re
import struct

from tests.support import ROOT, run

MEMORY_START, CODE_START = 0x100000, 0x1000
STACK = MEMORY_START + 24
REGISTERS = STACK + 4 * 64
REGISTER_COUNT = 33
HEAP = REGISTERS + 4 * 8 * REGISTER_COUNT
METHOD_ID, PATH_ID = 1, 16


def layouts():
    rows = (ROOT / "runtimes/ruby/layouts.c").read_text().split("} },")[:-1]
    return [{name: int(value) for name, value in re.findall(r"\.(\w+) = (\d+)", row)}
            for row in rows]


class Memory(bytearray):
    def __init__(self, layout):
        super().__init__(HEAP - MEMORY_START)
        self.layout = layout | {"flags": 0}

    def write(self, address, *words):
        struct.pack_into(f"<{len(words)}Q", self, address - MEMORY_START, *words)
        return address

    def put(self, address, **members):
        for name in sorted(members, key=self.layout.get):
            self.write(address + self.layout[name], members[name])
        return address

    def add(self, size, **members):
        self += bytes(size + 8)
        return self.put(MEMORY_START + len(self) - size - 8, **members)

    def words(self, *words):
        return self.write(self.add(8 * len(words)), *words)

    def string(self, text):
        return self.add(40, flags=0x2005, string_length=len(text),
                        string_pointer=self.words(*struct.unpack("<2Q", text.ljust(16, b"\0"))))

    def array(self, *items):
        return self.add(40, flags=7, array_pointer=self.words(*items))

    def owner(self, vm):
        name = self.string(b"Shop")
        if "class_path" in self.layout:
            return self.add(160, flags=2, class_path=name)
        if "vm_shapes" in self.layout:
            shapes = self.add(40, shape_name=PATH_ID, shape_count=1)
            self.write(vm + self.layout["vm_shapes"], shapes, shapes)
            return self.add(40, flags=2, class_variables=self.words(name))
        table = self.add(56, table_bound=1, table_entries=self.words(0, PATH_ID, name))
        return self.add(40, flags=2, class_extension=self.add(16, class_variables=table))

    def iseq(self, kind, label, code):
        body = self.add(192, body_type=kind, body_words=600, body_code=code, body_first_line=3,
                        body_path=self.array(self.string(b"a.rb")), body_label=self.string(label),
                        body_lines=self.words(4, 5, 6), body_line_count=2,
                        body_line_index=self.words(*[1] * 16))
        return self.add(40, flags=0x701a, iseq_body=body)

    def environment(self, method, parent, flags):
        return self.words(method, parent, flags) + 16


def memory(index, layout):
    """Compiled code runs a method, whose block has a handler that calls a C method."""
    heap, size = Memory(layout), layout["frame_size"]
    vm = heap.add(layout.get("vm_shapes", 32) + 16)
    method = heap.add(40, flags=0x601a, method_owner=heap.owner(vm),
                      method_definition=heap.add(40, definition_id=METHOD_ID))
    code, frames = heap.words(CODE_START), heap.add(4 * size)
    local = heap.environment(heap.add(40, flags=0x201a, special_method=method), 0, 0x11110023)
    heap.put(frames, frame_environment=heap.environment(method, 0, 0x55550083))
    for at, (kind, label) in enumerate([(4, b"rescue in f"), (2, b"block in f"), (1, b"f")], 1):
        heap.put(frames + at * size, frame_iseq=heap.iseq(kind, label, code),
                 frame_pc=code + 200 * at,
                 frame_environment=heap.environment(0, local, 0x22220001) if at < 3 else local)
    context = heap.add(32, context_stack=frames, context_stack_words=size // 2,
                       context_frame=frames, context_tag=STACK + 128)
    heap.put(vm, vm_main_thread=heap.add(64, thread_vm=vm, thread_context=context))
    chunk = heap.array(0, 0, heap.string(b"each"), *[0] * 29, heap.string(b"__classpath__"))
    heap.write(MEMORY_START, index, vm, heap.array(chunk))
    for at in range(4):
        registers = [0] * 7 + [STACK + 64 * at] + [0] * 4 + [context, frames + size, 0, 0]
        heap.write(REGISTERS + 8 * REGISTER_COUNT * at, *registers,
                   8 if at == 1 else CODE_START + 8)
    heap.write(STACK + 120, CODE_START + 8)
    return bytes(heap)


def memories():
    for index, layout in enumerate(layouts()):
        yield memory(index, layout)
    entries = struct.pack("<BBHI8s", 3, 0, 0, 1, b"f") + struct.pack("<BBHIQ", 4, 0, 0, 1, 1)
    entries += struct.pack("<BBHI4H", 2, 255, 0, 1, 1, 1, 2, 1) + struct.pack("<BBHI", 0, 0, 1, 1)
    capture = struct.pack("<5Q", 1, 64, 64 + layouts()[0]["frame_size"], 0, 0) + entries
    start = bytearray(memory(0, layouts()[0])[:HEAP - MEMORY_START])
    struct.pack_into("<I", start, 4, len(capture))
    yield bytes(start) + capture


def files():
    pathlib.Path("ruby.c").write_text("""
        const int ruby_api_version[] = { 3, 4, 0 }, ruby_patchlevel = 1;
        const char ruby_engine[] = "ruby";
        static volatile long symbols[4] = { 200 }, vm;
        static __attribute__((noinline)) long look_up(void) { return symbols[0]; }
        long rb_id2str(void) { return look_up(); }
        long ruby_vm_at_exit(void) { return vm; }""")
    run("gcc", "-O2", "-shared", "-fPIC", "-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,norelro",
        "-Wl,-z,max-page-size=16", "ruby.c", "-o", "ruby")
    yield pathlib.Path("ruby").read_bytes()
