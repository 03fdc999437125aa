"""The manual's links lead somewhere, and the lists that stand twice agree."""
import re

from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("bench/*.md")]


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text())


def anchors(page):
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)]


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / (path or page.name)
            assert target.exists(), f"{page} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page} links to {path}#{anchor}"


def test_readme_links_to_every_page():
    linked = {ROOT / path for path, _ in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - linked == set()


def test_every_way_for_a_stack_to_end_is_explained():
    reasons = re.findall(r'\[STACK_\w+\] = "(\w+)"', (ROOT / "core/stack.c").read_text())
    assert re.findall(r"^\| `(\w+)`", (ROOT / "docs/stack-ends.md").read_text(), re.M) == reasons


def test_debian_package_asks_for_the_libraries_of_the_build():
    group = re.findall(r"^build (.*)", (ROOT / "scripts/packages.txt").read_text(), re.M)
    control = (ROOT / "packaging/debian/control").read_text()
    asked = re.findall(r"[\w.+-]+", re.search(r"Build-Depends:(.*\n( .*\n)*)", control)[1])
    assert set(" ".join(group).split()) - set(asked) == {"make", "gcc", "libc6-dev"}
