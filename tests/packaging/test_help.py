"""The installed manual pages and completions, in the real man, bash and zsh."""
import os
import pathlib
import re

import pytest

from tests.support import COMMANDS, dwprof, make, need_programs, run
from tests.support.terminal import Terminal

SHELLS = {
    "bash": (["bash", "--rcfile", "rc"], """
        XDG_DATA_DIRS={share}:/usr/share
        . /usr/share/bash-completion/bash_completion
        bind 'set show-all-if-ambiguous on'
        unset HISTFILE
        PS1='> '"""),
    "zsh": (["env", "ZDOTDIR=.", "zsh", "--no-globalrcs"], """
        fpath=({share}/zsh/site-functions $fpath)
        autoload compinit && compinit -u -d {share}/zcompdump
        bindkey -e
        PS1='> '"""),
}


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    make("install-help", f"PREFIX={prefix}")
    return prefix / "share"


def manual(share, page):
    need_programs("man")
    done = run("man", "--warnings=w", "-M", share / "man", page,
               env={**os.environ, "LC_ALL": "C.UTF-8", "MANWIDTH": "200"})
    assert done.stderr == ""
    return " ".join(done.stdout.split())


def long_options(command):
    return set(re.findall(r"^  (?:-., |    )(--[\w-]+)", dwprof(command, "--help").stdout, re.M))


@pytest.mark.parametrize("command", COMMANDS)
def test_page_has_every_line_of_the_help(share, command):
    page = manual(share, f"dwprof-{command}")
    text = dwprof(command, "--help", env={**os.environ, "ARGP_HELP_FMT": "no-dup-args-note"}).stdout
    for line in re.sub(r"^(Usage|  or|Examples?):|:$", "", text, flags=re.M).splitlines():
        assert " ".join(line.split()) in page


def test_first_page_names_the_release_and_every_other_page(share):
    page = manual(share, "dwprof")
    assert dwprof("--version").stdout.strip() in page
    assert sorted(re.findall(r"dwprof-(\w+)\(1\)", page)) == sorted(COMMANDS)


@pytest.fixture(params=SHELLS)
def shell(request, share):
    need_programs(request.param)
    if not os.path.exists("/usr/share/bash-completion/bash_completion"):
        pytest.skip("needs bash-completion: `scripts/install-packages test` installs it")
    words, setup = SHELLS[request.param]
    for name in "rc", ".zshrc":
        pathlib.Path(name).write_text(setup.format(share=share))
    terminal = Terminal()
    terminal.open(*words, width=200, height=200)
    terminal.wait(lambda lines: lines == [">"], "there is a prompt")
    yield terminal
    terminal.close()


def press_tab_after(shell, text):
    shell.press("C-u", "C-l")
    shell.wait(lambda lines: lines == [">"], "the screen is clear")
    shell.press("-l", text + "\t")


def test_shell_completes_commands_options_and_their_values(shell):
    pathlib.Path("old run.data").touch()
    pathlib.Path("older").mkdir()
    for typed, whole in [
        ("dwprof ann", "dwprof annotate"),
        ("dwprof help conv", "dwprof help convert"),
        ("dwprof --v", "dwprof --version"),
        ("dwprof record -F 99 -e cycles:u --dur", "dwprof record -F 99 -e cycles:u --duration="),
        ("dwprof record --event=cycles:u --raw", "dwprof record --event=cycles:u --raw-stacks"),
        ("dwprof report -i old\\ ", "dwprof report -i old\\ run.data"),
        ("dwprof report --symfs=ol", "dwprof report --symfs=older/"),
        ("dwprof diff a.data old\\ ", "dwprof diff a.data old\\ run.data"),
        ("dwprof record -q -- sha256su", "dwprof record -q -- sha256sum"),
        ("dwprof record -o x ls --almost", "dwprof record -o x ls --almost-all"),
    ]:
        press_tab_after(shell, typed)
        shell.wait(lambda lines: lines == [f"> {whole}"], f"the line is {whole}")


def test_shell_offers_every_option_of_the_help(shell):
    for command in COMMANDS:
        expected = long_options(command)
        press_tab_after(shell, f"dwprof {command} --")
        shell.wait(lambda lines: expected <= set(re.findall(r"--[\w-]+", " ".join(lines))),
                   f"the screen has {expected}")
