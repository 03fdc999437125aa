"""Seeds for luajit_fixture.c. A real LuaJIT and its heap are too large to mutate well."""
import pathlib
import re
import struct

from tests.support import ROOT, run

MEMORY_START = 0x100000
STACK, CODE, CAPTURE = (MEMORY_START + offset for offset in (456, 968, 1032))
DISPATCH_OFFSET, TRACES_OFFSET = 0x100, 8
TRACE_CODE = 0x200000

LIBRARIES = (b"LuaJIT 2.1\0\2\0\0\106assert\004type\0\xfe\xc1a\xfa\xfb12345678\xfc\1\xff"
             b"\x20\0\0\371\003len\0\1\2\0\0\1\1abcd\3\5\004byte\xff")

# The instructions that hold offsets. The VM's others are taken from the patterns that find them.
OFFSETS = {
    "gcc": "4c8b7510 4981c6 00100000 4989ae 70f1ffff 41c786 b8f0ffff ffffffff"
           "488b6c2410 498996 78f1ffff 498b8e 00f4ffff 488b04c1488b4058",
    "aarch64-linux-gnu-gcc-12": "d7ba00f9 fb0313aa daba00b9 d3be00f9 d7ba00f9 ff4300d1"
                                "c00202f9 00000000 1c787cf8",
}


def patterns(source):
    text = (ROOT / "runtimes/luajit" / source).read_text()
    return [bytes.fromhex(each.replace("?", "0"))
            for each in re.findall(r'"((?:[0-9a-f?]{2} )+[0-9a-f?]{2})"', text)]


def files():
    pathlib.Path("constants").write_bytes(LIBRARIES)
    for compiler, offsets in OFFSETS.items():
        pathlib.Path("code").write_bytes(
            bytes.fromhex(offsets) + b"".join(patterns("build.c")))
        pathlib.Path("vm.s").write_text("""
            vm: .cfi_startproc; .cfi_personality 0x1b, after
            .long 0; .incbin "code"; .org vm + 10240; .cfi_endproc
            after: .cfi_startproc; .long 0; .cfi_endproc
            .section .rodata; .incbin "constants"
            """)
        for index in "--eh-frame-hdr", "--no-eh-frame-hdr":
            run(compiler, "-nostdlib", "-static", "-s", f"-Wl,-N,-e,0,{index}", "vm.s", "-o", "vm")
            yield pathlib.Path("vm").read_bytes()


class Heap(bytearray):
    START = CAPTURE + 256

    def add(self, layout, *values):
        """Gives the object's address."""
        self += bytes(-len(self) % 8)
        address = self.START + len(self)
        self += struct.pack("<" + layout, *values)
        return address

    def prototype(self, chunk, first_line):
        """Of four instructions, each of which is a call. Gives its address and theirs."""
        name = self.add(f"9xB10xI{len(chunk)}s", 4, len(chunk), chunk)
        lines = self.add("4B", 1, 2, 3, 4)
        address = self.add("")
        self.add("9xB2xI16xQ16xI4xQIIQ16x4I", 7, 4, address + 120, 120, name, first_line, 5, lines,
                 *[0x42] * 4)
        return address, address + 104

    def trace(self):
        """It is in a function that a built-in has called for a metamethod. Gives its G."""
        outer, outer_code = self.prototype(b"@outer.lua", 1)
        _, inner_code = self.prototype(b"return 1\n", 2)
        built_in = self.add("9xBB29x", 8, 2)
        constants = self.add("6Q", 0, 0, outer_code + 4, built_in, 32 + 2, 0)
        entries = self.add("HxBHxBHxBQQ", 1, 3, 2, 2, 3, 7, inner_code + 4 << 8 | 6,
                           outer_code << 8)
        snapshots = self.add("IHH4BIHH4B", 0, 0, 0, 0, 0, 3, 0, 5, 0, 8, 0, 0, 0, 0)
        trace = self.add("9xBH20xQ8xQQ20xIQ", 9, 2, constants, snapshots, entries, 64, TRACE_CODE)
        return self.add("QQII", 0, self.add("2Q", 0, trace), 2, 2), outer


def entry(kind, number=0, position=0, name=b""):
    return struct.pack("<HHIQ", kind, len(name), number, position) + name + bytes(-len(name) % 8)


def memories():
    for is_arm64, prologue in (0, patterns("exits.c")[0]), (1, patterns("exits.c")[3]):
        for is_cut in 0, 1:
            heap, c_frame = Heap(), STACK + 56
            state, prototype = heap.trace()
            capture = b"".join([
                struct.pack("<3Q", state, prototype, is_cut), entry(0), entry(1, 0, c_frame),
                entry(2, 0, c_frame + 128), entry(1, 0, c_frame + 256),
                entry(3, 1, 2, b"@outer.lua\0"), entry(4, 2), entry(5),
                entry(3, 2**32 - 1, 0, b"len\0"), entry(5), entry(0)])
            frames = [2, TRACE_CODE, STACK, c_frame + 80, 2**63,
                      6, TRACE_CODE + 40, STACK, c_frame + 80, 0,
                      0, CODE + 4, c_frame + 256, 0, 0,
                      2, TRACE_CODE + 64, STACK, c_frame + 80, 2**63]
            registers = [STACK] * 33
            registers[14], registers[29] = state + DISPATCH_OFFSET, c_frame + 192
            stack = [0] * 9 + [state] + [0] * 54
            scene = struct.pack("<6I20Q34Q64Q64s", is_arm64, len(capture), DISPATCH_OFFSET,
                                TRACES_OFFSET, 32, 48, *frames, 2**33 - 1, *registers, *stack,
                                prologue)
            assert MEMORY_START + len(scene) == CAPTURE and CAPTURE + len(capture) <= Heap.START
            yield scene + capture.ljust(Heap.START - CAPTURE, b"\0") + heap + LIBRARIES
