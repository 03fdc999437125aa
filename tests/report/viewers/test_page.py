"""The page's graphs, search, table, keys and URL, on made-up profiles."""
import pathlib

import pytest

from tests.report import known
from tests.report.viewers.page import BACKSPACE, DOWN, ENTER, ESCAPE, RIGHT, ROW_HEIGHT, SHIFT
from tests.support import wait_until

pytestmark = pytest.mark.viewer

LONG_NAME = "space::Table<" + "std::pair<int, long>, " * 200 + "int>::find_or_insert"


@pytest.fixture
def page(blank):
    return blank.open("report", "-i", known.write())


def test_table_has_the_totals_and_awkward_names_as_text(page):
    assert {name: (float(row[1][:-1]), float(row[3][:-1]))
            for name, row in page.table().items()} == known.TOTALS
    page.type("#search", "onerror" + ENTER + ESCAPE + ENTER)
    assert page.text("#function h2") == known.AWKWARD[0]
    assert page.run("return document.images.length") == 0


def test_table_sorts_both_ways(page):
    def column(index):
        return [row[index] for row in page.rows("#table tbody tr")]

    page.press("3")
    assert column(0)[0] == "30.0 ms"
    page.click("#table th:nth-child(3) button")
    falling = [float(cell[:-1]) for cell in column(3)]
    assert falling == sorted((total for _, total in known.TOTALS.values()), reverse=True)
    page.click("#table th:nth-child(3) button")
    assert [float(cell[:-1]) for cell in column(3)] == falling[::-1]
    page.click("#table th.name button")
    assert column(4) == sorted(known.TOTALS)
    page.click("#table th.name button")
    assert column(4) == sorted(known.TOTALS, reverse=True)


def test_click_zooms_and_reset_undoes_it(page):
    assert page.click_box(0.9, 2) == "worker: 24.0 ms, 24.00%"
    assert page.click_box(0.1, 4) == "sys_write: 24.0 ms, 24.00%"
    page.click("#reset")
    assert page.click_box(0.1, 2) == "main: 76.0 ms, 76.00%"
    page.click("#show-inverted")
    assert page.click_box(0.7, 1) == "sys_write: 24.0 ms, 24.00%"
    assert page.click_box(0.5, 3) == "worker: 24.0 ms, 24.00%"


def test_keys_work_wherever_the_focus_is(page):
    assert page.press(DOWN * 3) == "parse: 40.0 ms, 40.00%"
    assert page.press(RIGHT + ENTER) == "print: 30.0 ms, 30.00%"
    assert page.press(RIGHT) == "print: 30.0 ms, 30.00%", "nothing is beside it now"
    assert page.press(BACKSPACE) == "main: 76.0 ms, 76.00%"
    for selector in "#title", "#theme", "#show-flame":
        page.click(selector)
        assert page.press(ESCAPE + DOWN * 3 + ENTER + RIGHT) == "parse: 40.0 ms, 40.00%", selector
    page.run("document.getElementById('thread').focus()")
    assert page.press(ESCAPE + "3") == "all: 100.0 ms, 100.00%"
    page.run("document.getElementById('theme').focus()")
    assert page.press(DOWN * 2) == "scan: 30.0 ms, 30.00%"
    page.press("/2")
    assert page.view == "tab=table&search=2", "in a field, a key is text"
    page.press(ESCAPE + ESCAPE + "?")
    assert page.view == "tab=table" and page["#help"].is_displayed()


def test_copies_a_name_a_stack_and_a_link(page):
    page.click_box(0.9, 4)
    page.press("c")
    assert page.pasted() == "sys_write"
    page.click("#copy-stack")
    assert page.pasted() == "sys_write\nwrite\nworker\napp\n"
    page.click("#copy-link")
    assert page.pasted() == page.browser.current_url


def test_search_is_text_unless_an_expression_is_asked_for(blank):
    page = blank.open("report", "-i", known.write(stacks=[
        (10, ["main", "V::operator()", "V::operator()"], 5), (10, ["main", "V::operator+"], 30),
        (10, ["[truncated]", "deep"], 2), (10, ["main", "rest"], 63)]))
    for query, share in ("V::operator()", 5), ("[truncated]", 2), ("v::OPERATOR", 0), ("app", 0):
        assert page.type("#search", query).text("#matched") == f"{share}.00% matched"
    page.click("#regex")
    for query, share in ("V::operator()", 35), ("^(deep|v::.*\\W)$", 37):
        assert page.type("#search", query).text("#matched") == f"{share}.00% matched"
    assert page.type("#search", "(a").text("#matched") == ""
    assert page["#problem"].text.startswith("Not a regular expression: ")


def test_expression_that_never_ends_leaves_the_page_working(blank):
    name = "a_long_name_with_many_parts_" * 8 + "::insert"
    page = blank.open("report", "-i", known.write(stacks=[(10, ["main", name], 3)]))
    page.run("location.hash = new URLSearchParams(arguments[0])",
             {"regex": 1, "search": r"^(\w+_?)+::find"})
    wait_until(lambda: page.text("#matched") == "Searching…" or page.text("#problem"), "it begins")
    assert page.press(DOWN * 2) == "main: 3.0 ms, 100.00%"
    assert page.settle().text("#problem").startswith(("Stopped after", "The expression could not"))
    assert page.type("#search", "::ins.*").text("#matched") == "100.00% matched"


def test_next_match_goes_from_the_widest_box_to_the_narrowest(page):
    page.type("#search", "write")
    assert page.press(ENTER) == "write: 30.0 ms, 30.00%"
    assert page.press(ENTER) == "write: 24.0 ms, 24.00%"
    assert page.text("#position") == "2 of 2"
    assert page.press(ENTER, holding=SHIFT) == "write: 30.0 ms, 30.00%"
    assert page.press(ESCAPE + "n") == "write: 24.0 ms, 24.00%"
    assert page.press("2n") == "write: 30.0 ms, 30.00%"
    assert page.press("n") == "sys_write: 24.0 ms, 24.00%"


def test_kinds_matches_and_themes_have_their_own_colours(page):
    user, kernel = page.box_colour(0.9, 3), page.box_colour(0.9, 4)
    assert user[1] - user[2] > 30 > abs(kernel[1] - kernel[2])
    page.type("#search", "sys_")
    red, green, blue, _ = page.box_colour(0.9, 4)
    assert blue > red > green and page.box_colour(0.9, 3)[3] < 200
    page.click("#reset")
    page.click("#theme")
    assert sum(page.box_colour(0.9, 3)) < sum(user) - 200


def test_view_survives_reload_back_forward_and_a_link(page):
    def seen():
        return page.settle().run(
            "return [...document.querySelectorAll('input, select, #matched, #amount, #details')]"
            ".map(element => element.value ?? element.textContent).concat([...document"
            ".querySelectorAll('[aria-pressed=true]')].map(element => element.textContent))")

    views = [seen()]
    for step in (lambda: page["#thread option[value='10/10']"].click(),
                 lambda: page.type("#to", "3.95" + ENTER), lambda: page.type("#search", "scan"),
                 lambda: page.click("#show-inverted"), lambda: page.click_box(0.9, 1)):
        step()
        views.append(seen())
    assert page.details == "parse: 10.0 ms, 25.00%" and page.text("#matched") == "75.00% matched"
    assert len(set(map(tuple, views))) == len(views)
    link = page.browser.current_url
    page.browser.refresh()
    assert seen() == views[-1]
    for view in views[-2::-1]:
        page.browser.back()
        wait_until(lambda: seen() == view, f"Back has led to {view}")
    page.browser.forward()
    wait_until(lambda: seen() == views[1], "Forward has led to the thread")
    pathlib.Path("other.html").write_text("<link rel=icon href=data:,>")
    page.browser.get(pathlib.Path("other.html").resolve().as_uri())
    page.browser.back()
    assert seen() == views[1], "after a visit to another page"
    pathlib.Path("sent.html").write_bytes(next(pathlib.Path().glob("page*.html")).read_bytes())
    page.visit(f"{pathlib.Path('sent.html').resolve().as_uri()}#{link.partition('#')[2]}")
    assert seen() == views[-1]


def test_nonsense_in_the_url_is_ignored(page):
    page.go("tab=x&event=x&threads=1,__proto__&from=x&to=-1&zoom=1e9.-1.x&function=0.5&hide=thread"
            "&sort=x&time=x&%zz")
    assert page.text("#amount").startswith("100.0 ms in 100 samples")
    assert page.details == "all: 100.0 ms, 100.00%"


def test_callers_and_callees_count_a_recursive_stack_once(page):
    page.press(DOWN * 3 + "4")
    assert page.text("#function h2") == "parse"
    assert page.rows(".callers tbody tr") == [["100.00%", "40.0 ms", "main"],
                                              ["75.00%", "30.0 ms", "parse"]]
    assert sorted(page.rows(".callees tbody tr")) == [["75.00%", "30.0 ms", "parse"],
                                                      ["75.00%", "30.0 ms", "scan"]]
    page.click(".callers .link")
    assert page.text("#function h2") == "main"
    page.type("#search", "write" + ENTER)
    assert page.rows(".callers tbody tr") == [["55.56%", "30.0 ms", "print"],
                                              ["44.44%", "24.0 ms", "worker"]]
    assert page.click("#locate") == "write: 30.0 ms, 30.00%"


def test_diff_has_both_totals_and_is_red_where_it_grew(blank):
    old = known.write("old.txt", [(10, ["main", "grew"], 10), (10, ["main", "shrank"], 60),
                                  (10, ["main", "went"], 10)])
    new = known.write("new.txt", [(10, ["main", "grew"], 30), (10, ["main", "shrank"], 30)])
    page = blank.open("diff", old, new)
    assert page.text("#amount") == ("Old: 80.0 ms in 80 samples → new: 60.0 ms in 60 samples "
                                    "-20.0 ms (-25.00%)")
    assert page.text("#notes summary").startswith("The old recording lasts 7.900 s and the new 5.9")
    grew, shrank = page.box_colour(0.3, 2), page.box_colour(0.8, 2)
    assert grew[0] > grew[2] and shrank[0] < shrank[2]
    assert page.click_box(0.3, 2) == "grew: 10.0 ms, 12.50% → 30.0 ms, 50.00% (+20.0 ms)"
    assert [row[:3] + row[6:] for row in page.listing()[:3]] == [
        ["60.0 ms", "30.0 ms", "-30.0 ms", "shrank"], ["10.0 ms", "30.0 ms", "+20.0 ms", "grew"],
        ["10.0 ms", "0 ms", "-10.0 ms", "went"]]
    page.go("event=old")
    assert page.click_box(0.95, 2) == "went: 10.0 ms, 12.50% → 0 ms, 0.00% (-10.0 ms)"
    page.press(BACKSPACE + "4")
    assert page.rows(".callees tbody tr")[0] == ["60.0 ms", "30.0 ms", "-30.0 ms", "shrank"]


def test_zoom_in_a_stack_of_8192_frames_keeps_its_frame_in_sight(blank):
    def is_in_sight(depth):
        top, height = page.run("const {scrollTop, clientHeight} = document.getElementById('flame');"
                               "return [scrollTop, clientHeight]")
        return top <= depth * ROW_HEIGHT <= top + height - ROW_HEIGHT

    stack = [f"f{level}" for level in range(8192)]
    page = blank.open("report", "-i", known.write(stacks=[(10, stack, 2)]))
    page.run("document.getElementById('flame').scrollTop = arguments[0]", 8002 * ROW_HEIGHT)
    assert page.settle().click_box(0.5, 0).startswith("f8000:") and is_in_sight(8002)
    page.browser.refresh()
    assert page.settle().details.startswith("f8000:") and is_in_sight(8002)
    assert page.type("#search", "f4000" + ENTER).details.startswith("f4000:") and is_in_sight(4002)


def test_long_name_can_be_read_at_every_width(blank):
    blank.open("report", "-i", known.write(stacks=[(10, ["main", LONG_NAME], 3)]))
    for _ in blank.at_each_width():
        blank.run("""
            window.drawn = [];
            CanvasRenderingContext2D.prototype.fillText = (text) => drawn.push(text);""")
        assert "space::Table<…>::find_or_insert" in blank.go("tab=flame").run("return drawn")
        assert blank.go("tab=table").box("#table td.name .link")["width"] > 150
        assert blank.text("#table .own") == "find_or_insert"
        assert blank.box("#table .own")["right"] <= blank.box("#table td.name")["right"]
        assert blank.go("tab=function").text("#function h2") == LONG_NAME
        assert blank.run("return [...document.querySelectorAll('html, #function')]"
                         ".every(each => each.scrollWidth <= each.clientWidth)")


def test_names_of_over_a_megabyte_are_compressed(blank):
    stacks = [(10, ["main", f"{'long_' * 400}{number}"], 1) for number in range(600)]
    page = blank.open("report", "-i", known.write(stacks=stacks), view="search=_599&tab=table")
    assert list(page.table()) == [stacks[-1][1][1]]
    assert next(pathlib.Path().glob("page*.html")).stat().st_size < 300_000


def test_boxes_too_narrow_to_draw_do_not_pass_for_their_callers_own_cost(blank):
    pathlib.Path("folded").write_text("".join(f"main;f{number} 1\n" for number in range(2000))
                                      + "main 2000\n")
    page = blank.open("report", "-i", "folded")
    assert page.box_colour(0.25, 3)[3] > 0 == page.box_colour(0.75, 3)[3]


def test_profile_without_samples(blank):
    page = blank.open("report", "-i", known.write(), "--focus", "nothing")
    page.press("24")
    assert page.table() == {} and page.text("#amount") == "0 ms in 0 samples"


@pytest.mark.parametrize("language, names", [
    (0, {"a::b::Map<a::Key>::find": ["a::b::Map<…>::find", "Map<…>::find", "find"],
         "parse.isra.0": ["parse.isra.0"],
         "a::operator/": ["a::operator/", "operator/"],
         "net/http.ListenAndServe": ["net/http.ListenAndServe", "http.ListenAndServe"]}),
    (1, {"java.util.HashMap.<init>": ["java.util.HashMap.<init>", "HashMap.<init>", "<init>"],
         r"Shop\Http\Cart::add": [r"Shop\Http\Cart::add", "Cart::add", "add"],
         "block in A::B#call": ["block in A::B#call", "block in B#call", "block in call"],
         "{closure:/a/b.php:3}": ["{closure:/a/b.php:3}"]})])
def test_short_forms_of_a_name_end_with_its_own_part(page, language, names):
    assert {name: page.run("return shortForms(arguments[0])",
                           {"name": name, "language": language, "kind": "native"})
            for name in names} == names
