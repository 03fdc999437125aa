"""Every BPF program under other kernels' verifiers, each of which refuses different things."""
import shutil

import pytest

from tests.support import BUILD, Batch

pytestmark = pytest.mark.guest


def test_verifier_takes_every_program_with_little_work(guest, tmp_path):
    """It gives up at a million instructions, and takes minutes to get there."""
    batch, built = Batch(guest, tmp_path), BUILD / guest.arch.name
    shutil.copy(built / "tests/bpf/verifier_tool", batch.root / "bin")
    shutil.copytree(built / "obj/bpf", batch.root / "bpf")
    for name in ["sleepers"] if guest.name.endswith("-5.10") else ["offers", "listed"]:
        (batch.root / "bpf" / f"{name}.bpf.o").unlink()
    batch.add("verifier", "timeout -s KILL 60 verifier_tool /bpf/*.o")
    text = batch.run()["verifier"].file("stdout").read_text()
    lines = [line.split() for line in text.splitlines()]
    writers = {f"{name}_writer" for name in ("take_sample", "take_uprobe", "leave_cpu", "sweep")}
    assert writers <= {line[0] for line in lines}
    assert [line for line in lines if not 0 < int(line[2]) < 100000] == []
