"""-p NAME finds processes by name. Each name has this process's id, so no other has it."""
import os
import signal

import pytest

from tests.support import DWPROF, compile_c, dwprof, finish, samples, wait_for_samples

pytestmark = pytest.mark.privileged


def test_names_and_ids_find_their_processes_and_no_others(spawn):
    short, long = f"7z{os.getpid()}", f"longer-than-the-kernel-keeps-{os.getpid()}"
    program = compile_c("targets/busy.c")

    def start(file, first_word=None):
        if not os.path.exists(file):
            os.link(program, file)
        return int(spawn(first_word or f"./{file}", executable=f"./{file}").stdout.readline())

    wanted = {start(short), start(short, "retitled"), start(long), by_id := start("other")}
    start(f"{short}x")
    start(f"{long}x")
    recorder = spawn(DWPROF, "record", "-p", f"{short},{by_id},{long}")
    wait_for_samples(recorder, 300)
    recorder.send_signal(signal.SIGINT)
    finish(recorder)
    assert {sample.tid for sample in samples()} == wanted


@pytest.mark.parametrize("command", [["record"], ["top", "--stdio"]], ids=" ".join)
def test_name_that_no_process_has_is_an_error(command):
    name = f"nobody{os.getpid()}"
    assert f"no process has the name {name}" in dwprof(*command, "-p", name, status=1).stderr
    assert not os.listdir()
