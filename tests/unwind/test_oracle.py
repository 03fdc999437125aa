"""A short run of the oracle, which checks the stack at every instruction: see docs/unwinding.md."""
import json

import pytest

from tests.support import BUILD, NO_CFI, ROOT, compile_c, need_programs, run

ORACLE = BUILD / "bench" / "oracle"


@pytest.mark.parametrize("name", ["shapes-gcc-hardened", "shapes-clang-O0-fp", "shapes-musl",
                                  "objects-gcc-O2", "assembly", "contexts", "libffi",
                                  "split-stack", "retpolines-thunk", "x86-conventions-gcc",
                                  "x86-shapes-clang-O2"])
def test_stacks_are_true_at_every_instruction(name):
    need_programs("clang", "g++", "musl-gcc", "ld.gold")
    table = run(ROOT / "bench/oracle/run", "--faults", "--exact", name, status=None)
    assert table.returncode == 0, table.stdout + table.stderr
    [steps] = [int(line.split()[1]) for line in table.stdout.splitlines() if line.startswith(name)]
    assert steps > 5000


@pytest.mark.parametrize("seed, source, flags", [
    (1, "shapes.c", ["-lm"]), (2, "shapes.c", ["-lm", "-O0", *NO_CFI]), (3, "foreign.c", ["-lffi"]),
], ids=["shapes", "shapes-without-cfi", "libffi"])
def test_snapshot_cut_at_any_length_is_true_and_says_that_it_is_truncated(seed, source, flags):
    program = compile_c(ROOT / "bench/oracle/subjects" / source, f"-I{ROOT}", "-D_GNU_SOURCE",
                        "-Wl,-z,now", *flags)
    done = run(ORACLE, "-v", "-c", seed, program)
    for outcome in json.loads(done.stdout).values():
        assert outcome["cuts"]["wrong"] == 0, done.stderr
        assert outcome["cuts"]["truncated"] > 10000


def test_the_oracle_notices_a_skipped_frame(tmp_path):
    source = tmp_path / "liar.c"
    source.write_text(r"""
        __asm__(".text; outer: call liar; ret; leaf: nop; nop; ret;"
                "liar: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 24; call leaf;"
                "pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc");
        void outer(void);
        int main(void) { outer(); }
    """)
    counts = json.loads(run(ORACLE, compile_c(source)).stdout)
    assert counts["with_cfi"]["ordinary"]["wrong"] == 4
    assert counts["cfi_hidden"]["ordinary"]["wrong"] == 0


def test_stub_under_the_cfi_of_a_root_has_its_callers(tmp_path):
    """As glibc's __wrap_main on arm64, when main never returns."""
    source = tmp_path / "stub.c"
    source.write_text(r"""
        #include <stdlib.h>
        __asm__(".text; .cfi_startproc; .cfi_undefined rip; hlt;"
                "stub: nop; jmp finish; .cfi_endproc");
        void stub(void);
        void finish(void) { exit(0); }
        int main(void) { stub(); return 1; }
    """)
    done = run(ORACLE, "-v", compile_c(source, "-Wl,-z,now"))
    for outcome in json.loads(done.stdout).values():
        assert outcome["ordinary"]["wrong"] == outcome["ordinary"]["short"] == 0, done.stderr
