"""What a sample costs in CPU time and in bytes, beside perf.

perf 6.1 cannot read some of the files that it has compressed. Those runs are left out.
"""
import contextlib
import os
import statistics
import subprocess
from typing import Callable

from .commands import WORKLOAD, Failure, info, run, scratch_folder
from .figures import Setup, print_heading, print_row, ratio, rounded, spread
from .profiles import Profile, command, profile

SLOPE_RATES = 999, 4999
SLOPE_WORKLOADS = "python", "compiler", "postgres"
UNWINDER_WORKLOADS = "python", "compiler"
STARTS_PER_REPEAT = 7

Profiles = dict[tuple[str, str], list[Profile]]


def unwinding(setup: Setup) -> None:
    """Time for a frame, beside libdwfl and libunwind"""
    program = os.path.join(os.path.dirname(setup.dwprof), "bench", "unwind")
    print_heading("Unwinding: ns for a frame, warm",
                  "Workload", "dwprof", "libdwfl", "libunwind", "Better one over dwprof")
    for workload in UNWINDER_WORKLOADS:
        times: dict[str, list[float]] = {"dwprof": [], "libdwfl": [], "libunwind": []}
        with scratch_folder():
            run(setup.dwprof, "record", "--raw-stacks", "-o", "raw", WORKLOAD, "run", workload)
            for _ in range(setup.repeats):
                for line in subprocess.check_output([program, "raw"], text=True).splitlines()[1:]:
                    _, unwinder, _, _, _, warm_ns, *_ = line.split()
                    times[unwinder].append(float(warm_ns))
        best = min(ratio(times[peer], times["dwprof"]) for peer in ("libdwfl", "libunwind"))
        print_row(workload, *map(spread, times.values()), rounded(best))


def slope_us(tool: str, workload: str, cpu_s: Callable[[Profile], float]) -> float:
    low, high = (profile(tool, workload, hz, with_report=False) for hz in SLOPE_RATES)
    return (cpu_s(high) - cpu_s(low)) * 1e6 / (high.samples - low.samples)


def slope(setup: Setup) -> None:
    """CPU time for one more sample"""
    print_heading("One more sample: µs of CPU",
                  "Workload", "dwprof record", "perf record -z and script", "Ratio")
    for workload in SLOPE_WORKLOADS:
        ours, perfs = [], []
        for _ in range(setup.repeats):
            ours.append(slope_us(setup.dwprof, workload, lambda one: one.record.own_cpu_s))
            with contextlib.suppress(Failure):
                perfs.append(slope_us("perf-z", workload,
                                      lambda one: one.record.own_cpu_s + one.script.cpu_s))
        print_row(workload, spread(ours), spread(perfs),
                  rounded(ratio(perfs, ours)) if perfs else "")


def print_ratios(setup: Setup, profiles: Profiles, figure: Callable[[Profile], float]) -> None:
    ratios = {}
    for workload in setup.workloads:
        ours, perfs = ([figure(one) for one in profiles[tool, workload]]
                       for tool in (setup.dwprof, "perf"))
        ratios[workload] = ratio(perfs, ours)
        print_row(workload, spread(ours), spread(perfs), rounded(ratios[workload]))
    # There perf is so slow that it would hide the others.
    ratios.pop("node", None)
    if ratios:
        mean = statistics.geometric_mean(ratios.values())
        print_row("geometric mean, without node", "", "", rounded(mean))


def answer(setup: Setup) -> None:
    """Whole stacks, time to an answer, `script`, and bytes for a sample"""
    tools = setup.dwprof, "perf", "perf-z"
    profiles: Profiles = {(tool, workload): [] for workload in setup.workloads for tool in tools}
    for _ in range(setup.repeats):
        for (tool, workload), results in profiles.items():
            if tool != "perf-z":
                results.append(profile(tool, workload))
            elif not results:
                with contextlib.suppress(Failure):
                    results.append(profile(tool, workload, with_report=False))

    print_heading("To an answer: µs for a sample", "Workload", "dwprof", "perf", "Ratio")
    print_ratios(setup, profiles, lambda one: one.answer_us)
    cut_off = {workload for (_, workload), results in profiles.items()
               if any(one.report and one.report.timed_out for one in results)}
    if cut_off:
        print(f"\nperf's report was stopped at its time limit on: {', '.join(sorted(cut_off))}.")
    print_heading("`script --no-inline`: µs for a sample", "Workload", "dwprof", "perf", "Ratio")
    print_ratios(setup, profiles, lambda one: one.us_each(one.script.wall_s))
    print_heading("Bytes for a sample, and stacks that reach `_start` or `clone`", "Workload",
                  "dwprof", "perf", "perf -z", "dwprof, % whole", "perf, % whole")
    for workload in setup.workloads:
        runs = [profiles[tool, workload] for tool in tools]
        print_row(workload, *(spread(one.size / one.samples for one in each) for each in runs),
                  *(rounded(statistics.median(100 * one.rooted / one.samples for one in each))
                    for each in runs[:2]))


def minute(setup: Setup) -> None:
    """Bytes for a sample in a minute of Python"""
    print_heading("A minute of `python`", "Samples", "Bytes", "Bytes for a sample")
    with scratch_folder():
        run(setup.dwprof, "record", "env", "SECONDS_EACH=60", WORKLOAD, "run", "python")
        samples, size = info(setup.dwprof)["samples"], os.path.getsize("dwprof.data")
    print_row(f"{samples:,}", f"{size:,}", rounded(size / samples))


def start(setup: Setup) -> None:
    """Wall time of `record -- true`"""
    print_heading("`record -- true`: ms", "dwprof", "perf --no-bpf-event", "Ratio")
    ours, perfs = [], []
    with scratch_folder():
        for _ in range(setup.repeats * STARTS_PER_REPEAT):
            ours.append(1e3 * run(setup.dwprof, "record", "--", "true").wall_s)
            perfs.append(1e3 * run(*command("perf", "record"), "--no-bpf-event", "true").wall_s)
    print_row(spread(ours), spread(perfs), rounded(ratio(perfs, ours)))
