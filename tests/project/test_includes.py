"""Folders and files depend on each other one way only, as docs/architecture.md lays out."""
import graphlib
import re

import pytest

from tests.support import ROOT

ENGINE = {"core", "modules", "unwind", "symbols", "formats", "bpf", "sampler", "runtimes"}
MAY_INCLUDE = {
    "core": set(),
    "modules": {"core"},
    "unwind": {"core", "modules"},
    "symbols": {"core", "modules"},
    "formats": {"core"},
    "bpf": set(),
    "preload": {"bpf"},
    "sampler": {"core", "modules", "symbols", "formats", "bpf", "preload"},
    "runtimes": {"core", "modules", "unwind", "bpf"},
    "pipeline": ENGINE,
    "report": {"core"},
    "annotate": {"core", "modules", "symbols", "report"},
    "lib": ENGINE | {"pipeline"},
    "cli": ENGINE | {"pipeline", "report", "annotate", "lib"},
}


def includes_in(text):
    return re.findall(r'^\s*#\s*include\s*"([^"]+)"', text, re.M)


def forbidden_includes(folder, text):
    """An include names its file from the top of the project, so its first part is the folder."""
    allowed = MAY_INCLUDE[folder] | {folder}
    if folder == "bpf":  # its headers are installed, so they name each other as neighbours
        allowed |= {header.name for header in (ROOT / folder).glob("*.h")}
    return [path for path in includes_in(text)
            if path.split("/")[0] not in allowed or ".." in path]


@pytest.mark.parametrize("folder", [name for name in MAY_INCLUDE if (ROOT / name).is_dir()])
def test_folder_includes_only_what_it_may(folder):
    assert not [f"{source.relative_to(ROOT)} includes {path}"
                for source in (ROOT / folder).rglob("*.[ch]")
                for path in forbidden_includes(folder, source.read_text())]


def test_include_against_the_table_is_found():
    text = '#include "core/map.h"\n#include "unwind/rule.h"\n#include "core/../cli/cli.h"\n'
    assert forbidden_includes("report", text) == ["unwind/rule.h", "core/../cli/cli.h"]


def find_circle(sources):
    """`sources` has each file's text by its path. A .c file and its .h are one unit."""
    graph = graphlib.TopologicalSorter()
    for path, text in sources.items():
        unit = path[:-2]
        for header in includes_in(text):
            other = (header if "/" in header else f"{path.rpartition('/')[0]}/{header}")[:-2]
            if other != unit:
                graph.add(other, unit)
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def test_no_includes_go_in_a_circle():
    circle = find_circle({str(source.relative_to(ROOT)): source.read_text()
                          for folder in MAY_INCLUDE for source in (ROOT / folder).rglob("*.[ch]")})
    assert not circle, " includes ".join(circle)


def test_circle_is_found():
    sources = {"core/a.c": '#include "core/a.h"\n#include "core/b.h"', "core/b.h": '#include "c.h"'}
    assert not find_circle(sources)
    sources["core/c.c"] = '#include "core/a.h"'
    assert set(find_circle(sources)) == {"core/a", "core/b", "core/c"}
