"""Seeds for php_fixture.c. A real PHP and its heap are too large to mutate well."""
import pathlib
import re
import struct

from tests.support import ROOT, run

MEMORY_START = 0x200000
STACK, HEAP = MEMORY_START + 40, MEMORY_START + 232
TOP, GENERATOR = 0x20000, 0x1000000
INTERNAL, USER, FRAMELESS_OPCODE = 1, 2, 204


def layouts():
    rows = (ROOT / "runtimes/php/layouts.c").read_text().split(".major")[1:]
    return [{name: int(value) for name, value in re.findall(r"\.(\w+) = (\d+)", row)}
            for row in rows]


class Memory(bytearray):
    def __init__(self, layout):
        super().__init__(HEAP - MEMORY_START + layout["globals_exception_op"])
        self.layout = layout

    def put(self, address, form, *values):
        struct.pack_into(f"<{form}", self, address - MEMORY_START, *values)
        return address

    def add(self, form, *values):
        address = MEMORY_START + len(self)
        self += bytes(-(-struct.calcsize(f"<{form}") // 8) * 8)
        return self.put(address, form, *values)

    def set(self, address, **members):
        for name, value in members.items():
            self.put(address + self.layout[name], "I", value)
        return address

    def string(self, text):
        return self.add(f"IIQQ{len(text)}s", 1, 0x146, 1 + len(self), len(text), text)

    def function(self, name, scope=0):
        ops = self.add("Q16xIB3xQ16xIB3x", 1, 5, FRAMELESS_OPCODE, 1, 6, 0)
        function = self.add(f"B7xQQ{self.layout['function_size'] - 24}x", USER, name, scope)
        return self.set(function, function_ops=ops, function_op_count=2, function_first_line=4,
                        function_file=self.string(b"/a.php")), ops

    def frame(self, function, op, flags, previous, result=0):
        return self.add("5QIIQ", op, 0, result, function, 0, flags, 0, previous)


def memory(index, layout, is_resident):
    """A fiber runs a delegating generator, an internal function and a method."""
    heap = Memory(layout)
    internal = heap.add("B7xQ8x", INTERNAL, heap.string(b"usort"))
    first_absent = MEMORY_START + len(heap)
    method = heap.function(heap.string(b"f"), heap.add("8xQ", heap.string(b"C")))
    absent_size = 0 if is_resident else MEMORY_START + len(heap) - first_absent
    frame = heap.frame(*heap.function(0), TOP, 0)
    frame = heap.frame(heap.add("B23x", INTERNAL), 0, 0, frame)
    frame = heap.frame(*method, TOP, frame)
    heap.put(STACK + 128, "Q", frame)
    running, waiting = (heap.add(f"{layout['generator_placeholder'] + 56}x") for _ in range(2))
    heap.set(waiting, generator_parent=running, generator_frame=heap.frame(*method, TOP, 0))
    frame = heap.put(waiting + layout["generator_placeholder"], "32xQ8xQ", waiting, frame)
    frame = heap.frame(*method, TOP | GENERATOR, frame, running)
    frame = heap.frame(*method, TOP, heap.frame(internal, 0, TOP, frame))
    heap.put(STACK + 8, "Q", frame)
    heap.set(HEAP, globals_frame=frame)
    is_thread_safe = index % 2
    if is_thread_safe:
        entry = heap.put(STACK, "Q", heap.add("8xI4xQ", 1, MEMORY_START))
        heap.put(HEAP, "q", HEAP - struct.unpack_from("<Q", heap, entry - MEMORY_START)[0])
    heap.put(MEMORY_START, "4BI4Q", index, is_thread_safe, 1, 1, 0, first_absent, absent_size,
             method[1], heap.add("Q", internal))
    return bytes(heap)


def memories():
    for index, layout in enumerate(layouts()):
        yield from (memory(index, layout, is_resident) for is_resident in (True, False))
    capture = (struct.pack("<BBHIQ", 2, 1, 1, 0, 0) + struct.pack("<BB3HII", 1, 0, 1, 0, 1, 2, 1)
               + struct.pack("<B15x", 10) + bytes(16) + b"f".ljust(8, b"\0"))
    yield struct.pack("<4xI", len(capture)).ljust(HEAP - MEMORY_START, b"\0") + capture


def files():
    for name in "executor_globals", "executor_globals_offset":
        pathlib.Path("php.c").write_text(f"""
            int entry[] = {{ 168, {layouts()[0]["api"]} }};
            long {name} = 1, zend_flf_functions = 1;
            static __thread __attribute__((tls_model("initial-exec"))) long cache;
            long execute_ex(void) {{ return {name} + cache++; }}""")
        run("gcc", "-shared", "-fPIC", "-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,norelro",
            "-Wl,-z,max-page-size=16", "php.c", "-o", "php")
        yield pathlib.Path("php").read_bytes()
