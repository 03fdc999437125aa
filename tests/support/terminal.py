"""A command on a real terminal: a tmux server of the test's own."""
import os
import pathlib
import shlex

import pytest

from .needs import need_programs
from .processes import run, wait_until


class Terminal:
    """When the command ends, the screen says `exited STATUS`, and `modes kept` if they were."""

    def tmux(self, *words):
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        return run("tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *words,
                   env=environment).stdout

    def open(self, *words, width=100, height=24):
        need_programs("tmux")
        script = (f"trap : INT; modes=$(stty -g); {shlex.join(map(str, words))}; status=$?; "
                  '[ "$modes" = "$(stty -g)" ] && echo modes kept; echo exited $status; exec cat')
        self.tmux("new-session", "-d", "-x", width, "-y", height, script)

    def close(self):
        if pathlib.Path("tmux.socket").exists():
            self.tmux("kill-server")

    def lines(self):
        """The lines that are not empty, with each run of blanks made one."""
        return [" ".join(line.split()) for line in self.tmux("capture-pane", "-p").splitlines()
                if line.strip()]

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait(self, condition, what):
        """Waits until a condition holds of the lines, and returns them."""
        __tracebackhide__ = True
        lines = []

        def holds():
            lines[:] = self.lines()
            return condition(lines)

        try:
            wait_until(holds, what)
        except pytest.fail.Exception as failure:
            pytest.fail("\n".join([f"{failure}; the screen is:", *lines]))
        return lines

    def wait_for(self, *texts):
        __tracebackhide__ = True
        return self.wait(lambda lines: all(text in "\n".join(lines) for text in texts),
                         f"the screen has {texts}")
