"""A mapping wakes the reader at once, except in a storm of them."""
import pytest

from tests.support import BUILD, run

pytestmark = pytest.mark.privileged


def test_timer_wakes_the_reader_in_a_storm_and_mappings_do_before_and_after():
    done = run(BUILD / "tests/sampler/mapping_alert_tool", "1:1", "1:500", "1:300", "1:1", "2:1")
    assert done.stdout.split() == ["alert", "alert", "timer", "timer", "alert"]
