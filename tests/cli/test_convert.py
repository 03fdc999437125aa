"""dwprof convert. perf itself is the judge of the perf.data that it writes."""
import os
import pathlib
import re
import resource
import shutil
import signal

import pytest

from tests.support import (compile_c, dwprof, info, need_programs, parse_script, run, samples)
from tests.support.perf import perf_script

pytestmark = [pytest.mark.privileged, pytest.mark.perf]


@pytest.fixture(scope="module")
def shared_recording(tmp_path_factory):
    need_programs("perf")
    folder = tmp_path_factory.mktemp("convert")
    program = compile_c("targets/walkable.c", output=folder / "walkable")
    dwprof("record", "--raw-stacks", "-o", folder / "dwprof.data", "--", "sh", "-c",
           '"$0"; dd if=/dev/zero of=/dev/null bs=1M count=1000', program)
    return folder / "dwprof.data"


@pytest.fixture(autouse=True)
def recording(own_folder, shared_recording):
    return pathlib.Path(shutil.copy(shared_recording, "dwprof.data"))


def essence(every, bpf_module="[unknown]"):
    """All but the names in libraries and the kernel, where a function may have several."""
    def kept(frame):
        # A sample may fall in a BPF program, of which the perf.data has no record.
        if frame.module == "[bpf]":
            frame = frame._replace(module=bpf_module)
        return frame if frame.module.endswith("/walkable") else frame._replace(symbol="")

    return [sample._replace(frames=[kept(frame) for frame in sample.frames]) for sample in every]


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_perf_script_shows_every_sample_time_and_frame(mode):
    expected = samples("dwprof.data", "--no-inline", "--ns")
    assert any(frame.in_kernel for sample in expected for frame in sample.frames)
    if mode == "file":
        dwprof("convert", "--to", "perf", "-o", "perf.data")
        source = {"path": "perf.data"}
    else:
        stream = dwprof("convert", "--to", "perf", "-o", "-", text=False).stdout
        pathlib.Path("perf.data").write_bytes(stream)
        source = {"path": "-", "input": stream}
    assert essence(parse_script(perf_script("--ns", quiet=True, **source))) == essence(expected)
    kernel = "[kernel.kallsyms]"
    assert essence(samples("perf.data", "--ns"), kernel) == essence(expected, kernel)


def test_perf_reports_annotates_and_knows_the_builds(shared_recording):
    need_programs("objdump", "readelf")
    dwprof("convert", "--to", "perf", "-o", "perf.data")
    report = run("perf", "report", "--stdio", "-i", "perf.data")
    assert report.stderr == ""
    assert re.search(r"walkable +\[\.\] descend", report.stdout)
    assert re.search(r"\[kernel.kallsyms\] +\[.\] (do_syscall_64|el0_svc)", report.stdout)
    assert "sink += i" in run("perf", "annotate", "--stdio", "-i", "perf.data", "leaf").stdout
    program = shared_recording.parent / "walkable"
    build = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    listed = run("perf", "buildid-list", "-i", "perf.data").stdout.splitlines()
    assert f"{build} {program}" in listed
    assert run("perf", "buildid-list", "-k").stdout.strip() + " [kernel.kallsyms]" in listed


def test_raw_stacks_become_a_smaller_file_with_the_same_text(recording):
    small = dwprof("convert", "-i", "-", "-o", "-", input=recording.read_bytes(), text=False).stdout
    pathlib.Path("small.data").write_bytes(small)
    assert len(small) < recording.stat().st_size
    assert info("small.data")["complete"]
    assert samples("small.data") == samples()


@pytest.mark.parametrize("source, output", [
    ("dwprof.data", "./dwprof.data"), ("dwprof.data", "link"), ("out.old", "out")])
def test_output_never_replaces_the_input(recording, source, output):
    before = recording.read_bytes()
    os.symlink("dwprof.data", "link")
    shutil.copy(recording, "out.old")
    pathlib.Path("out").write_text("earlier")
    assert "being read" in dwprof("convert", "-i", source, "-o", output, status=1).stderr
    assert pathlib.Path(source).read_bytes() == before


@pytest.mark.parametrize("to", ["dwprof", "perf"])
def test_failed_write_is_an_error_and_leaves_the_earlier_file(to):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    pathlib.Path("out").write_text("earlier")
    done = dwprof("convert", "--to", to, "-o", "out", status=1, preexec_fn=limit_files)
    assert "File too large" in done.stderr
    assert pathlib.Path("out").read_text() == "earlier"
    assert sorted(os.listdir()) == ["dwprof.data", "out"]


def test_cargo_flamegraphs_two_calls_work(shared_recording, recording):
    recording.unlink()
    dwprof("record", "-F", "997", "--call-graph", "dwarf,64000", "-g", "-o", "perf.data",
           shared_recording.parent / "walkable")
    stacks = {sample.folded for sample in parse_script(dwprof("script", "--force").stdout)}
    assert any(re.fullmatch("_start;.*;main;(descend;){4}leaf;spin", stack) for stack in stacks)


def test_no_exit_makes_perf_drop_the_mappings_of_later_samples():
    dwprof("convert", "--to", "perf", "-o", "perf.data")
    text = run("perf", "script", "-i", "perf.data", "--show-task-events", "-G").stdout
    assert "PERF_RECORD_FORK" in text and "PERF_RECORD_EXIT" not in text
