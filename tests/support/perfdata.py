"""Makes perf.data files by hand, after perf_event_open(2) and perf's file-format document."""
import struct
import subprocess

IP, TID, TIME, CALLCHAIN, ID, PERIOD, RAW = 1, 2, 4, 0x20, 0x40, 0x100, 0x400
USUAL = IP | TID | TIME | CALLCHAIN | ID | PERIOD
IN_KERNEL, IN_USER = 1, 2
KERNEL_PART, USER_PART, DEFERRED_PART = (2**64 - n for n in (128, 512, 640))
TRACING_DATA, BUILD_ID, HOSTNAME, RELEASE, ARCH, EVENT_NAMES = 1, 2, 3, 4, 6, 12
FINISHED_ROUND = struct.pack("<IHH", 68, 0, 8)
PID = 7


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def string(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def attr(type=1, config=0, size=128, sample_type=USUAL):
    """With sample_id_all, and a period of 1000."""
    return struct.pack("<IIQQQQQ", type, size, config, 1000, sample_type, 0, 1 << 18).ljust(
        size, b"\0")


def record(type, body, misc=IN_USER):
    return struct.pack("<IHH", type, misc, 8 + len(body)) + body


def side_band(type, body, time=0, misc=IN_USER, tid=PID):
    return record(type, body + struct.pack("<IIQQ", PID, tid, time, 0), misc)


def comm(name, time=0):
    return side_band(3, struct.pack("<II", PID, PID) + padded(name), time)


def mapping(path, start, size=0x1000, offset=0, time=0, misc=IN_USER, protection=5):
    pid = 2**32 - 1 if misc == IN_KERNEL else PID
    return side_band(10, struct.pack("<IIQQQ24xII", pid, pid, start, size, offset, protection, 2)
                     + padded(path), time, misc)


def sample(time, *chain, id=1, period=1000, misc=IN_USER, rest=b"", tid=PID):
    address = next(word for word in chain if word < DEFERRED_PART)
    return record(9, struct.pack("<QII", address, PID, tid)
                  + words(time, id, period, len(chain), *chain) + rest, misc)


def build_id(path, id, misc=IN_USER):
    return record(0, struct.pack("<i20sB3x", -1, id, len(id)) + padded(path), misc | 1 << 15)


def event_names(*names):
    """For events whose ids count from 1."""
    return struct.pack("<II", len(names), 64) + b"".join(
        bytes(64) + struct.pack("<I", 1) + string(name) + words(id)
        for id, name in enumerate(names, 1))


def compressed(records, piece_size, version):
    packed = subprocess.run(["zstd", "-c"], input=b"".join(records), stdout=subprocess.PIPE,
                            check=True).stdout
    pieces = [packed[at:at + piece_size] for at in range(0, len(packed), piece_size)]
    if version == 1:
        return [record(81, piece) for piece in pieces]
    return [record(83, words(len(piece)) + piece + bytes(-len(piece) % 8)) for piece in pieces]


def file(records, attrs=(attr(),), features=None):
    """The events have the ids 1, 2 and so on."""
    features = dict(sorted((features or {}).items()))
    ids = words(*range(1, len(attrs) + 1))
    table = b"".join(each + words(104 + 8 * i, 8) for i, each in enumerate(attrs))
    data = b"".join(records)
    start = 104 + len(ids) + len(table)
    sections, at = b"", start + len(data) + 16 * len(features)
    for contents in features.values():
        sections += words(at, len(contents))
        at += len(contents)
    return (b"PERFILE2" + words(104, len(attrs[0]) + 16, 104 + len(ids), len(table), start,
                                len(data), 0, 0)
            + sum(1 << bit for bit in features).to_bytes(32, "little")
            + ids + table + data + sections + b"".join(features.values()))


def pipe(records):
    return b"PERFILE2" + words(16) + record(64, attr() + words(1)) + b"".join(records)
