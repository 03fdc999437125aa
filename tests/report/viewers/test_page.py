"""The HTML report, in Chromium. Every test also demands no console message and no request."""
import json
import pathlib

import pytest

from tests.report import known
from tests.support import dwprof

pytestmark = pytest.mark.viewer

ROW_HEIGHT = 19
ENTER, ESCAPE, RIGHT, DOWN = "\ue007", "\ue00c", "\ue014", "\ue015"


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, *words):
        dwprof(*words, "-o", "page.html")
        self.browser.get(pathlib.Path("page.html").resolve().as_uri())
        return self

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def mouse(self, selector, kind, share, y):
        """At a share of an element's width."""
        box = self[selector].rect
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": kind, "x": box["x"] + share * box["width"], "y": box["y"] + y,
            "button": "left", "clickCount": 1})

    def click_box(self, share, row):
        for kind in "mousePressed", "mouseReleased":
            self.mouse("#flame canvas", kind, share, (row + 0.5) * ROW_HEIGHT)
        return self["#details"].text

    def press(self, keys):
        self["#flame"].send_keys(keys)
        return self["#details"].text

    def colour(self, share, row):
        """Reads a copy, since Chromium warns of a canvas that is read often."""
        return self.browser.execute_script(
            "const [canvas, share, y] = arguments, pen = new OffscreenCanvas(1, 1).getContext('2d')"
            "; pen.drawImage(canvas, -Math.round(share * canvas.width), -y);"
            "return [...pen.getImageData(0, 0, 1, 1).data]",
            self["#flame canvas"], share, row * ROW_HEIGHT + 2)

    def table(self):
        self["#show-table"].click()
        rows = self.browser.execute_script(
            "return [...document.querySelectorAll('tbody tr')]"
            ".map(row => [...row.cells].map(cell => cell.textContent))")
        return {row[-2]: row[:-2] for row in rows}


@pytest.fixture
def blank(browser):
    browser.get("about:blank")
    browser.get_log("browser"), browser.get_log("performance")
    yield Page(browser)
    assert browser.get_log("browser") == []
    messages = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    assert {message["params"]["request"]["url"] for message in messages
            if message["method"] == "Network.requestWillBeSent"} <= {browser.current_url, "data:,"}


@pytest.fixture
def page(blank):
    return blank.open("report", "-i", known.write())


def test_table_has_the_totals_and_awkward_names_as_text(page):
    assert {name: (float(row[1][:-1]), float(row[3][:-1]))
            for name, row in page.table().items()} == known.TOTALS


def test_click_zooms_and_reset_undoes_it(page):
    assert page.click_box(0.9, 2).startswith("24.0 ms, 24.00% worker")
    assert page.click_box(0.1, 4).startswith("24.0 ms, 24.00% sys_write")
    page["#reset"].click()
    assert page.click_box(0.1, 2).startswith("76.0 ms, 76.00% main")


def test_keys_move_and_zoom(page):
    assert page.press(DOWN * 3).startswith("40.0 ms, 40.00% parse")
    assert page.press(RIGHT + ENTER).startswith("30.0 ms, 30.00% print")
    assert page.press(RIGHT).startswith("30.0 ms, 30.00% print"), "nothing is beside it now"
    assert page.press(ESCAPE).startswith("100.0 ms, 100.00% all")
    page.press("/")
    assert page.browser.switch_to.active_element == page["#search"]


@pytest.mark.parametrize("query, share", [("parse", 40), ("^(write|scan)$", 84), ("alert(1", 1)])
def test_search_counts_each_matched_stack_once(page, query, share):
    page["#search"].send_keys(query)
    assert page["#matched"].text == f"{share}.00% matched"


def test_kinds_and_matches_have_their_own_colours(page):
    user, kernel = page.colour(0.9, 3), page.colour(0.9, 4)
    assert user[1] - user[2] > 30 > abs(kernel[1] - kernel[2])
    page["#search"].send_keys("^write")
    assert page.colour(0.9, 3) != user
    assert page.colour(0.9, 4) == kernel


def test_inverted_view_starts_at_the_innermost_functions(page):
    page["#show-inverted"].click()
    assert page.click_box(0.7, 1).startswith("24.0 ms, 24.00% sys_write")
    assert page.click_box(0.5, 3).startswith("24.0 ms, 24.00% worker")


def test_time_range_by_mouse_and_by_keys(page):
    for kind, share in ("mousePressed", 0.001), ("mouseMoved", 0.3), ("mouseReleased", 0.3):
        page.mouse("#strip", kind, share, 10)
    assert set(page.table()) == {"main", "parse", "scan"}
    assert page["#amount"].text == "30.0 ms in 30 samples"
    for field, seconds in ("#to", "6.35"), ("#from", "3.95"):
        page[field].send_keys("\ue009a\ue000", seconds, ENTER)
    assert set(page.table()) == {"worker", "write", "sys_write"}


def test_choice_of_thread(page):
    page["#thread option[value='10/11']"].click()
    assert page.table()["worker"] == ["0.000 ms", "0.00%", "24.0 ms", "100.00%"]


def test_waits_are_an_event_of_their_own_and_spread_over_time(blank):
    with open(known.write(), "a") as text:
        text.write("app 10/12 110.000000: 10000000000 offcpu-time:\n\t10 sleep (/bin/app)\n")
    page = blank.open("report", "-i", "known.txt")
    page["#event option[value='1']"].click()
    red, _, blue, _ = page.colour(0.5, 2)
    assert blue > red
    page["#to"].send_keys("\ue009a\ue000", "2.5", ENTER)
    assert page.table()["sleep"][0] == "2.50 s"


def test_dark_theme(page):
    light = page.colour(0.5, 2)
    page["#theme"].click()
    assert sum(page.colour(0.5, 2)) < sum(light) - 200


def test_diff_is_red_where_it_grew_and_blue_where_it_shrank(blank):
    old = known.write("old.txt", [(10, ["main", "grew"], 10), (10, ["main", "shrank"], 60)])
    new = known.write("new.txt", [(10, ["main", "grew"], 30), (10, ["main", "shrank"], 30)])
    page = blank.open("diff", old, new)
    grew, shrank = page.colour(0.3, 2), page.colour(0.8, 2)
    assert grew[0] > grew[2] and shrank[0] < shrank[2]
    assert page.table()["shrank"][:2] == ["-30.0 ms", "30.0 ms"]


def test_stack_of_8192_frames_scrolls(blank):
    stack = [f"f{level}" for level in range(8192)]
    page = blank.open("report", "-i", known.write(stacks=[(10, stack, 2)]))
    page.browser.execute_script("arguments[0].scrollTop = 19 * 8002", page["#flame"])
    assert "f8000" in page.click_box(0.5, 0)


def test_profile_without_samples(blank):
    assert blank.open("report", "-i", known.write(), "--focus", "nothing").table() == {}
