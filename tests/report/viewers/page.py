"""Works the HTML report as a user would, in either browser."""
import json
import pathlib
import time

from tests.support import browsers, dwprof, wait_until
from tests.support.processes import TIME_LIMIT_S

ROW_HEIGHT, TRACK_HEIGHT = 20, 22
BACKSPACE, TAB, ENTER, SHIFT, CONTROL = "\ue003", "\ue004", "\ue007", "\ue008", "\ue009"
ESCAPE, LEFT, UP, RIGHT, DOWN = "\ue00c", "\ue012", "\ue013", "\ue014", "\ue015"

# It also waits for a frame, in which a change of size takes effect.
SETTLE = """
const done = arguments[0];
if (!window.errors) {
  window.errors = [];
  addEventListener("error", (event) => errors.push(event.message));
  addEventListener("securitypolicyviolation", (event) => errors.push(event.blockedURI));
}
const check = () => document.body.getAttribute("aria-busy") === "false"
  ? requestAnimationFrame(done)
  : /cannot/.test(document.getElementById("status").textContent) ? done() : setTimeout(check, 20);
requestAnimationFrame(check);
"""


class Page:
    def __init__(self, browser):
        self.browser = browser
        browser.set_script_timeout(TIME_LIMIT_S)

    def open(self, *words, view=""):
        """Makes a page with dwprof, and opens it at a view."""
        path = pathlib.Path(f"page{time.monotonic_ns()}.html").resolve()
        dwprof(*words, "-o", path)
        return self.visit(f"{path.as_uri()}#{view}")

    def visit(self, url):
        """Firefox's driver may return while the page before is still there."""
        self.browser.get(url)
        wait_until(lambda: self.run("return document.readyState === 'complete' && location.href")
                   in (url, url.rstrip("#")), "the page has loaded")
        return self.settle()

    def go(self, view):
        """As if the end of the URL were typed anew."""
        self.run("location.hash = arguments[0]", view)
        return self.settle()

    def settle(self):
        self.browser.execute_async_script(SETTLE)
        return self

    def complaints(self):
        errors = self.run("return (window.errors || []).splice(0)")
        if browsers.CHOSEN != "chromium":
            return errors
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
        return errors + self.browser.get_log("browser") + [
            url for url in urls if not url.startswith(("data:,", "blob:"))
            and not (url.startswith("file:") and url.endswith(".html"))]

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.run("const element = document.querySelector(arguments[0]);"
                        "return element.value || element.textContent", selector)

    def options(self, selector):
        """All but the first, which selects nothing."""
        return self.run("return [...document.querySelector(arguments[0]).options]"
                        ".map(option => option.text)", selector)[1:]

    def at_each_width(self):
        """Shows the page in a frame, since a window cannot be as narrow as a phone."""
        outer, url = pathlib.Path("outer.html").resolve(), self.browser.current_url
        outer.write_text("<link rel=icon href=data:,>"
                         f"<iframe src='{url}' height=700 frameborder=0></iframe>")
        self.browser.get(outer.as_uri())
        for width in 390, 768, 1200:
            self.browser.switch_to.default_content()
            self.run("document.querySelector('iframe').width = arguments[0]", width)
            self.browser.switch_to.frame(0)
            self.settle()
            yield width
        self.browser.switch_to.default_content()

    def box(self, selector):
        return self.run("return document.querySelector(arguments[0]).getBoundingClientRect()"
                        ".toJSON()", selector)

    @property
    def view(self):
        return self.run("return location.hash.slice(1)")

    @property
    def details(self):
        """The name of what is chosen, and its figures."""
        return self.run("return [...document.querySelectorAll('#details > :not(.place)')]"
                        ".map(part => part.textContent).join(': ')")

    def act(self, device, actions):
        self.browser.execute("actions", {"actions": [
            {"type": device, "id": device, "actions": actions}]})
        return self.details

    def drag(self, selector, *points):
        """Each point is a share of the element's width, and pixels from its top."""
        box = self.box(selector)
        moves = [{"type": "pointerMove", "duration": 0, "x": round(box["x"] + share * box["width"]),
                  "y": round(box["y"] + y)} for share, y in points]
        return self.act("pointer", [moves[0], {"type": "pointerDown", "button": 0}, *moves[1:],
                                    {"type": "pointerUp", "button": 0}])

    def click(self, selector):
        return self.drag(selector, (0.5, self.box(selector)["height"] / 2))

    def click_box(self, share, row):
        return self.drag("#flame canvas", (share, (row + 0.5) * ROW_HEIGHT))

    def press(self, keys, holding=""):
        """They go to whatever has the focus."""
        def each(kind, values):
            return [{"type": kind, "value": value} for value in values]

        strokes = [stroke for key in keys for stroke in each("keyDown", key) + each("keyUp", key)]
        return self.act("key", each("keyDown", holding) + strokes + each("keyUp", holding))

    def type(self, selector, text):
        self.run("arguments[0].focus(); arguments[0].select()", self[selector])
        self.press(text)
        return self.settle()

    def colour(self, selector, share, y):
        """Reads a copy, since Chromium warns of a canvas that is read often."""
        return self.run(
            "const [selector, share, y] = arguments, canvas = document.querySelector(selector);"
            "const pen = new OffscreenCanvas(1, 1).getContext('2d');"
            "pen.drawImage(canvas, -Math.round(share * canvas.width), -y);"
            "return [...pen.getImageData(0, 0, 1, 1).data]", selector, share, y)

    def box_colour(self, share, row):
        return self.colour("#flame canvas", share, row * ROW_HEIGHT + 3)

    def rows(self, selector):
        """The text of each cell, and of a name without its tag."""
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map(row => [...row.cells].map("
            "cell => (cell.querySelector('.name i + *, code') || cell).textContent))", selector)

    def listing(self):
        """Scrolls through the table of functions, and gives all of its rows."""
        self.run("document.getElementById('show-table').click();"
                 "const table = document.getElementById('table');"
                 "for (let height; height !== table.scrollHeight;) {"
                 "  table.scrollTop = height = table.scrollHeight;"
                 "  table.dispatchEvent(new Event('scroll'));"
                 "} table.scrollTop = 0")
        return self.rows("#table tbody tr")

    def table(self):
        """By name: its own cost and share, and its total and share."""
        return {row[4]: row[:4] for row in self.listing()}

    def pasted(self):
        self.run("document.body.append(document.createElement('textarea'));"
                 "document.body.lastChild.focus()")
        self.press("v", holding=CONTROL)
        return self.run("const area = document.body.lastChild; area.remove(); return area.value")
