"""Someone who follows a page of the manual, and types each of its shell blocks as it stands."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.assets import ROOT

# A refusal must fail the block, and each answer must stand on a line of its own.
_STRICT_CURL = 'curl() { command curl -sS --fail-with-body "$@" && echo; }\n'
# Such lines hold for the later blocks too, as they do in one terminal.
_SETTING = re.compile(r"^(?:\. |[A-Z_]+=).*\n", re.MULTILINE)


def blocks(page, language):
    text = (ROOT / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def documents(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


class Reader:
    """Works in the folder that holds the server's data. Only addresses and keys are replaced."""

    def __init__(self, page, server, replacements=None):
        self.folder = server.data_dir.parent
        self.unread = blocks(page, "sh")
        self._replacements = {"http://127.0.0.1:8000": server.url} if server.url else {}
        self._replacements |= replacements or {}
        self._environment = server.environment | {"HOME": str(self.folder), "no_proxy": "*"}
        self._settings = ""
        (self.folder / ".venv").symlink_to(Path(sys.executable).parents[1])

    def run_next(self):
        """The standard output of the page's next block, which must succeed."""
        with self._started() as shell:
            output, errors = shell.communicate()
        assert shell.returncode == 0, output + errors
        return output

    def first_line_of_next(self, before_stopping):
        """For a block that runs until it is stopped."""
        with self._started() as shell:
            try:
                line = shell.stdout.readline()
                assert line, shell.stderr.read()
                before_stopping()
            finally:
                os.killpg(shell.pid, signal.SIGKILL)
        return line

    def _started(self):
        script = self.unread.pop(0)
        for theirs, ours in self._replacements.items():
            script = script.replace(theirs, ours)
        whole = _STRICT_CURL + self._settings + script
        self._settings += "".join(_SETTING.findall(script))
        return subprocess.Popen(
            ["sh", "-ec", whole],
            cwd=self.folder,
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
