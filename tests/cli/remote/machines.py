"""The far machines of the tests. Both are this one, behind a real sshd or a stand-in for adb."""
import contextlib
import os
import pathlib
import shutil
import signal
import socket
import sys
import threading

from tests.support import PROGRAMS, compile_c, need_programs, run, start, stop

from . import adb

APP = f"com.example.game{os.getpid()}"
APP_UID = 10123

TOYS = "cat chmod grep mkdir mv rm sleep true uname wc".split()

SWITCH_USER = "exec /usr/bin/setpriv --clear-groups --inh-caps=-all --ambient-caps=-all"

# Each package is a file in packages/, which says what simpleperf_app_runner would of it.
DEVICE_PROGRAMS = {
    "getprop": 'cat "$DEVICE/props/$1" 2>/dev/null || echo',
    "setprop": 'echo "$2" >>"$DEVICE/props/$1.history"; echo "$2" >"$DEVICE/props/$1"',
    "am": 'cat "$DEVICE/props/user"',
    "pm": '[ -e "$DEVICE/packages/$2" ] && echo "package:/data/app/$2/base.apk"',
    "simpleperf_app_runner": 'cat "$DEVICE/packages/$1"',
    "run-as": f"""
        [ "$(cat "$DEVICE/packages/$1")" = debuggable ] ||
            {{ echo "run-as: package not debuggable: $1" >&2; exit 1; }}
        shift; user=0
        if [ "$1" = --user ]; then user=$2; shift 2; fi
        uid=$((user * 100000 + {APP_UID}))
        cd "$DEVICE/data/$user" && {SWITCH_USER} --reuid=$uid --regid=$uid "$@" """,
}

SU_PROGRAMS = {
    "rooting tool": f'[ "$1" = -c ] && {SWITCH_USER} --reuid=0 --regid=0 sh -c "$2"',
    "Android's own": f'[ "$1" = 0 ] && shift && {SWITCH_USER} --reuid=0 --regid=0 "$@"',
}


def write_script(path, text, shell="/bin/sh"):
    path.unlink(missing_ok=True)
    path.write_text(f"#!{shell}\n{text}\n")
    path.chmod(0o755)


class Machine:
    """`near` has what must be first in PATH, and `far` is open to every user."""

    def __init__(self, folder):
        self.near, self.far = folder / "near", folder / "far"
        self.near.mkdir()
        self.far.mkdir()

    def build(self, source, name):
        return compile_c(PROGRAMS / source, output=self.far / name)

    def recorders(self):
        return sorted(self.far.rglob("dwprof-" + "?" * 16))

    def processes(self):
        """Those that run a file of this machine's."""
        found = []
        for link in pathlib.Path("/proc").glob("[0-9]*/exe"):
            with contextlib.suppress(OSError):
                if self.far in link.readlink().parents:
                    found.append(int(link.parent.name))
        return found

    def close(self):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


class Server(Machine):
    """sshd is started for each connection, as by inetd, so the port is never anyone else's."""
    flag = "--ssh=far"

    def __init__(self, folder):
        super().__init__(folder)
        need_programs("ssh", "ssh-keygen", "/usr/sbin/sshd")
        os.makedirs("/run/sshd", exist_ok=True)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.connections, self.daemons = [], []
        self.configure()
        self.acceptor = threading.Thread(target=self.accept)
        self.acceptor.start()

    def configure(self):
        near = self.near
        for key in "host", "user":
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", near / key)
        (near / "known_hosts").write_text("far " + (near / "host.pub").read_text())
        (near / "sshd_config").write_text(
            f"HostKey {near}/host\nAuthorizedKeysFile {near}/user.pub\nStrictModes no\n"
            f"AuthenticationMethods publickey\nPermitUserRC no\nSetEnv HOME={self.far}\n")
        (near / "ssh_config").write_text(
            f"Hostname 127.0.0.1\nPort {self.listener.getsockname()[1]}\nHostKeyAlias far\n"
            f"UserKnownHostsFile {near}/known_hosts\nIdentityFile {near}/user\nIdentitiesOnly yes\n"
            "IdentityAgent none\nBatchMode yes\nKexAlgorithms curve25519-sha256\n")
        write_script(near / "ssh", f'exec {shutil.which("ssh")} -F {near}/ssh_config "$@"')
        (self.far / ".bashrc").write_text("printf 'Welcome!\\nYou have mail.'\n")

    def accept(self):
        with contextlib.suppress(OSError):
            while connection := self.listener.accept()[0]:
                self.connections.append(connection)
                self.daemons.append(start("/usr/sbin/sshd", "-i", "-f", self.near / "sshd_config",
                                          "-E", self.near / "log",
                                          stdin=connection, stdout=connection))

    def cut(self):
        self.connections[-1].shutdown(socket.SHUT_RDWR)

    def close(self):
        super().close()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.acceptor.join()
        for daemon in self.daemons:
            stop(daemon)
        for each in self.listener, *self.connections:
            each.close()


class Phone(Machine):
    """A stock phone, with Android's shell and tools, and a debuggable APP."""
    flag = "--adb"

    def __init__(self, folder):
        super().__init__(folder)
        need_programs("mksh", "toybox", "setpriv")
        for name in "bin", "packages", "props", "tmp", "data":
            (self.far / name).mkdir()
        for name in "props", "tmp":
            os.chown(self.far / name, adb.SHELL_UID, adb.SHELL_UID)
        (self.far / "bin/sh").symlink_to(shutil.which("mksh"))
        for name in TOYS:
            (self.far / "bin" / name).symlink_to(shutil.which("toybox"))
        # Toybox's needs a name for the user, which only bionic makes up.
        (self.far / "bin/id").symlink_to(shutil.which("id"))
        for name, text in DEVICE_PROGRAMS.items():
            self.add_program(name, text)
        self.set_property("ro.debuggable", 0)
        self.set_property("security.perf_harden", 1)
        self.switch_user(0)
        self.install(APP, "debuggable")
        write_script(self.near / "adb",
                     f'DEVICE={self.far} exec {sys.executable} -ISB {adb.__file__} "$@"')

    def add_program(self, name, text):
        write_script(self.far / "bin" / name, text, self.far / "bin/sh")

    def set_property(self, name, value):
        (self.far / "props" / name).write_text(f"{value}\n")
        os.chown(self.far / "props" / name, adb.SHELL_UID, adb.SHELL_UID)

    def hardening(self):
        """The values that security.perf_harden has been set to."""
        history = self.far / "props/security.perf_harden.history"
        return history.read_text().split() if history.exists() else []

    def install(self, package, kind):
        (self.far / "packages" / package).write_text(f"{kind}\n")

    def switch_user(self, user):
        self.set_property("user", user)
        self.app_uid = user * 100000 + APP_UID
        (self.far / f"data/{user}").mkdir()
        os.chown(self.far / f"data/{user}", self.app_uid, self.app_uid)

    def start_app(self, spawn, name=APP):
        process = spawn(name, executable=self.build("targets/busy.c", f"app_process-{name}"),
                        user=self.app_uid, group=self.app_uid, extra_groups=[])
        return int(process.stdout.readline())

    def cut(self):
        os.kill(int((self.far / "client").read_text()), signal.SIGKILL)
