"""How cost grows with ten times the samples, threads, processes or modules."""
import statistics

from .commands import WORKLOAD, fastest, run, scratch_folder
from .figures import Setup, print_heading, print_row, ratio, rounded, spread

# How many of each the smaller run has.
COUNTS = {"samples": 10000, "threads": 300, "processes": 300, "modules": 50}
HZ = 10000


def build(modules: int) -> None:
    source = WORKLOAD.with_name("multiply.c")
    run("gcc", "-O2", "-pthread", "-fPIC", "-c", source)
    run("gcc", "-pthread", "multiply.o", "-o", "multiply")
    for index in range(modules):
        run("gcc", "-shared", f"-Wl,--build-id=0x{index + 1:040x}", "multiply.o",
            "-o", f"module{index}.so")


def measure(dwprof: str, kind: str, count: int) -> tuple[float, float]:
    """The CPU time of `record` and `report`, in ms, and the peak memory of `report`."""
    record = run(dwprof, "record", "-F", HZ, "./multiply", kind, count)
    report = fastest(1, dwprof, "report", "--stdio")
    return 1e3 * (record.own_cpu_s + report.cpu_s), report.peak_mib


def scaling(setup: Setup) -> None:
    """Cost of ten times the samples, threads, processes or modules"""
    print_heading("Ten times as many: ms of CPU for `record` and `report`",
                  "Of", "Fewer", "Ten times as many", "Ratio", "MiB of `report`")
    with scratch_folder():
        build(10 * COUNTS["modules"])
        for kind, count in COUNTS.items():
            (few_ms, few_mib), (many_ms, many_mib) = (
                zip(*(measure(setup.dwprof, kind, count * times) for _ in range(setup.repeats)))
                for times in (1, 10))
            print_row(f"{count:,} {kind}", spread(few_ms), spread(many_ms),
                      rounded(ratio(many_ms, few_ms)),
                      " → ".join(rounded(statistics.median(mib)) for mib in (few_mib, many_mib)))
