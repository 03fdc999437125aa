"""`dwprof serve`, on a port of loopback that the kernel chooses."""
import gzip
import http.client
import os
import pathlib
import re
import signal

import pytest

from tests.support import DWPROF, compile_c, dwprof, finish, need_programs, run, wait_until
from tests.support.pprof import Profile

PATH = "/debug/pprof/profile"


class Server:
    def __init__(self, spawn, *flags, **options):
        self.process = spawn(DWPROF, "serve", "--listen", "127.0.0.1:0", *flags, **options)
        line = self.process.stderr.readline()
        assert "serving" in line, line + self.process.stderr.read()
        self.port = int(re.search(r":(\d+)/", line)[1])

    def ask(self, target, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(method, target, headers=headers)
        return connection

    def get(self, target, method="GET", **headers):
        with self.ask(target, method, **headers).getresponse() as reply:
            return reply.status, reply.read()

    def is_sampling(self):
        threads = pathlib.Path(f"/proc/{self.process.pid}/task").glob("*/comm")
        try:
            return any(name.read_text() == "dwprof-drain\n" for name in threads)
        except OSError:  # a thread has just ended
            return self.is_sampling()


@pytest.mark.viewer
@pytest.mark.privileged
def test_pprof_scrapes_whole_stacks(spawn, busy):
    need_programs("go")
    server = Server(spawn, "-p", busy.pid)
    text = run("go", "tool", "pprof", "-traces", f"http://127.0.0.1:{server.port}{PATH}?seconds=1",
               env={**os.environ, "PPROF_TMPDIR": ".", "NO_PROXY": "127.0.0.1"}).stdout
    assert "Type: cpu" in text
    assert re.search(r"serve\s+main\s+__libc_start_call_main\s+__libc_start_main\s+_start", text)


@pytest.mark.privileged
def test_command_is_sampled_and_ends_with_the_server(spawn):
    server = Server(spawn, "--", compile_c("targets/busy.c"))
    server.process.stdout.readline()
    status, body = server.get(f"{PATH}?seconds=1")
    assert status == 200 and b"__libc_start_main" in gzip.decompress(body)
    server.process.send_signal(signal.SIGTERM)
    finish(server.process)


@pytest.mark.privileged
@pytest.mark.parametrize("most", [1, 0])
def test_scrape_is_thinned_to_the_limit_and_keeps_its_cost(spawn, most):
    server = Server(spawn, "-e", "cpu-clock", "-c", "1000000", "--max-samples", str(most),
                    "--max-bytes", "0", "--", "sh", "-c", "while :; do :; done")
    profile = Profile(server.get(f"{PATH}?seconds=1")[1])
    server.process.terminate()
    finish(server.process, status=None)
    profile.assert_collectors_accept()
    comments = "\n".join(profile.comments)
    taken = int(re.search(r"Whole stacks: .* of (\d+)", comments)[1])
    assert profile.total("samples/count") == taken
    assert profile.total("cpu/nanoseconds") == taken * 1000000
    assert (len(profile.samples) == 1) == ("Thinned" in comments) == bool(most)


@pytest.mark.privileged
def test_wrong_requests_are_refused_with_the_reason(spawn, busy):
    server = Server(spawn, "-p", busy.pid, "--max-seconds", "5")
    for seconds in "0", "6", "-1", "1.5", "x", "", "18446744073709551617":
        assert server.get(f"{PATH}?seconds={seconds}") == (
            400, b"seconds must be a whole number from 1 to 5 (--max-seconds)\n")
    assert server.get("/debug/pprof/heap")[0] == 404
    assert server.get(PATH, "POST")[0] == 405
    assert server.get(PATH, Host="localhost.example")[0] == 403


@pytest.mark.privileged
def test_token_is_demanded_as_an_editor_saved_it(spawn, busy):
    pathlib.Path("token").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    server = Server(spawn, "-p", busy.pid, "--token-file", "token")
    assert server.get(PATH)[0] == 401
    for wrong in "Bearer sesam", "Bearer sesames", "Bearer ", "sesame", "Bearer " + "s" * 2000:
        assert server.get(PATH, Authorization=wrong)[0] == 401
    assert server.get(f"{PATH}?seconds=1", Authorization="bearer sesame", Host="far")[0] == 200


@pytest.mark.privileged
def test_requests_are_bounded_and_a_hang_up_frees_its_place(spawn, busy):
    server = Server(spawn, "-p", busy.pid, "--max-requests", "1")
    first = server.ask(f"{PATH}?seconds=300")
    wait_until(server.is_sampling, "the first request is under way")
    assert server.get(f"{PATH}?seconds=1")[0] == 429
    first.close()
    wait_until(lambda: server.get(f"{PATH}?seconds=1")[0] == 200, "the place is free")


@pytest.mark.privileged
def test_signal_ends_the_server_during_a_request(spawn, busy):
    server = Server(spawn, "-p", busy.pid)
    waiting = server.ask(f"{PATH}?seconds=300")
    wait_until(server.is_sampling, "the request is under way")
    server.process.send_signal(signal.SIGINT)
    finish(server.process)
    waiting.close()


@pytest.mark.privileged
def test_target_that_has_gone_is_an_error_of_the_request(spawn, busy):
    server = Server(spawn, "-p", busy.pid)
    busy.kill(), busy.wait()
    status, body = server.get(f"{PATH}?seconds=1")
    assert status == 500 and str(busy.pid).encode() in body


@pytest.mark.parametrize("address", ["0.0.0.0:0", ":0", "[::]:0"])
def test_other_addresses_need_a_token(address):
    assert "needs a token" in dwprof("serve", "--listen", address, "true", status=2).stderr


def test_empty_token_is_refused():
    pathlib.Path("token").write_text("\n")
    assert "one word" in dwprof("serve", "--token-file", "token", "true", status=1).stderr
