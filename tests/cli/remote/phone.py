"""A stock phone: the real adb and adbd, with mksh and Toybox, on this machine's kernel.

It has a root folder and namespaces of its own. Only what needs Android's framework is a stand-in.
"""
import os
import pathlib
import shutil

import pytest

from tests.support import ROOT, compile_c, need_programs, run, start, stop, wait_until

from .machines import Machine, write_script

ADBD = ROOT / "build/adbd"
SERIAL = "127.0.0.1:6001"
APP = "com.example.game"
APP_UID = 10123
SHELL_UID = 2000

SWITCH_USER = "exec /usr/bin/setpriv --clear-groups --inh-caps=-all --ambient-caps=-all"

# Each package is a file in /data/packages, which says what simpleperf_app_runner would of it.
DEVICE_PROGRAMS = {
    "getprop": 'cat "/data/props/$1" 2>/dev/null || echo',
    "setprop": 'echo "$2" >>"/data/props/$1.history"; echo "$2" >"/data/props/$1"',
    "pm": 'shift $(($# - 1)); [ -e "/data/packages/$1" ] && echo "package:/data/app/$1/base.apk"',
    "simpleperf_app_runner": 'cat "/data/packages/$1"',
    "run-as": f"""
        [ "$(cat "/data/packages/$1")" = debuggable ] ||
            {{ echo "run-as: package not debuggable: $1" >&2; exit 1; }}
        shift; user=0
        if [ "$1" = --user ]; then user=$2; shift 2; fi
        uid=$((user * 100000 + {APP_UID}))
        cd /data/user/$user && {SWITCH_USER} --reuid=$uid --regid=$uid "$@" """,
    # `package resolve-activity --brief`. Every app has the launcher's .Main, and a .Private.
    "cmd": """
        shift $(($# - 1)); package=${1%/*}; activity=${1#"$package"}
        case ${activity:=/.Main} in /.Main | /.Private) ;; *) package=none ;; esac
        [ -e "/data/packages/$package" ] || exec echo No activity found
        echo priority=0 preferredOrder=0 match=0x108000 specificIndex=-1 isDefault=false
        echo "$package$activity" """,
    # As the real one, it serves only the shell and root, and a refused start exits with 0.
    "am": f"""
        verb=$1; shift $(($# - 1)); user=$(getprop user)
        [ $(id -u) -le {SHELL_UID} ] || exit 255
        case $verb/$1 in
        get-current-user/*) echo $user ;;
        force-stop/*) ps -A -o PID,NAME | while read -r pid name; do
            [ "${{name%:*}}" != "$1" ] || ({SWITCH_USER} --reuid=0 kill -KILL $pid)
            done ;;
        start/*/.Private) echo "Error: Activity not started, you do not have permission" >&2 ;;
        start/*) echo "Starting: Intent {{ cmp=$1 }}"
            echo $((user * 100000 + {APP_UID})) "${{1%/*}}" >/data/$(getprop forker) ;;
        esac""",
}

SU_PROGRAMS = {
    "rooting tool": f'[ "$1" = -c ] && {SWITCH_USER} --reuid=0 --regid=0 sh -c "$2"',
    "Android's own": f'[ "$1" = 0 ] && shift && {SWITCH_USER} --reuid=0 --regid=0 "$@"',
}


def build_parts(folder):
    """What all phones share: their commands, and the home of adb's server with its key."""
    need_programs("adb", "mksh", "toybox", "setpriv", "ip")
    if not ADBD.exists():
        pytest.skip(f"needs {ADBD}: `scripts/unpack-adbd` makes it")
    (programs := folder / "bin").mkdir()
    for name in {*run("toybox").stdout.split()} - {"sh"}:
        (programs / name).symlink_to(os.path.realpath(shutil.which("toybox")))
    (programs / "sh").symlink_to(os.path.realpath(shutil.which("mksh")))
    compile_c("targets/zygote.c", "-pthread", output=programs / "app_process")
    compile_c("parts/no-vsock.c", "-shared", "-fPIC", output=programs / "no-vsock.so")
    return folder


class Phone(Machine):
    """APP is installed, and debuggable."""
    flag = "--adb"

    def __init__(self, folder, parts):
        super().__init__(folder)
        self.root, self.data = folder / "root", self.far / "data"
        self.far_in_proc = self.root / self.far.relative_to("/")
        self.environment = {"ADB_SERVER_SOCKET": f"localfilesystem:{self.near}/adb.socket",
                            "ANDROID_SERIAL": SERIAL}
        shutil.copytree(parts / "bin", self.far / "bin", symlinks=True)
        self.make_root()
        self.make_data()
        for name, text in DEVICE_PROGRAMS.items():
            self.add_program(name, text)
        os.mkfifo(self.near / "restart")
        with open(self.near / "log", "w") as log:
            self.init = start(
                "setpriv", "--pdeathsig=KILL", "unshare", "--net", "--mount", "--pid", "--fork",
                "--kill-child", pathlib.Path(__file__).with_name("boot-phone"),
                self.root, self.far, self.near, ADBD, stdout=log, stderr=log,
                env={**os.environ, "HOME": str(parts), "ADB_MDNS": "0"})
        wait_until(self.connects, "adb has connected to adbd")

    def make_root(self):
        for name in "etc", "system":
            (self.root / name).mkdir(parents=True)
        for name, target in {"data": self.data, "system/bin": self.far / "bin", "bin": "system/bin",
                             "lib": "usr/lib", "lib64": "usr/lib64"}.items():
            (self.root / name).symlink_to(target)
        users = 0, SHELL_UID, APP_UID, 1000000 + APP_UID
        (self.root / "etc/passwd").write_text("".join(f"u{n}:x:{n}:{n}::/:\n" for n in users))
        (self.root / "etc/group").write_text("".join(f"g{n}:x:{n}:\n" for n in users))

    def make_data(self):
        for name in "local/tmp", "packages", "props", "user":
            (self.data / name).mkdir(parents=True)
        for name in "zygote", "usap":
            os.mkfifo(self.data / name)
        for name in "local/tmp", "props", "zygote", "usap":
            os.chown(self.data / name, SHELL_UID, SHELL_UID)
        (self.data / "started").touch()
        self.set_property("ro.debuggable", 0)
        self.set_property("security.perf_harden", 1)
        self.set_property("forker", "zygote")
        self.switch_user(0)
        self.install(APP, "debuggable")

    def adb(self, *words, status=0):
        return run(shutil.which("adb", path=os.defpath), *words, status=status,
                   env={**os.environ, **self.environment}).stdout

    def connects(self):
        """Without the socket, adb would start a server of its own, outside the namespaces."""
        assert self.init.poll() is None, (self.near / "log").read_text()
        return ((self.near / "adb.socket").exists()
                and "connected" in self.adb("connect", SERIAL, status=None)
                and self.adb("get-state", status=None) == "device\n")

    def make_userdebug(self):
        """Debian's adbd cannot restart itself as root."""
        self.set_property("ro.debuggable", 1)
        adb = shutil.which("adb", path=os.defpath)
        write_script(self.near / "adb", f"""
            [ "$1" = root ] || exec {adb} "$@"
            {adb} disconnect; echo >{self.near}/restart
            until {adb} connect {SERIAL} && [ "$({adb} shell id -u)" = 0 ]; do
                {adb} disconnect; sleep 0.05
            done 2>&1""")

    def add_program(self, name, text):
        write_script(self.far / "bin" / name, text, "/system/bin/sh")

    def set_property(self, name, value):
        (self.data / "props" / name).write_text(f"{value}\n")
        os.chown(self.data / "props" / name, SHELL_UID, SHELL_UID)

    def hardening(self):
        """The values that security.perf_harden has been set to."""
        history = self.data / "props/security.perf_harden.history"
        return history.read_text().split() if history.exists() else []

    def install(self, package, kind):
        (self.data / "packages" / package).write_text(f"{kind}\n")

    def switch_user(self, user):
        self.set_property("user", user)
        self.app_uid = user * 100000 + APP_UID
        (self.data / f"user/{user}").mkdir()
        os.chown(self.data / f"user/{user}", self.app_uid, self.app_uid)

    def started(self, count):
        """Waits until so many processes of apps have started, and gives their ids on the phone."""
        def pids():
            return [int(line.split()[0]) for line in (self.data / "started").open()]

        wait_until(lambda: len(pids()) >= count, f"{count} processes of apps have started")
        return pids()

    def start_app(self, name=APP, forker="zygote"):
        count = len(self.started(0))
        (self.data / forker).write_text(f"{self.app_uid} {name}\n")
        return self.started(count + 1)[-1]

    def stop_app(self):
        self.adb("shell", "am", "force-stop", APP)

    def processes(self):
        """Not the zygote's."""
        return super().processes(but="app_process")

    def cut(self):
        self.adb("disconnect")

    def close(self):
        stop(self.init)
