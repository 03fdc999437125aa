"""Makes dex files by hand, after "Dalvik executable format" and ART's compact_dex_file.h."""
import hashlib
import struct
from typing import NamedTuple


class Method(NamedTuple):
    name: str  # package.Class.method
    lines: tuple = ()  # pairs of a pc and a line, by pc
    units: int = 40
    shares: str = ""  # the name of an earlier method, whose code this one has too


class Made(NamedTuple):
    contents: bytes
    headers: list  # their offsets
    starts: dict  # by a method's name, the offset of its first instruction


def leb(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + leb(number >> 7)


def signed_leb(number):
    return (bytes([number & 127]) if -64 <= number < 64
            else bytes([number & 127 | 128]) + signed_leb(number >> 7))


def string_item(text):
    units = text.encode("utf-16-le")
    halves = "".join(map(chr, struct.unpack(f"<{len(units) // 2}H", units)))
    return leb(len(halves)) + halves.encode("utf-8", "surrogatepass") + b"\0"


def debug_info(lines):
    """It has a parameter, and starts a local variable before each position."""
    pc, line = 0, lines[0][1]
    made = leb(line) + b"\1\1\7"
    for to_pc, to_line in lines:
        made += b"\3\x0e\x0e\x0e"
        if to_pc - pc < 16 and -4 <= to_line - line <= 10:
            made += bytes([10 + 15 * (to_pc - pc) + to_line - line + 4])
        else:
            made += b"\1" + leb(to_pc - pc) + b"\2" + signed_leb(to_line - line) + b"\x0e"
        pc, line = to_pc, to_line
    return made + b"\0"


class Data:
    """A data section. Its offsets count from `base` bytes before it."""

    def __init__(self, base):
        self.base, self.contents, self.code = base, bytes(4), {}

    def add(self, item):
        self.contents += item + bytes(-len(item) % 4)
        return self.base + len(self.contents) - len(item) - -len(item) % 4

    def add_code(self, method, debug, is_compact):
        if method.shares:
            self.code[method.name] = self.code[method.shares]
        elif is_compact:
            rest = method.units & ~0x7ff
            self.code[method.name] = 4 + self.add(
                struct.pack("<4H", rest >> 16, rest & 0xffff, 0,
                            (method.units & 0x7ff) << 5 | (16 if rest else 0))
                + bytes(2 * method.units))
        else:
            self.code[method.name] = self.add(struct.pack("<8xII", debug, method.units)
                                              + bytes(2 * method.units))
        return self.code[method.name]

    def add_debug_table(self, offsets):
        least = min(filter(None, offsets), default=0)
        blocks, table = b"", b""
        for first in range(0, len(offsets), 16):
            block = offsets[first:first + 16]
            table += struct.pack("<I", len(blocks))
            blocks += struct.pack(">H", sum(bool(offset) << i for i, offset in enumerate(block)))
            given = list(filter(None, block))
            blocks += b"".join(leb(b - a) for a, b in zip([least, *given], given))
        blocks += bytes(-len(blocks) % 4)
        return self.add(blocks + table), len(blocks), least


def make_tables(methods, data, is_compact):
    """The strings, types, methods and classes, each as a list of items; and the debug offsets."""
    classes = list(dict.fromkeys(method.name.rpartition(".")[0] for method in methods))
    strings = []

    def string(text):
        strings.append(struct.pack("<I", data.add(string_item(text))))
        return len(strings) - 1

    types = [struct.pack("<I", string(f"L{name.replace('.', '/')};")) for name in classes]
    ids, definitions = [], []
    debug = [data.add(debug_info(method.lines)) if method.lines else 0 for method in methods]
    for method in methods:
        owner, _, name = method.name.rpartition(".")
        ids.append(struct.pack("<HHI", classes.index(owner), 0, string(name)))
    for number, name in enumerate(classes):
        own = [i for i, method in enumerate(methods) if method.name.rpartition(".")[0] == name]
        # One static field, one direct method, and the rest virtual.
        members = b"\1\0\1" + leb(len(own) - 1) + b"\0\x08"
        for before, index in zip([0, 0, *own[1:]], own):
            members += leb(index - before) + b"\1" + leb(
                data.add_code(methods[index], debug[index], is_compact))
        source = string(name.rpartition(".")[2] + ".java")
        definitions.append(struct.pack("<I12xI4xI4x", number, source, data.add(members)))
    return (strings, types, ids, definitions), debug


def header(magic, size, file_size, tables, at, data_range):
    """`at` is the offset of the tables, which follow the header."""
    places = []
    for table in tables:
        places.append((len(table), at))
        at += len(b"".join(table))
    strings, types, ids, classes = places
    return magic + struct.pack("<4x20sIII12x14I", hashlib.sha1(repr(tables).encode()).digest(),
                               file_size, size, 0x12345678, *strings, *types, 0, 0, classes[0], 0,
                               *ids, *classes, *data_range)


def make(layout, *files, prefix=b""):
    """Each of `files` is a list of methods. The layout is "standard", "container" or "compact".

    Like a .vdex or an APK, the result may have a `prefix`.
    """
    size = {"standard": 112, "container": 120, "compact": 136}[layout]
    room = 1024  # for a header and its tables
    data_start = room * len(files)
    data = Data(0 if layout == "compact" else data_start)
    parts = [make_tables(methods, data, layout == "compact") for methods in files]
    debug_tables = [data.add_debug_table(debug) for _, debug in parts]
    end, contents = data_start + len(data.contents), b""
    for (tables, _), debug_table in zip(parts, debug_tables):
        at = len(contents)
        if layout == "compact":
            made = header(b"cdex001\0", size, room, tables, size,
                          (len(data.contents), data_start - at))
            made += struct.pack("<4x3I8x", *debug_table)
        elif layout == "container":
            made = header(b"dex\n041\0", size, room if at + room < data_start else end - at, tables,
                          at + size, (0, 0)) + struct.pack("<II", end, at)
        else:
            made = header(b"dex\n039\0", size, end, tables, size, (len(data.contents), room))
        made += b"".join(item for table in tables for item in table)
        assert len(made) <= room
        contents += made.ljust(room, b"\0")
    distance = len(prefix) + (data_start + 4 if layout == "compact" else 16)
    return Made(prefix + contents + data.contents,
                [len(prefix) + room * i for i in range(len(files))],
                {name: offset + distance for name, offset in data.code.items()})


SHOP = [Method("com.shop.Main.main", ((0, 10), (4, 12), (30, 700), (32, 11))),
        *(Method(f"com.shop.Main.idle{i}", ((0, i + 1),) if i % 2 else (), 2) for i in range(17)),
        Method("com.shop.Cart.total", ((0, 40), (2, 41), (2100, 45)), 2200),
        Method("com.shop.Cart.größe\U0001F600", ((0, 50),)),
        Method("com.shop.Cart.bare")]
BANK = [Method("org.bank.Loan.rate", ((0, 7),)), Method("org.bank.Loan.term", ((0, 9),)),
        Method("org.bank.Loan.same", shares="org.bank.Loan.term")]
