"""Sums up repeated measurements, and prints them as Markdown."""
import math
import statistics
from typing import Iterable, NamedTuple, Sequence

# Student's t for a two-sided 95% interval, by degrees of freedom; a smaller entry errs wide.
STUDENT_T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 6: 2.447, 9: 2.262, 14: 2.145, 19: 2.093,
             29: 2.045, 60: 2.000}


class Setup(NamedTuple):
    dwprof: str
    repeats: int
    workloads: Sequence[str]


def rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.{1 + (abs(value) < 1)}f}"


def spread(values: Iterable[float]) -> str:
    """The median, with the least and the greatest."""
    ordered = sorted(values)
    if not ordered:
        return "–"
    median = rounded(statistics.median(ordered))
    return f"{median} ({rounded(ordered[0])}–{rounded(ordered[-1])})" if ordered[1:] else median


def ratio(theirs: Iterable[float], ours: Iterable[float]) -> float:
    return statistics.median(theirs) / statistics.median(ours)


def interval(values: Sequence[float]) -> str:
    """The mean, and half the width of its 95% confidence interval."""
    t = STUDENT_T[max(degrees for degrees in STUDENT_T if degrees < len(values))]
    error = statistics.stdev(values) / math.sqrt(len(values))
    return f"{statistics.mean(values):.1f} ± {t * error:.1f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1))
