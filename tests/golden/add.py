"""Makes the golden recordings and the expected outputs that are missing.

    python3 -m tests.golden.add      # after `make` and `make static` for both architectures

They are recorded in guests, so that they hold nothing of the machine that made them.
"""
import itertools
import pathlib
import shutil
import tempfile

from tests.golden.kinds import HERE, KINDS, SYMFS, VIEWS
from tests.support import CFLAGS, GUESTS, Batch, dwprof, run

FOLDER = "opt/golden"


def prepare(guest, scratch):
    batch = Batch(guest, scratch)
    folder = batch.root / FOLDER
    folder.mkdir(parents=True)
    # With its debug information, so that no reader has anything to add to glibc's frames.
    batch.install("libgcc-s1")
    batch.install("libc6-dbg")
    shutil.copy(guest.arch.unpack("luajit") / "usr/bin/luajit", folder)
    shutil.copy(HERE / "chores.lua", folder)
    flags = [*CFLAGS, f"-ffile-prefix-map={HERE.parent}=/{FOLDER}",
             f"-ffile-prefix-map={guest.arch.unpack('musl', 'musl-dev')}=", "-Wl,--build-id"]
    for name in "chores", "generated":
        run(batch.compiler(), *flags, f"{name}.c", "-o", folder / name, cwd=HERE)
    run(batch.compiler("musl-gcc"), *flags, "-static", "-Wl,--gc-sections,-z,noseparate-code",
        "chores.c", "-o", folder / "chores-static", cwd=HERE)
    return batch


def record(guest, kinds, scratch):
    batch = prepare(guest, scratch)
    for kind in kinds:
        batch.add(kind.name, f"hostname golden\ncd /{FOLDER}\n"
                  f"env -i /bin/dwprof record {kind.arguments}\nmv dwprof.data /out/{kind.name}\n")
    jobs = batch.run()
    for kind in kinds:
        shutil.copyfile(jobs[kind.name].file("dwprof.data"), kind.recording)
        if kind.binary:
            (SYMFS / FOLDER).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(batch.root / FOLDER / kind.binary, SYMFS / FOLDER / kind.binary)


def main():
    for guest in GUESTS.values():
        missing = [kind for kind in KINDS
                   if kind.guest == guest.name and not kind.recording.exists()]
        if missing:
            with tempfile.TemporaryDirectory() as scratch:
                record(guest, missing, pathlib.Path(scratch))
    for kind, view in itertools.product(KINDS, VIEWS):
        if not kind.expected(view).exists():
            kind.expected(view).write_text(dwprof(*kind.command(view)).stdout)


if __name__ == "__main__":
    main()
