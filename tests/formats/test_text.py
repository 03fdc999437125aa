"""Reading script text and folded stacks; and the filters, which such text makes easy to test."""
import pathlib

import pytest

from tests.support import dwprof

SCRIPT = """\
Web Content  4100/4101  [001]   100.000001:        300 cycles:u: \n\
\t            1197 helper+0x17 (inlined)
\t            1197 ns::f(int, char (*) [2])+0x17 (/opt/my app (v2)/bin)
\t            1069 main+0x19 (/opt/my app (v2)/bin)

dd  4200/4200  [000]   101.500000:         20 cycles:u: \n\
\tffffffff81000019 read_zero+0x19 ([kernel.kallsyms])
\t           f7a70 größe😀+0x10 (/usr/lib/libc.so.6)

dd  4200/4200  [003]   104.000001:          1   faults: \n\
\t           f7a70 größe😀+0x10 (/usr/lib/libc.so.6)

"""
SCRIPT_FOLDED = ("Web_Content;main;ns::f(int, char (*) [2]);helper 300\n"
                 "dd;größe😀;read_zero 20\n")
FOLDED = "main 2\nmain;operator new(unsigned long) 30\nmain;step 2;größe😀 400\n"

SAVED = {
    "clean": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf16_unmarked": lambda text: text.encode("utf-16-be"),
    "comments": lambda text: ("# ========\n# nrcpus online : 2\n#\n" + text).encode(),
    "unended": lambda text: text.rstrip().encode(),
    "spaces_for_tabs": lambda text: text.expandtabs().encode(),
    "double_spaced": lambda text: text.replace("\n", " \n\n").encode(),
}


def folded(contents, *flags):
    done = dwprof("report", "--format", "folded", "-i", "-", *flags, input=contents, text=False)
    return done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("saved", SAVED)
def test_text_reads_the_same_however_it_was_saved(saved):
    assert folded(SAVED[saved](SCRIPT), "--event", "cycles") == (SCRIPT_FOLDED, "")
    assert folded(SAVED[saved](FOLDED)) == (FOLDED, "")


@pytest.mark.parametrize("text, expected", [
    # Without call chains; at two load addresses.
    ("              dd    12   1.000000:          5 cpu-clock:      55eae507c1f8 f+0xa8 (/a)\n"
     "              dd    13   2.000000:          6 cpu-clock:      5612345671f8 f+0xa8 (/a)\n",
     "dd;f 11\n"),
    # Older perf, which has no period and no offsets. One address has two names.
    ("a 1 5.000000: cycles:\n\t 400 f (/a)\n\na 2 6.000000: cycles:\n\t 400 g (/a)\n",
     "a;f 1\na;g 1\n"),
    ("worker 2    77 \n\t 400 f\n\t 500 main\n\n" * 2, "worker_2;main;f 2\n"),
    ("\n\t 400 f\n\t 500 main\n\n\n\t 600 g\n\n", "g 1\nmain;f 1\n"),
    ("a 1 [000] 5.000000: sched:sched_switch: prev_comm=a 1.5: x\n\t 400 f (/a)\n", "a;f 1\n"),
    ("a 1 2026-01-31 23:59:59.000001 5.000000: 7 cycles:\n\t 400 in+0x1\n  a.h:3 (inlined)\n"
     "\t 400 f+0x1 (/a)\n  a.c:9\n", "a;f;in 7\n"),
    ("main;read_[k] 3\nmain;read_[k] 4.0\nmain;idle 0\n", "main;read 7\n"),
])
def test_other_layouts(text, expected):
    assert folded(text.encode()) == (expected, "")


def test_script_prints_its_own_text_again():
    first = SCRIPT[:SCRIPT.index("dd  4200/4200  [003]")]
    assert dwprof("script", "-i", "-", "-F", "+pid", input=first).stdout == first


def test_lines_that_make_no_sense_are_counted():
    stacks, warning = folded(("main 1\n" * 3 + "what is this?\nmain 1\n").encode())
    assert stacks == "main 4\n"
    assert "skipped 1 of 5 lines" in warning and "line 4" in warning


def test_prose_is_refused():
    pathlib.Path("notes.txt").write_text("Dear all,\nthe profile is attached.\n")
    assert "notes.txt is not" in dwprof("report", "-i", "notes.txt", status=1).stderr


def test_text_cannot_become_perf_data():
    done = dwprof("convert", "-i", "-", "--to", "perf", "-o", "out", input=SCRIPT, status=1)
    assert "from text" in done.stderr


@pytest.mark.parametrize("flags, periods", [
    (["--comms", "Web Content,sh"], [300]),
    (["-c", "d"], []),
    (["--pid", "4100,7"], [300]),
    (["--tid", "4100"], []),
    (["--cpu", "1-3"], [300, 1]),
    (["--dsos", "libc.so.6"], [1]),
    (["--dsos", "/usr/lib/libc.so.6", "--skip", "1"], [20]),
    (["--event", "faults"], [1]),
    (["--event", "cycles", "-c", "dd"], [20]),
    (["--time", "101.5,"], [20, 1]),
    (["--time", ",101.499999"], [300]),
    (["--time", "25%/2"], [20]),
    (["--time", "0%-10%,90%-100%"], [300, 1]),
])
def test_filters_choose_samples(flags, periods):
    pathlib.Path("text").write_text(SCRIPT, encoding="utf-8")
    assert dwprof("script", "-i", "text", "-F", "period", *flags).stdout.split() == [
        str(period) for period in periods]


def test_skip_comes_before_max_stack():
    assert folded(b"a;b;c;d 1\n", "--skip", "1", "--max-stack", "2")[0] == "[depth_limit];b;c 1\n"


@pytest.mark.parametrize("flags, status, named", [
    (["--pid", "1,x"], 2, "'1,x'"),
    (["--time", "5,4"], 2, "'5,4'"),
    (["--time", "10%/11"], 2, "'10%/11'"),
    (["--time", "10%/1"], 1, "pipe"),
    (["--event", "cyc"], 1, "cycles:u, faults"),
    (["--itrace"], 2, "--itrace"),
])
def test_filter_that_cannot_work_says_why(flags, status, named):
    assert named in dwprof("script", "-i", "-", *flags, input=SCRIPT, status=status).stderr


def test_relative_time_of_a_late_sample_is_negative():
    text = "".join(f"app 10 {time}: 1 cpu-clock:\n\t1000 main (/bin/app)\n\n"
                   for time in ("5.000000", "4.500000", "6.250000"))
    for flag, last in ("--reltime", "1.250000:"), ("--deltatime", "1.750000:"):
        times = dwprof("script", "-i", "-", "-F", "time", flag, input=text).stdout
        assert times.split() == ["0.000000:", "-0.500000:", last]
