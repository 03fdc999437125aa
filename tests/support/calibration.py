"""Judges what tests/sampler/calibration_tool.c prints."""


def assert_true(output):
    rows = {path: (found, true) for path, found, true in map(str.split, output.splitlines())}
    assert {path for path, (found, true) in rows.items() if found != true} == {
        "dwprof_calibrated.user_registers", "dwprof_calibrated.has_cgroups"}, output
    assert "vm_area_struct.vm_mm" in rows, "the programs could do without the mappings"
    assert ("task_struct.thread.fsbase" in rows) == ("task_struct.thread.tls_array" in rows)
