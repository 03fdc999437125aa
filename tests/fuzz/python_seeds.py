"""Seeds for python_fixture.c. A real CPython and its heap are too large to mutate well."""
import pathlib
import re
import struct

from tests.support import ROOT, run

MEMORY_START = 0x100000
STACK, HEAP = MEMORY_START + 80, MEMORY_START + 336
THREAD_POINTER = 0x7000
SOURCES = ROOT / "runtimes/python"


def fixed_layouts():
    """The offsets of 3.9 to 3.12, by name."""
    rows = (SOURCES / "layouts.c").read_text().split(".minor")[1:5]
    return [{name: int(value) for name, value in re.findall(r"\.(\w+) = (\d+)", row)}
            for row in rows]


class Memory(bytearray):
    def __init__(self, layout):
        super().__init__(HEAP - MEMORY_START + 64)
        self.layout = layout

    def put(self, address, **members):
        for name, value in members.items():
            data = value if isinstance(value, bytes) else struct.pack("<Q", value)
            at = address - MEMORY_START + self.layout[name]
            self[at:at + len(data)] = data
        return address

    def add(self, size, **members):
        self += bytes(size)
        return self.put(MEMORY_START + len(self) - size, **members)

    def raw(self, data):
        self += data.ljust(len(data) + 16 - len(data) % 8, b"\0")
        return MEMORY_START + len(self) - len(data) - 16 + len(data) % 8

    def typed(self, address, name, flags=0):
        if "object_type" in self.layout:
            self.put(address, object_type=self.add(176, type_name=self.raw(name), type_flags=flags))
        return address

    def text(self, text):
        state = 0b11001 << self.layout["text_kind_shift"]
        return self.typed(self.add(96, text_length=len(text), text_state=state,
                                   text_ascii_data=text), b"str")

    def code(self, name):
        table = self.add(48, bytes_size=8, bytes_data=b"\x80\0\xf0\3\1\1\1\1")
        return self.typed(self.add(208, code_first_line=1, code_name=name, code_lines=table,
                                   code_file=self.text(b"a.py")), b"code")

    def dictionary(self, key, value):
        return self.add(48, dictionary_keys=self.raw(struct.pack("<9Q", 1, 8, 0, 0, 1, 0, 0, key,
                                                                 value)))

    def module(self, name, code):
        """It has a class with that method, which defines a function."""
        inner = self.code(self.text(b"g")), self.text(b"C.f.<locals>.g")
        self.put(code, code_constants=self.add(48, tuple_size=2,
                                               tuple_items=struct.pack("<2Q", *inner)))
        function = self.typed(self.add(120, function_code=code, function_name=self.text(b"C.f")),
                              b"function")
        owner = self.add(280, type_flags=1 << 9, type_dictionary=self.dictionary(name, function))
        return self.dictionary(self.text(b"C"), self.typed(owner, b"type", 1 << 31))


def memory(index, layout):
    """A thread that is in two calls."""
    heap = Memory(layout)
    name = heap.text(b"f")
    code, frame = heap.code(name), 0
    for place in 2, 0:
        frame = heap.add(120, frame_previous=frame, frame_code=code,
                         frame_position=code + layout["code_bytecode"] if index > 1 else 2)
        if index <= 1:
            heap.put(frame, frame_globals=heap.module(name, code))
            struct.pack_into("<Q", heap, STACK - MEMORY_START + 64 * place, frame)
    if index > 1:
        frame = heap.put(STACK, c_frame_frame=frame, c_frame_previous=heap.add(24))
    state = heap.add(192, thread_id=THREAD_POINTER, thread_top=frame)
    heap.put(HEAP, runtime_interpreters=heap.add(80, interpreter_threads=state))
    struct.pack_into("<I", heap, 0, index)
    struct.pack_into("<Q", heap, 72, THREAD_POINTER)
    return bytes(heap)


def memories():
    for index, layout in enumerate(fixed_layouts()):
        yield memory(index, layout)
    entries = [(4, 0, 0, 1, 0), (6, 2, 0, 16, 0), (0xe9, 0, 0, 0, 0), (0, 0, 0, 2, 0),
               (2, 0, 0, 0, STACK)]
    capture = b"".join(struct.pack("<BBHIQ", *entry) for entry in entries)
    yield struct.pack("<II", 2, len(capture)).ljust(HEAP - MEMORY_START, b"\0") + capture


def files():
    for runtime in "1", "0x7970677562656478, 0x030e00f0, [48] = 208":
        pathlib.Path("python.c").write_text(f"""
            __attribute__((section(".PyRuntime"))) long _PyRuntime[96] = {{ {runtime} }};
            long PyCode_Type[] = {{ [4] = 184 }}, Py_Version = 0x030b00f0;
            void PyEval_EvalFrameEx(void) {{}}
            long _PyEval_EvalFrameDefault(void) {{ return _PyRuntime[1]; }}""")
        run("gcc", "-shared", "-fPIC", "-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,norelro",
            "-Wl,-z,max-page-size=16", "python.c", "-o", "python")
        yield pathlib.Path("python").read_bytes()
