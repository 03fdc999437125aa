"""What a running recorder takes: memory, a share of a core, and the time of each thread."""
import contextlib
import pathlib
import re
import subprocess
import time
from typing import Iterator, NamedTuple

from .commands import WORKLOAD, Process, cpu_seconds, info, run, running, scratch_folder
from .figures import Setup, print_heading, print_row, spread

ONE_PROCESS_S = 5
MACHINE_S = 40
MACHINE_WORKLOADS = "postgres", "python", "compiler", "redis"
WARM_UP_S = 20
BUSY_S = 5
SERVER_SAMPLES_PER_S = 128 * 999
FOR_EVER = 'mkdir "$1" && cd "$1" && "$0" prepare "$1" && while "$0" run "$1"; do :; done'


class Footprint(NamedTuple):
    peak_mib: float
    core_percent: float
    warm_percent: float  # in the second half, without the end


def buffers_beyond_rss_mib(pid: int) -> float:
    """Counts BPF maps as the kernel charges them: RSS misses most, and has a ring twice."""
    proc = pathlib.Path(f"/proc/{pid}")
    maps = {}
    for path in (proc / "fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            fields = dict(re.findall(r"^(map_id|memlock):\s*(\d+)", path.read_text(), re.M))
            if "map_id" in fields:
                maps[fields["map_id"]] = int(fields["memlock"])
    mapped_kib = re.findall(r"anon_inode:bpf-map\n(?:.*\n)*?Rss:\s*(\d+)",
                            (proc / "smaps").read_text())
    return sum(maps.values()) / 2**20 - sum(map(int, mapped_kib)) / 2**10


def watch(pid: int, seconds: float) -> Footprint:
    """Polls a recorder until it ends, which is after about `seconds`."""
    start = time.monotonic()
    time.sleep(1)
    buffers_mib = buffers_beyond_rss_mib(pid)
    status = pathlib.Path(f"/proc/{pid}/status")
    time.sleep(seconds / 2 - 1)
    warm_start_s = cpu_seconds(pid)
    time.sleep(seconds / 2 - 0.5)
    warm_percent = 100 * (cpu_seconds(pid) - warm_start_s) / (seconds / 2 - 0.5)
    peak_kib, cpu_s = 0, 0.0
    with contextlib.suppress(OSError):
        while found := re.search(r"VmHWM:\s*(\d+)", status.read_text()):
            peak_kib, cpu_s = int(found[1]), cpu_seconds(pid)
            time.sleep(0.005)
    return Footprint(peak_kib / 1024 + buffers_mib, 100 * cpu_s / (time.monotonic() - start),
                     warm_percent)


@contextlib.contextmanager
def repeating(workload: str) -> Iterator[Process]:
    with scratch_folder(), running("sh", "-c", FOR_EVER, WORKLOAD, workload) as target:
        yield target


def one_process(dwprof: str, workload: str) -> Footprint:
    with repeating(workload) as target, running(dwprof, "record", "-q", "-p", target.pid,
                                                "--duration", ONE_PROCESS_S) as recorder:
        return watch(recorder.pid, ONE_PROCESS_S)


def whole_machine(dwprof: str) -> Footprint:
    """The machine is a PID namespace. Its first process becomes the recorder, and ends the rest."""
    loads = "".join(f'sh -c "$1" "$2" {name} & ' for name in MACHINE_WORKLOADS)
    with scratch_folder():
        run("chmod", "755", ".")
        with running("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c",
                     f'{loads} sleep 3; echo; exec "$0" record -q -a -F 99 --duration {MACHINE_S}',
                     dwprof, FOR_EVER, WORKLOAD, stdout=subprocess.PIPE) as box:
            assert box.stdout and box.stdout.readline()
            children = pathlib.Path(f"/proc/{box.pid}/task/{box.pid}/children")
            return watch(int(children.read_text()), MACHINE_S)


def memory(setup: Setup) -> None:
    """The recorder's peak memory, and its share of a core"""
    print_heading("The recorder's footprint", "Target", "Peak MiB, with buffers", "% of a core",
                  "% in the second half")
    for workload in "python", "compiler":
        results = [one_process(setup.dwprof, workload) for _ in range(setup.repeats)]
        print_row(f"{workload}, 999 Hz for {ONE_PROCESS_S} s", *map(spread, zip(*results)))
    results = [whole_machine(setup.dwprof) for _ in range(setup.repeats)]
    print_row(f"a busy machine, 99 Hz for {MACHINE_S} s", *map(spread, zip(*results)))


def thread_seconds(pid: int) -> dict[str, float]:
    return {(task / "comm").read_text().strip():
            int((task / "schedstat").read_text().split()[0]) / 1e9
            for task in pathlib.Path(f"/proc/{pid}/task").iterdir()}


def thread_rates(dwprof: str, workload: str) -> tuple[float, float]:
    """Samples for a second of CPU time, of the thread that unwinds and of the one that drains."""
    seconds = WARM_UP_S + BUSY_S + 0.5
    with repeating(workload) as target, running(dwprof, "record", "-q", "-p", target.pid,
                                                "-F", 9999, "--duration", seconds) as recorder:
        time.sleep(WARM_UP_S)
        before = thread_seconds(recorder.pid)
        time.sleep(BUSY_S)
        after = thread_seconds(recorder.pid)
        recorder.wait()
        samples = info(dwprof)["samples"] * BUSY_S / seconds
    unwinding, draining = (samples / (after[name] - before[name])
                           for name in ("dwprof", "dwprof-drain"))
    return unwinding, draining


def throughput(setup: Setup) -> None:
    """Samples that one thread takes in a second"""
    print_heading("Samples for a second of one thread", "Workload", "Unwinding and writing",
                  "Draining", "% of the busier thread that 128 cores at 999 Hz need")
    for workload in "python", "compiler":
        rates = [thread_rates(setup.dwprof, workload) for _ in range(setup.repeats)]
        print_row(workload, *map(spread, zip(*rates)),
                  spread(100 * SERVER_SAMPLES_PER_S / min(pair) for pair in rates))
