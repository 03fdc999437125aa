"""Where the names of a stripped program are found, and which files are refused."""
import os
import re
import tempfile

import pytest

from tests.support import compile_c, need_programs, run, wait_until
from tests.symbols.naming import ask, functions


def build_and_strip(*flags):
    """Leaves prog and aside/prog.debug. Returns an address that only the second names."""
    address = functions(compile_c("names/inlined.c", *flags))["outer"].start
    os.makedirs("aside", exist_ok=True)
    run("objcopy", "--only-keep-debug", "prog", "aside/prog.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=aside/prog.debug", "prog")
    return address


def build_id():
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", "prog").stdout)[1]


def put_debug_file(pattern):
    digits = build_id() if "{" in pattern else ""
    os.renames("aside/prog.debug", pattern.format(id=f"{digits[:2]}/{digits[2:]}"))


@pytest.mark.parametrize("where", [
    "prog.debug", ".debug/prog.debug", "symfs/usr/lib/debug/.build-id/{id}.debug",
    "symfs/prog.debug", "symfs/obj/any/where/renamed", "home/.debug/.build-id/{id}/debug"])
def test_a_debug_file_is_found(where, tmp_path):
    address = build_and_strip("-Wl,--build-id")
    os.mkdir("symfs")
    options = {"symfs": "symfs", "env": {**os.environ, "HOME": str(tmp_path / "home")}}
    assert ask("prog", [address], **options)[0][0].function == ""
    put_debug_file(where)
    [name], warnings = ask("prog", [address], **options)
    assert (name.function, warnings) == ("outer", "")
    assert "inlined.c:" in name.lines[-1]


def test_without_a_build_id_the_checksum_tells_the_debug_file():
    address = build_and_strip("-Wl,--build-id=none")
    put_debug_file("prog.debug")
    assert ask("prog", [address])[0][0].function == "outer"
    with open("prog.debug", "ab") as file:
        file.write(b"\0")
    [name], warnings = ask("prog", [address])
    assert name.function == ""
    assert "prog.debug is another build" in warnings


def test_a_debug_file_of_another_build_is_refused_once():
    build_and_strip("-Wl,--build-id=0x1111111111111111")
    put_debug_file("prog.debug")
    address = build_and_strip("-Wl,--build-id=0x2222222222222222")
    names, warnings = ask("prog", [address, address + 1])
    assert [(name.function, name.lines) for name in names] == [("", [])] * 2
    assert warnings.count("prog.debug is another build") == 1


def test_names_in_gnu_debugdata():
    need_programs("xz")
    address = build_and_strip()
    run("objcopy", "--strip-all", "--keep-symbol=outer", "aside/prog.debug", "mini")
    run("xz", "mini")
    run("objcopy", "--add-section=.gnu_debugdata=mini.xz", "prog")
    assert ask("prog", [address])[0][0].function == "outer"


@pytest.mark.privileged
def test_a_debug_file_comes_from_debuginfod(spawn, tmp_path):
    """The server listens on every interface, so it gets a network that has only loopback."""
    need_programs("debuginfod", "ip", "nsenter", "unshare")
    address = build_and_strip("-Wl,--build-id")
    env = {"PATH": os.environ["PATH"], "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
    server = spawn("unshare", "--net", "sh", "-c",
                   "ip link set lo up && echo && exec debuginfod -p 8002 -d index.db -F aside",
                   env=env)
    assert server.stdout.readline() == "\n"
    launcher = ["nsenter", f"--net=/proc/{server.pid}/ns/net"]
    asking = {**env, "DEBUGINFOD_URLS": "http://127.0.0.1:8002"}

    def is_served():
        return run(*launcher, "debuginfod-find", "debuginfo", build_id(), status=None,
                   env={**asking, "DEBUGINFOD_CACHE_PATH": tempfile.mkdtemp(dir=".")}).stdout

    wait_until(is_served, "debuginfod has the file")
    assert ask("prog", [address], launcher=launcher, env=env)[0][0].function == ""
    [name], warnings = ask("prog", [address], launcher=launcher, env=asking)
    assert (name.function, warnings) == ("outer", "")
    assert "inlined.c:" in name.lines[-1]
    small = {**asking, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "small"), "DEBUGINFOD_MAXSIZE": "9",
             "ASAN_OPTIONS": "detect_leaks=0"}  # on this path libdebuginfod leaves a FILE open
    assert ask("prog", [address], launcher=launcher, env=small)[1] == (
        f"build {build_id()} has a file over DEBUGINFOD_MAXSIZE, which is not fetched\n")
