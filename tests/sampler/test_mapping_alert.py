"""A mapping wakes the reader at once, except in a storm of them."""
import pytest

from tests.support import BUILD, run

pytestmark = pytest.mark.privileged


def test_timer_wakes_the_reader_in_a_storm_and_mappings_do_before_and_after():
    done = run(BUILD / "tests/sampler/mapping_alert_tool", "1:1", "1:500", "1:300", "1:1", "2:1")
    assert done.stdout.split() == ["alert", "alert", "timer", "timer", "alert"]


def test_member_of_a_disabled_leader_gets_its_records_and_is_never_scheduled():
    printed = run(BUILD / "tests/sampler/disabled_leader_tool").stdout
    is_in_use, record_bytes, scheduled_ns = map(int, printed.split())
    assert is_in_use and record_bytes and not scheduled_ns
