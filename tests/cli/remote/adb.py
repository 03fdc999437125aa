"""A stand-in for adb and adbd, whose device is the folder $DEVICE and whose processes run here.

It follows `adb help`, and for the shell protocol adb_shell() in client/commandline.cpp and
daemon/shell_service.cpp: the words are joined unquoted for `sh -c`; input and output are one
socket; the end of the input is a half-close; and if the client goes, the shell gets SIGHUP.
"""
import contextlib
import os
import pathlib
import signal
import socket
import subprocess
import sys
import threading
from typing import NoReturn

SERIAL = "R58M 12:5555"
SHELL_UID = 2000

# These stand for the rights that run-as and su have on a device. Both drop them.
AS_SHELL = ["/usr/bin/setpriv", f"--reuid={SHELL_UID}", f"--regid={SHELL_UID}", "--clear-groups",
            "--inh-caps=+setuid,+setgid", "--ambient-caps=+setuid,+setgid"]


def pump(source: int, sink: int) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(source, 1 << 16):
            while data:
                data = data[os.write(sink, data):]


def serve_shell(device: pathlib.Path, command: str, client: int) -> NoReturn:
    os.setsid()
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
    ours, theirs = socket.socketpair()
    user = [] if (device / "adbd-is-root").exists() else AS_SHELL
    shell = subprocess.Popen(
        [*user, device / "bin/sh", "-c", command],
        stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=subprocess.PIPE, cwd="/",
        env={"PATH": f"{device}/bin", "TMPDIR": f"{device}/tmp", "DEVICE": str(device),
             "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "")}, start_new_session=True)
    theirs.close()

    def feed() -> None:
        pump(0, ours.fileno())
        with contextlib.suppress(OSError):
            ours.shutdown(socket.SHUT_WR)

    def hang_up() -> None:
        os.read(client, 1)
        shell.send_signal(signal.SIGHUP)
        os._exit(1)

    for task in feed, hang_up:
        threading.Thread(target=task, daemon=True).start()
    assert shell.stderr
    errors = threading.Thread(target=pump, args=(shell.stderr.fileno(), 2))
    errors.start()
    pump(ours.fileno(), 1)
    errors.join()
    status = shell.wait()
    os._exit(status if status >= 0 else 0x80 | -status)


def run_shell(device: pathlib.Path, command: str) -> int:
    (device / "client").write_text(str(os.getpid()))
    watched, held = os.pipe()
    if not (daemon := os.fork()):
        os.close(held)
        serve_shell(device, command, watched)
    return os.waitstatus_to_exitcode(os.waitpid(daemon, 0)[1])


def main(words: list[str]) -> int:
    device = pathlib.Path(os.environ["DEVICE"])
    if words[0] == "-s":
        if words[1] != SERIAL:
            sys.exit(f"adb: device '{words[1]}' not found")
        words = words[2:]
    if words[:2] == ["shell", "-T"]:
        return run_shell(device, " ".join(words[2:]))
    if words == ["root"] and (device / "props/ro.debuggable").read_text().strip() == "1":
        (device / "adbd-is-root").touch()
        print("restarting adbd as root")
    elif words == ["root"]:
        print("adbd cannot run as root in production builds")
    elif words != ["wait-for-device"]:
        sys.exit(f"adb: the stand-in does not know {words}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
