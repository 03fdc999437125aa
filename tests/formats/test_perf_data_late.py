"""What perf writes long after the moment that it tells of: deferred chains, and waits."""
import pathlib
import struct

import pytest

from tests.support import dwprof, info, parse_script
from tests.support import perfdata as pd

APP = pd.mapping("/no/such/app", 0x1000)
KERNEL = 0xFFFFFFFF81000000
THREAD = pd.PID + 1
SUMS_TIME = 0xFFFFFFFF << 32
SECOND = 10**9


def script(contents):
    pathlib.Path("perf.data").write_bytes(contents)
    done = dwprof("script")
    return parse_script(done.stdout), done.stderr


def addresses(sample):
    return [frame.address for frame in sample.frames]


def deferring(time, cookie, tid=pd.PID):
    return pd.sample(time, pd.KERNEL_PART, KERNEL + time, pd.DEFERRED_PART, cookie,
                     misc=pd.IN_KERNEL, tid=tid)


def chain(time, cookie, *words, tid=pd.PID):
    return pd.side_band(22, pd.words(cookie, len(words), *words), time, tid=tid)


def task(type, time, tid):
    return pd.side_band(type, struct.pack("<IIIIQ", pd.PID, pd.PID, tid, pd.PID, time), time)


def fork(time, tid):
    return task(7, time, tid)


def thread_exit(time, tid):
    return task(4, time, tid)


@pytest.mark.parametrize("form", [pd.file, pd.pipe])
def test_a_deferred_chain_joins_its_samples_many_rounds_later(form):
    others = [record for time in range(10, 20) for record in (
        deferring(time, time, THREAD), chain(time, time, 0x1030, tid=THREAD), pd.FINISHED_ROUND)]
    found, said = script(form([APP, deferring(1, 99), deferring(2, 99), *others,
                               chain(30, 99, 0x1010, 0x1020)]))
    assert list(map(addresses, found)) == [
        *([KERNEL + time, 0x30] for time in range(10, 20)),
        [KERNEL + 1, 0x10, 0x20], [KERNEL + 2, 0x10, 0x20]]
    assert "deferred" not in said


def test_a_sample_between_its_chain_and_the_return_has_that_chain():
    found, _ = script(pd.file([APP, chain(1, 99, 0x1010), deferring(2, 99)]))
    assert list(map(addresses, found)) == [[KERNEL + 2, 0x10]]


def test_samples_whose_chain_never_comes_are_kept_and_counted():
    found, said = script(pd.file([APP, deferring(1, 97), deferring(2, 98), chain(3, 98, 0x1010),
                                  deferring(4, 99)]))
    assert list(map(addresses, found)) == [[KERNEL + 1], [KERNEL + 2, 0x10], [KERNEL + 4]]
    assert "2 samples without user frames" in said


def test_a_thread_that_exits_is_owed_no_chain():
    found, said = script(pd.file([pd.comm("app"), deferring(1, 99), thread_exit(2, pd.PID),
                                  thread_exit(100 * SECOND, THREAD)]))
    assert [(sample.comm, addresses(sample)) for sample in found] == [("app", [KERNEL + 1])]
    assert "deferred" not in said


def test_a_chain_that_is_longer_than_its_record_is_damaged():
    found, said = script(pd.file([APP, deferring(1, 99), pd.side_band(22, pd.words(99, 2, 1), 2)]))
    assert list(map(addresses, found)) == [[KERNEL + 1]]
    assert "1 damaged records" in said


def raw_wait(time, ids, length, *user_chain, count=None):
    """As since Linux 6.16. The sample's own fields are those of the thread that ran before."""
    raw = (struct.pack("<II", *ids) + pd.words(length, count or 1 + len(user_chain), pd.USER_PART,
                                               *user_chain, 0) + bytes(4))
    return pd.record(9, pd.words(KERNEL, 0, time, 1, 1) + struct.pack("<I", len(raw)) + raw,
                     pd.IN_KERNEL)


def file_of_waits(*waits, sample_type=pd.USUAL & ~pd.CALLCHAIN | pd.RAW):
    """The process has long exited when perf writes the sums."""
    return pd.file([pd.comm("app", SECOND), APP, fork(SECOND, THREAD), *waits,
                    thread_exit(4 * SECOND, THREAD), thread_exit(4 * SECOND, pd.PID),
                    thread_exit(100 * SECOND, 99)],
                   [pd.attr(config=10, sample_type=sample_type)],
                   {pd.EVENT_NAMES: pd.event_names("offcpu-time")})


def waits_in(contents):
    return [(wait.comm, wait.tid, wait.time, wait.period, addresses(wait))
            for wait in script(contents)[0]]


@pytest.mark.parametrize("ids", [(pd.PID, THREAD), (THREAD, pd.PID)])
def test_a_long_wait_is_read_from_raw_data_with_its_ids_in_either_order(ids):
    assert waits_in(file_of_waits(raw_wait(3 * SECOND, ids, 2 * SECOND, 0x1010, 0x1020))) == [
        ("app", THREAD, 3, 2 * SECOND, [0x10, 0x20])]


@pytest.mark.parametrize("contents", [
    file_of_waits(raw_wait(SUMS_TIME, (pd.PID, THREAD), 500, 0x1010, 0x1020)),
    file_of_waits(pd.sample(SUMS_TIME, pd.USER_PART, 0x1010, 0x1020, period=500, tid=THREAD),
                  sample_type=pd.USUAL),
], ids=["since 6.16", "before"])
def test_sums_of_waits_come_when_the_recording_ends_and_know_their_process(contents):
    expected = [("app", THREAD, 100, 500, [0x10, 0x20])]
    assert waits_in(contents) == expected
    assert info("perf.data")["duration_ns"] == 99 * SECOND
    for form in "dwprof", "perf":
        converted = dwprof("convert", "--to", form, "-o", "-", text=False).stdout
        assert waits_in(converted) == expected
        pathlib.Path("perf.data").write_bytes(contents)


def test_a_wait_without_a_stack_has_no_frame_of_the_scheduler():
    assert waits_in(file_of_waits(raw_wait(3 * SECOND, (pd.PID, pd.PID), 500))) == [
        ("app", pd.PID, 3, 500, [])]


def test_a_wait_that_is_longer_than_its_raw_data_is_damaged():
    found, said = script(file_of_waits(raw_wait(SECOND, (pd.PID, pd.PID), 5, 0x1010, count=2**60),
                                       raw_wait(SECOND, (pd.PID, pd.PID), 6, 0x1010)))
    assert [wait.period for wait in found] == [6]
    assert "1 damaged records" in said
