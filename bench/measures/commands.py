"""Runs commands, and tells what they cost."""
import contextlib
import json
import os
import pathlib
import shlex
import signal
import subprocess
import tempfile
import time
from typing import Any, Iterator, NamedTuple

ROOT = pathlib.Path(__file__).resolve().parents[2]
WORKLOAD = ROOT / "bench" / "workloads" / "workload"
LIMIT_S = 600

Process = subprocess.Popen[bytes]


class Failure(SystemExit):
    """A command has failed. Unless this is caught, the benchmark ends with the message."""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # with its children's
    own_cpu_s: float
    peak_mib: float  # its own or a child's
    timed_out: bool


def cpu_seconds(pid: int) -> float:
    """Reads the clock that clock_getcpuclockid(3) names, which lasts until a process is reaped."""
    return time.clock_gettime(~pid << 3 | 2)


def signal_group(process: Process, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, number)


@contextlib.contextmanager
def running(*words: object, **options: Any) -> Iterator[Process]:
    """Starts a command, and kills it and its children at the end of the block."""
    process = subprocess.Popen([str(word) for word in words], start_new_session=True, **options)
    try:
        yield process
    finally:
        signal_group(process, signal.SIGKILL)
        process.wait()


def reap(process: Process, start: float, limit_s: float = LIMIT_S) -> Cost:
    """Waits for a process that began at `start`, and kills it after `limit_s`."""
    signal.signal(signal.SIGALRM, lambda *_: signal_group(process, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, limit_s)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    wall_s = time.monotonic() - start
    timed_out = signal.setitimer(signal.ITIMER_REAL, 0)[0] == 0
    own_cpu_s = cpu_seconds(process.pid)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, own_cpu_s, usage.ru_maxrss / 1024,
                timed_out)


def run(*words: object, output: str = os.devnull, cut_off_s: float = 0) -> Cost:
    """The command must succeed, unless it is cut off after `cut_off_s`."""
    with tempfile.TemporaryFile("w+", errors="replace") as errors, open(output, "wb") as out:
        start = time.monotonic()
        with running(*words, stdout=out, stderr=errors) as process:
            cost = reap(process, start, cut_off_s or LIMIT_S)
        if process.returncode and not (cut_off_s and cost.timed_out):
            errors.seek(0)
            raise Failure(f"`{shlex.join(map(str, words))}` exited {process.returncode}: "
                          f"{errors.read()[-300:]}")
    return cost


@contextlib.contextmanager
def scratch_folder() -> Iterator[None]:
    back = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(back)


def info(dwprof: str, path: str = "dwprof.data") -> Any:
    return json.loads(subprocess.check_output([dwprof, "info", "--json", "-i", path]))


def fastest(runs: int, *words: object, output: str = os.devnull) -> Cost:
    """time(1) gives the peak memory, since a child of this process starts with all of ours."""
    cost = min(run("time", "-f", "%M", "-o", "peak", *words, output=output) for _ in range(runs))
    return cost._replace(peak_mib=int(pathlib.Path("peak").read_text()) / 1024)


def absolute(path: str) -> str:
    return os.path.abspath(path)
