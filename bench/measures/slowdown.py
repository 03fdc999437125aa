"""How much a recorder slows its target, and a bystander on another core."""
import contextlib
import mmap
import os
import random
import signal
import subprocess
import sys
import time
from typing import Iterator, Sequence

from .commands import WORKLOAD, running, scratch_folder
from .figures import Setup, interval, print_heading, print_row
from .profiles import command

RATES = 999, 9999
ROUNDS_PER_REPEAT = 7
SETTLE_S = 0.4
WINDOW_S = 0.8
COUNTER = sys.executable, WORKLOAD.with_name("counter.py")


class Worker:
    """A pinned process that counts its pieces of work in the file that is its last argument."""

    def __init__(self, stack: contextlib.ExitStack, cpu: int, words: Sequence[object] = COUNTER):
        with open(f"count{cpu}", "w+b") as file:
            file.truncate(8)
            self.count = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
        self.pid = stack.enter_context(running("taskset", "-c", cpu, *words, file.name)).pid

    def speed(self, seconds: float) -> float:
        start, before = time.monotonic(), self.count[0]
        time.sleep(seconds)
        return (self.count[0] - before) / (time.monotonic() - start)


def speeds(workers: list[Worker]) -> list[float]:
    time.sleep(SETTLE_S)
    start, before = time.monotonic(), [worker.count[0] for worker in workers]
    time.sleep(WINDOW_S)
    seconds = time.monotonic() - start
    return [(worker.count[0] - count) / seconds for worker, count in zip(workers, before)]


@contextlib.contextmanager
def recording(tool: str, hz: int, pid: int) -> Iterator[None]:
    flags = ["--no-bpf-event", "-B", "-N"] if tool.startswith("perf") else ["--no-debug-info"]
    with running(*command(tool, "record"), *flags, "-F", hz, "-p", pid, "-o", "recording",
                 stderr=subprocess.DEVNULL) as recorder:
        yield
        if recorder.poll() is not None:
            sys.exit(f"{tool} did not record")
        recorder.send_signal(signal.SIGINT)
        recorder.wait()
    os.remove("recording")


def slowdown(setup: Setup) -> None:
    """Speed lost by the target and by a bystander"""
    labels = {setup.dwprof: "dwprof", "perf-g": "perf -g", "perf": "perf --call-graph dwarf"}
    losses: dict[tuple[int, str], list[list[float]]] = {
        (hz, tool): [] for hz in RATES for tool in labels}
    with scratch_folder(), contextlib.ExitStack() as stack:
        workers = [Worker(stack, cpu) for cpu in sorted(os.sched_getaffinity(0))[:2]]
        after = speeds(workers)
        for _ in range(setup.repeats * ROUNDS_PER_REPEAT):
            for hz, tool in random.sample(list(losses), len(losses)):
                with recording(tool, hz, workers[0].pid):
                    during = speeds(workers)
                # A machine's own speed drifts, so each window is judged by its two neighbours.
                before, after = after, speeds(workers)
                losses[hz, tool].append([100 - 200 * speed / (first + last)
                                         for first, speed, last in zip(before, during, after)])
    print_heading("Slowdown: % of speed lost, with its 95% confidence interval",
                  "Recorder", "Hz", "Target", "Bystander")
    for (hz, tool), rounds in losses.items():
        print_row(labels[tool], f"{hz:,}", *map(interval, zip(*rounds)))
