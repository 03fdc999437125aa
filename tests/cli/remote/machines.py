"""The far machines of the tests, which are this one behind a real sshd or adbd."""
import contextlib
import os
import pathlib
import shutil
import signal
import socket
import threading

from tests.support import PROGRAMS, compile_c, need_programs, run, start, stop


def write_script(path, text, shell="/bin/sh"):
    path.unlink(missing_ok=True)
    path.write_text(f"#!{shell}\n{text}\n")
    path.chmod(0o755)


class Machine:
    """`near` has what must be first in PATH, and `far` is open to every user."""
    environment = {}

    def __init__(self, folder):
        self.near, self.far = folder / "near", folder / "far"
        self.far_in_proc = self.far
        self.near.mkdir()
        self.far.mkdir()

    def build(self, source, name):
        return compile_c(PROGRAMS / source, output=self.far / name)

    def recorders(self):
        return sorted(self.far.rglob("dwprof-" + "?" * 16))

    def processes(self, but=None):
        """Those that run a file of this machine's."""
        found = []
        for link in pathlib.Path("/proc").glob("[0-9]*/exe"):
            with contextlib.suppress(OSError):
                program = link.readlink()
                if self.far_in_proc in program.parents and program.name != but:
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
