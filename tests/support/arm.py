"""Builds 32-bit ARM programs, which the arm64 guests run."""
import pathlib
import shlex
import shutil

from .needs import need_programs

TARGET = "arm-linux-gnueabihf"
LIBRARIES = ["ld-linux-armhf.so.3", "libc.so.6", "libm.so.6", "libgcc_s.so.1"]


def arm_compiler(folder, name="gcc", *flags):
    """The path of a program called gcc, within `folder`, which runs gcc or clang for ARM."""
    words = [shutil.which(f"{TARGET}-gcc") or f"{TARGET}-gcc-12"]
    need_programs(*words)
    if name == "clang":
        words = [name, f"--target={TARGET}", "-march=armv7-a", "-fuse-ld=lld",
                 "-Wno-unused-command-line-argument", "-Wno-ignored-optimization-argument"]
    path = pathlib.Path(folder, "arm-compilers", "".join([name, *flags]), "gcc").absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@" {shlex.join(flags)}\n')
    path.chmod(0o755)
    return path


def install_arm_libraries(root):
    """Copies the cross compiler's glibc to a guest's root."""
    folder = root / "lib" / TARGET
    folder.mkdir(parents=True, exist_ok=True)
    for name in LIBRARIES:
        shutil.copy(pathlib.Path("/usr", TARGET, "lib", name), folder)
    (root / "lib" / LIBRARIES[0]).symlink_to(f"{TARGET}/{LIBRARIES[0]}")
