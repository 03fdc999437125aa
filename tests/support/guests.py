"""Runs commands as root under other kernels, in QEMU's emulation.

A boot is dear, so a fixture of module scope makes one batch, and the module's tests judge it:

    pytestmark = pytest.mark.guest

    @pytest.fixture(scope="module")
    def jobs(guest, tmp_path_factory):
        batch = Batch(guest, tmp_path_factory.mktemp("batch"))
        run(batch.compiler(), *CFLAGS, PROGRAMS / "plain.c", "-o", batch.root / "bin/plain")
        batch.add("plain", "dwprof record -- plain")
        return batch.run()

    def test_something(jobs):
        found = samples(jobs["plain"].file("dwprof.data"))

A guest has BusyBox, the static dwprof, glibc and musl, and no network or kernel modules.
Its clock counts instructions, so what it samples does not depend on the host's speed or load.
"""
import base64
import hashlib
import os
import pathlib
import shlex
import shutil
import subprocess
from typing import NamedTuple

from .needs import need_programs
from .processes import BUILD, ROOT, run

DOWNLOADS = ROOT / os.environ.get("DWPROF_DOWNLOADS", "build/downloads")

# Only there to end a guest that hangs.
TIME_LIMIT_S = 900


class Arch(NamedTuple):
    name: str  # as `make static` has it
    debian: str
    machine: str  # as uname has it
    qemu: str
    console: str
    many_cpus: str = ""  # what QEMU needs for more than one

    def unpack(self, *packages, release=""):
        """A folder, shared and not to be changed, that holds just these Debian packages."""
        key = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
        folder = DOWNLOADS / "unpacked" / f"{self.debian}-{key}"
        if not folder.exists():
            flags = ["--release", release] if release else []
            subprocess.run([ROOT / "scripts/unpack-packages", *flags, self.debian, folder,
                            *packages], check=True)
        return folder


# QEMU's own way to sign pointers is far quicker to emulate than the architecture's.
ARM64 = Arch("arm64", "arm64", "aarch64", "-M virt -cpu max,pauth-impdef=on,sve=off", "ttyAMA0",
             "-M gic-version=3")
# With ERMS the kernel copies by "rep movsb", and QEMU's clock counts an instruction for each byte.
X86_64 = Arch("x86_64", "amd64", "x86_64", "-cpu max,-erms,-fsrm", "ttyS0")


class Guest(NamedTuple):
    name: str
    arch: Arch
    kernel: str  # a regular expression for its package
    page_size: int = 4096
    release: str = ""  # of Debian, if the host's lacks that kernel

    def __str__(self):
        return self.name


GUESTS = {guest.name: guest for guest in [
    Guest("arm64-5.10", ARM64, r"linux-image-5\.10\.[0-9]+-[0-9]+-arm64-unsigned$",
          release="bullseye"),
    Guest("amd64-5.10", X86_64, r"linux-image-5\.10\.[0-9]+-[0-9]+-amd64-unsigned$",
          release="bullseye"),
    Guest("arm64-6.1", ARM64, r"linux-image-6\.1\.[0-9]+-[0-9]+-arm64-unsigned$"),
    Guest("arm64-6.12-16k", ARM64, r"linux-image-6\.12\.[0-9]+\+deb[0-9]+-arm64-16k-unsigned$",
          page_size=16384),
    Guest("amd64-6.1", X86_64, r"linux-image-6\.1\.[0-9]+-[0-9]+-amd64-unsigned$"),
]}


class Job(NamedTuple):
    folder: pathlib.Path  # what it left in its working directory
    status: int
    stdout: str
    stderr: str

    def file(self, name):
        """A file from a job that must have succeeded."""
        assert self.status == 0, f"{self.folder.name} exited {self.status}:\n{self.stderr}"
        return self.folder / name


def read_job(folder):
    status, stdout, stderr = ((folder / name).read_text(errors="surrogateescape")
                              for name in ("status", "stdout", "stderr"))
    return Job(folder, int(status), stdout, stderr)


class Batch:
    """The jobs of one boot. `root` becomes the guest's root, and serves as --symfs afterwards."""

    def __init__(self, guest, folder, cpus=1, clock_shift=2):
        """An instruction takes 2**clock_shift ns of the guest's time."""
        need_programs(f"qemu-system-{guest.arch.machine}", "cpio")
        self.guest = guest
        self.folder = folder
        self.cpus = cpus
        self.clock_shift = clock_shift
        self.root = folder / "root"
        self.names = []
        for name in "bin", "dev", "jobs", "proc", "sys", "tmp":
            (self.root / name).mkdir(parents=True)
        self.install("busybox-static", "libc6", "musl")
        shutil.copy(ROOT / "tests/guests/init", self.root)
        shutil.copy(BUILD / guest.arch.name / "dwprof", self.root / "bin")

    def install(self, *packages):
        """Adds Debian packages, without what they depend on."""
        shutil.copytree(self.guest.arch.unpack(*packages), self.root, symlinks=True,
                        dirs_exist_ok=True, ignore=shutil.ignore_patterns("gconv"))

    def compiler(self, name="gcc", *flags):
        """The path of a program called gcc, which runs gcc, clang or musl-gcc for the guest."""
        machine = self.guest.arch.machine
        gcc = shutil.which(f"{machine}-linux-gnu-gcc") or f"{machine}-linux-gnu-gcc-12"
        if name == "clang":
            words = [name, f"--target={machine}-linux-gnu", "-fuse-ld=lld",
                     "-Wno-unused-command-line-argument", "-Wno-ignored-optimization-argument"]
        else:
            words = [gcc, *(self.musl_flags() if name == "musl-gcc" else [])]
        path = self.folder / "compilers" / "".join([name, *flags]) / "gcc"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@" {shlex.join(flags)}\n')
        path.chmod(0o755)
        return path

    def musl_flags(self):
        sysroot = self.guest.arch.unpack("musl", "musl-dev")
        [original] = sysroot.glob("usr/lib/*/musl-gcc.specs")
        specs = self.folder / "musl.specs"
        specs.write_text(original.read_text().replace("/usr/", f"{sysroot}/usr/"))
        return [f"-specs={specs}"]

    def add(self, name, script):
        """Adds a shell script, which starts in an empty folder and ends at its first failure."""
        (self.root / "jobs" / name).write_text(script)
        self.names.append(name)

    def run(self):
        """Boots the guest, runs the jobs in order, and returns each as a Job, by its name."""
        (self.root / "jobs.list").write_text("".join(f"{name}\n" for name in self.names))
        run("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 >../initrd", cwd=self.root)
        lines = self.boot().splitlines()
        archive = "".join(line[len("@out "):] for line in lines if line.startswith("@out "))
        assert archive, "the guest did not finish:\n" + "\n".join(lines[-40:])
        out = self.folder / "out"
        out.mkdir()
        run("tar", "-xz", "-C", out, input=base64.b64decode(archive), text=False)
        return {name: read_job(out / name) for name in self.names}

    def boot(self):
        arch, console = self.guest.arch, self.folder / "console"
        [kernel] = arch.unpack(self.guest.kernel, release=self.guest.release).glob("boot/vmlinuz-*")
        options = f"console={arch.console} loglevel=1 panic=-1 cryptomgr.notests"
        cpus = f"-smp {self.cpus} {arch.many_cpus if self.cpus > 1 else ''}"
        subprocess.run([f"qemu-system-{arch.machine}", *arch.qemu.split(), "-m", "1024",
                        *cpus.split(), "-icount", f"shift={self.clock_shift},sleep=off",
                        "-nic", "none", "-display", "none",
                        "-monitor", "none", "-serial", f"file:{console}", "-no-reboot",
                        "-kernel", kernel, "-initrd", self.folder / "initrd", "-append", options],
                       stdin=subprocess.DEVNULL, check=True, timeout=TIME_LIMIT_S)
        return console.read_text(errors="replace")
