"""Profiles a workload once, with dwprof or with perf."""
import os
import pathlib
import re
import sys
from typing import NamedTuple

from .commands import ROOT, WORKLOAD, Cost, run, scratch_folder

sys.path.insert(0, str(ROOT / "tests" / "support"))
from perfscript import Sample, parse_script

FIRST_FUNCTION = re.compile(r"_start|_dl_start\w*|__libc_start_.*|start_thread|(__GI_)?_*clone3?")
PERF_FLAGS = {
    "perf": "--call-graph dwarf",
    "perf-g": "-g",
    "perf-z": "--call-graph dwarf -z",
    "perf-best": "--call-graph dwarf,65528 -z -m 4096",
}
REPORT_LIMIT_S = 30


class Profile(NamedTuple):
    samples: int
    rooted: int
    size: int
    record: Cost
    script: Cost
    report: Cost | None

    def us_each(self, seconds: float) -> float:
        return seconds * 1e6 / self.samples

    @property
    def answer_us(self) -> float:
        assert self.report
        return self.us_each(self.record.own_cpu_s + self.report.wall_s)


def command(tool: str, name: str) -> list[str]:
    """`tool` is a key of PERF_FLAGS, or the absolute path of dwprof."""
    if tool not in PERF_FLAGS:
        return [tool, name]
    flags = {"record": f"-e cpu-clock {PERF_FLAGS[tool]}", "script": "--max-stack 4096"}
    return ["perf", "--buildid-dir", os.path.abspath("cache"), name, *flags.get(name, "").split()]


def is_rooted(sample: Sample) -> bool:
    return any(FIRST_FUNCTION.fullmatch(frame.symbol) for frame in sample.user_frames[-2:])


def profile(tool: str, workload: str, hz: int = 999, with_report: bool = True) -> Profile:
    with scratch_folder():
        run(WORKLOAD, "prepare", workload)
        record = run(*command(tool, "record"), "-F", hz, "-o", "recording", "--",
                     WORKLOAD, "run", workload)
        script = run(*command(tool, "script"), "-i", "recording", "--no-inline", output="text")
        report = run(*command(tool, "report"), "-i", "recording", "--stdio",
                     cut_off_s=REPORT_LIMIT_S) if with_report else None
        samples = parse_script(pathlib.Path("text").read_text(errors="replace"))
        if not samples:
            sys.exit(f"{tool} printed no sample of {workload}")
        return Profile(len(samples), sum(map(is_rooted, samples)), os.path.getsize("recording"),
                       record, script, report)
