"""Off-CPU time under kernels that have no tracepoint where a thread resumes."""
import pytest

from tests.support import Batch, info, locks, waits

pytestmark = pytest.mark.guest

ROUNDS = 2000
MAX_HZ = 2000  # waits that a CPU records, once it has fitted its interval
SETTLED_S = 0.5
RECORD = "dwprof record --no-debug-info"
SOURCES = "/sys/bus/event_source/devices"


@pytest.fixture(scope="module")
def jobs(guest, tmp_path_factory):
    # Without an NMI, a sample that is due during a switch goes to the next thread. On a slower CPU
    # than this, switches take long enough to tilt a thread's total.
    batch = Batch(guest, tmp_path_factory.mktemp("batch"), clock_shift=0)
    waits.build(batch.root / "bin", compiler=batch.compiler())
    locks.build(batch.root / "bin", compiler=batch.compiler())
    batch.add("bpf", f"{RECORD} --backend bpf --off-cpu --wakers waits")
    batch.add("no-kprobes", f"mount -t tmpfs none {SOURCES}\n"
              f"{RECORD} --backend bpf --off-cpu --wakers waits\numount {SOURCES}")
    batch.add("hook", "mount -t debugfs none /sys/kernel/debug || true\n"
              f"{RECORD} --backend bpf --off-cpu cat /sys/kernel/debug/kprobes/list")
    batch.add("perf", f"{RECORD} --backend perf --off-cpu waits")
    batch.add("rally", f"{RECORD} --backend bpf --off-cpu waits rally {ROUNDS}")
    batch.add("park", "waits park 2 >pid &\nsleep 1\n"
              f"{RECORD} --backend bpf -e offcpu-time -p $! --duration 0.2\nkill $!")
    for backend in "bpf", "perf":
        batch.add(f"locks-{backend}", f"{RECORD} --backend {backend} -e offcpu-time locks")
    batch.add("locks-park", "sleep 1000 | locks park &\n"
              "sleep 1; kill -STOP $!; sleep 1; kill -CONT $!; sleep 1\n"
              f"{RECORD} --backend bpf -e offcpu-time -p $! --duration 0.2\nkill $!")
    return batch.run()


@pytest.mark.parametrize("backend", ["bpf", "no-kprobes", "perf"])
def test_stacks_have_their_true_time_and_threads_their_wall_time(jobs, backend):
    recording, truth = jobs[backend].file("dwprof.data"), waits.truth_in(jobs[backend].stdout)
    waits.assert_places(recording, truth)
    waits.assert_lives(recording, truth)
    assert info(recording)["lost"] == 0


def test_cpu_time_comes_from_the_clock_even_where_cycles_can_be_counted(jobs):
    assert info(jobs["bpf"].file("dwprof.data"))["events"][0]["name"] == "cpu-clock"


def test_a_kprobe_sees_threads_resume(jobs):
    assert "finish_task_switch" in jobs["hook"].stdout


@pytest.mark.parametrize("job", ["bpf", "no-kprobes"])
def test_wakers_follow_their_waits(jobs, job):
    waits.assert_wakers(jobs[job].file("dwprof.data"))


def test_sampled_short_waits_keep_their_totals(jobs):
    job = jobs["rally"]
    waits.assert_rally(job.file("dwprof.data"), waits.truth_in(job.stdout), 2**20)
    times = [each.time for each in waits.waits_of(job.file("dwprof.data"))]
    assert 4 * ROUNDS / (times[-1] - times[0]) > MAX_HZ, "a round has four waits"
    assert sum(time > times[-1] - SETTLED_S for time in times) <= MAX_HZ * SETTLED_S


def test_threads_that_sleep_throughout_are_counted(jobs):
    waits.assert_parked(jobs["park"].file("dwprof.data"), 3, 0.2)


@pytest.mark.parametrize("way", ["bpf", "perf", "park"])
def test_waits_have_their_locks(jobs, way):
    job = jobs[f"locks-{way}"]
    truth = locks.truth_in(job.stdout)
    if way == "park":
        del truth["twin"]
    locks.assert_locks(job.file("dwprof.data"),
                       locks.woken_by_second(truth) if way == "bpf" else truth)
