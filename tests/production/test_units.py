"""The systemd units. `tests/deploy/test_image.py` also boots them."""

import shutil
import subprocess
import sys

import pytest

from tests.support.assets import ROOT
from tests.support.needs import need


@pytest.mark.full
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    need(shutil.which("systemd-analyze"), "needs systemd-analyze")
    for unit in (ROOT / "systemd").iterdir():
        # It checks that the program exists, and none is installed in /opt here.
        text = unit.read_text().replace("/opt/facespace/bin/facespace", sys.executable)
        (tmp_path / unit.name).write_text(text)
    units = sorted(tmp_path.iterdir())
    assert len(units) == 2
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    # A misspelt setting is only a warning, which names its file.
    assert (done.returncode, "facespace" in done.stderr) == (0, False), done.stderr
