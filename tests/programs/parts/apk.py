"""apk.py ARCHIVE NAME=FILE...: stores files on 16 KiB boundaries, as `zipalign -P 16` does."""
import pathlib
import struct
import sys
import zipfile

ALIGNMENT = 16384
LOCAL_HEADER_SIZE = 30
ZIP64_FIELD_SIZE = 20


def write(path, members, zip64=False, comment=b""):
    """Returns the offset of each member's contents."""
    offsets = {}
    with open(path, "wb") as file, zipfile.ZipFile(file, "w") as archive:
        archive.comment = comment
        archive.writestr("AndroidManifest.xml", "<manifest/>" * 99, zipfile.ZIP_DEFLATED)
        for name, contents in members.items():
            entry = zipfile.ZipInfo(name)
            end = file.tell() + LOCAL_HEADER_SIZE + len(name) + 4 + ZIP64_FIELD_SIZE * zip64
            padding = -end % ALIGNMENT
            entry.extra = struct.pack("<HH", 0xd935, padding) + bytes(padding)
            with archive.open(entry, "w", force_zip64=zip64) as member:
                offsets[name] = file.tell()
                member.write(contents)
            entry.extra = b""  # the central directory has no padding
    return offsets


if __name__ == "__main__":
    pairs = (word.split("=") for word in sys.argv[2:])
    for offset in write(sys.argv[1], {name: pathlib.Path(file).read_bytes()
                                      for name, file in pairs}).values():
        print(offset)
