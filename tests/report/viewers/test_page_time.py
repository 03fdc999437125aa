"""The page's ranges, threads, tracks and heat map, on made-up profiles."""
import pathlib

import pytest

from tests.report import known
from tests.report.viewers.page import ENTER, TAB, TRACK_HEIGHT

pytestmark = pytest.mark.viewer

# In pixels: what the labels take at the left of the tracks and of the heat map.
TRACK_GUTTER, HEAT_GUTTER = 220, 52


@pytest.fixture
def page(blank):
    return blank.open("report", "-i", known.write())


def sample(tid, ms, length_ms, event, function, more=""):
    return (f"app 10/{tid} {100 + ms / 1000:.6f}: {length_ms * 10**6} {event}: {more}\n"
            f"\t10 {function} (/bin/app)\n\n")


@pytest.fixture
def stalled(blank):
    """For 4 s a thread runs, but from 2.30 to 2.35 s it waits. Another runs in the first second."""
    pathlib.Path("stall.txt").write_text("".join(
        sample(11, ms, 5, "cpu-clock", "help") * (ms <= 1000)
        + sample(10, ms, 5, "cpu-clock", "work") * (not 2300 < ms <= 2350)
        + sample(10, ms, 50, "offcpu-time", "lock") * (ms == 2350) for ms in range(0, 4001, 5)))
    return blank.open("report", "-i", "stall.txt")


def share_at(page, selector, gutter, part):
    width = page.box(selector)["width"]
    return (gutter + part * (width - gutter)) / width


def test_range_by_mouse_and_the_threads_that_are_in_it(page):
    assert page.options("#thread") == ["app (10), 100.00%", "\u2003app (10/10), 76.00%",
                                       "\u2003app (10/11), 24.00%"]
    page.drag("#strip", (0.001, 10), (0.1, 10), (0.298, 10))
    assert set(page.table()) == {"main", "parse", "scan"}
    assert page.options("#thread") == ["app (10), 100.00%", "\u2003app (10/10), 100.00%"]
    page.click("#strip")
    page["#thread option[value='10/11']"].click()
    assert page.table()["worker"] == ["0 ms", "0.00%", "24.0 ms", "100.00%"]


def test_typed_range_stays_as_it_was_typed(page):
    page.go("from=1&to=2").type("#from", "2.5" + TAB + "3" + ENTER)
    assert (page.text("#from"), page.text("#to"), page.view) == ("2.5", "3", "from=2.5&to=3")
    page.type("#to", "1.25" + ENTER).type("#from", "0.05" + ENTER)
    assert page.text("#amount") == "12.0 ms in 12 samples, over 1.20 s"
    page.type("#from", "99" + ENTER)
    assert page.view == "from=0.05&to=1.25"
    assert page["#from"].get_property("validationMessage") == "Give a time from 0 to 9.9 seconds."


def test_stall_is_a_gap_in_the_heat_map_which_a_click_selects(stalled):
    def at(ms):
        return share_at(stalled, "#heat canvas", HEAT_GUTTER, ms % 1000 / 1000), ms // 1000 * 22 + 9

    def warmth(ms):
        red, _, blue, _ = stalled.colour("#heat canvas", *at(ms))
        return red - blue

    stalled.press("h")
    stalled.settle()
    assert [warmth(ms) > 50 for ms in (2295, 2305, 2345, 2355, 1325)] == [1, 0, 0, 1, 1]
    assert stalled.colour("#heat canvas", *at(505)) != stalled.colour("#heat canvas", *at(1505))
    stalled.drag("#heat canvas", at(2325))
    assert stalled.view == "from=2.3&to=2.35&time=heat"
    stalled.drag("#heat canvas", at(1905), at(2095))
    assert stalled.view == "from=1.9&to=2.1&time=heat"


def in_track(page, seconds, track):
    """Of a profile that lasts 4 s."""
    return (share_at(page, "#tracks canvas", TRACK_GUTTER, seconds / 4),
            track * TRACK_HEIGHT + TRACK_HEIGHT // 2)


def test_tracks_show_running_and_waiting_and_a_click_explains_a_wait(stalled):
    def at(seconds, track):
        return in_track(stalled, seconds, track)

    def state(*place):
        red, _, blue, _ = stalled.colour("#tracks canvas", *at(*place))
        return "runs" if red - blue > 30 else "waits" if blue - red > 30 else "nothing"

    stalled.press("t")
    stalled.settle()
    assert [state(2.28, 0), state(2.325, 0), state(0.5, 1), state(2, 1)] == [
        "runs", "waits", "runs", "nothing"]
    stalled.drag("#tracks canvas", (0.01, at(0, 1)[1]))
    assert set(stalled.table()) == {"help"}
    stalled.drag("#tracks canvas", at(2.325, 0))
    assert stalled.table() == {"lock": ["50.0 ms", "100.00%"] * 2}
    assert (stalled.text("#from"), stalled.text("#to")) == ("2.3", "2.35")
    assert state(0.1, 0) == state(3.9, 0) == "waits", "the range fills the width"
    stalled.drag("#tracks canvas", at(1, 0), at(3, 0))
    assert stalled.table()["lock"][0] in ("24.9 ms", "25.0 ms", "25.1 ms")


def test_wait_counts_for_its_part_within_the_range(stalled):
    red, _, blue, _ = stalled.go("event=offcpu-time").box_colour(0.5, 2)
    assert blue > red
    table = stalled.go("event=wall-time&from=2.311&to=2.401").table()
    assert (table["lock"][0], table["work"][0]) == ("39.0 ms", "50.0 ms")


def test_timed_call_lasts_from_its_start_and_a_click_selects_it(blank):
    pathlib.Path("calls.txt").write_text("".join(
        sample(10, end_ms, length_ms, "duration:/bin/app:serve", function)
        for end_ms, length_ms, function in [(100, 100, "first"), (3000, 1000, "slow"),
                                            (4000, 100, "last")]))
    page = blank.open("report", "-i", "calls.txt", view="time=threads").settle()
    assert page.text("#amount") == "1.20 s in 3 samples, over 4.00 s"
    red, _, blue, _ = page.colour("#tracks canvas", *in_track(page, 2.5, 0))
    assert red - blue > 30
    page.drag("#tracks canvas", in_track(page, 2.5, 0))
    assert page.view == "threads=10/10&from=2&to=3&time=threads"
    assert page.go("from=2.25&to=2.5").table() == {"slow": ["250.0 ms", "100.00%"] * 2}


def test_locks_are_listed_with_their_shares_and_one_can_be_chosen(blank):
    ledger, audit = "lock=0x1000 <ledger>", "lock=0x2000 <audit>"
    pathlib.Path("locks.txt").write_text("".join([
        sample(10, 1000, 1000, "offcpu-time", "nap", "state=sleep"),
        sample(10, 1100, 100, "cpu-clock", "work"),
        sample(11, 1500, 500, "offcpu-time", "check", f"state=sleep {audit}"),
        sample(10, 3000, 1500, "offcpu-time", "pay", f"state=sleep {ledger}"),
        sample(11, 4000, 1000, "offcpu-time", "refund", f"state=sleep {ledger}")]))
    page = blank.open("report", "-i", "locks.txt", view="event=offcpu-time&time=threads")
    assert page.options("#lock") == ["ledger, 62.50%", "audit, 12.50%"]
    page["#lock option:nth-child(2)"].click()
    assert {name: row[:2] for name, row in page.table().items()} == {
        "pay": ["1.50 s", "60.00%"], "refund": ["1.00 s", "40.00%"]}
    assert page.options("#thread")[1] == "\u2003app (10/10), 60.00%"
    for seconds, is_drawn in (0.5, False), (2, True):
        red, _, blue, _ = page.colour("#tracks canvas", *in_track(page, seconds, 0))
        assert (blue - red > 30) == (page.colour("#strip", seconds / 4, 30)[3] > 0) == is_drawn
    assert page.go("event=offcpu-time&threads=10/11&to=3.5").options("#lock") == [
        "audit, 50.00%", "ledger, 50.00%"]
    assert set(page.go("event=cpu-clock&lock=1").table()) == {"work"}
    assert not page["#lock"].is_displayed()
