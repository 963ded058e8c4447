"""`make demo`'s script, with real servers."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.api import Gallery
from tests.support.assets import ROOT, networks_dir

pytestmark = pytest.mark.full


@pytest.fixture
def demo(tmp_path):
    def run(*arguments, **environment):
        return subprocess.run(
            [sys.executable, ROOT / "demo.py", *arguments],
            cwd=tmp_path,
            env=os.environ | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            check=False,
        )

    yield run
    run("--stop")


def shares(output):
    counts = re.findall(r"^([\w-]+): (\d+) of (\d+) ", output, re.MULTILINE)
    return {name: int(part) / int(whole) for name, part, whole in counts}


def test_it_runs_with_or_without_the_networks_and_leaves_one_console_running(demo, tmp_path):
    real = {"FACESPACE_DATABASE_URL": f"sqlite:///{tmp_path}/real.db", "FACESPACE_API_KEY": "mine"}
    first = demo(FACESPACE_NETWORKS_DIR=tmp_path / "none", **real)
    assert first.returncode == 0, first.stderr
    assert shares(first.stdout).keys() == {"ifface", "random-subspace"}
    assert min(shares(first.stdout).values()) > 0.8
    assert not (tmp_path / "real.db").exists()

    second = demo(FACESPACE_NETWORKS_DIR=networks_dir())
    assert second.returncode == 0, second.stderr
    assert min(shares(second.stdout)["sface"], shares(second.stdout)["strangers"]) > 0.9
    old, new = (re.search(r"running at (\S+)", each.stdout)[1] for each in (first, second))
    key = Path(re.search("key in (.*)", second.stdout)[1]).read_text().strip()
    photos = Path(re.search("page are in (.*)", second.stdout)[1])
    with httpx.Client(base_url=new, headers={"X-API-Key": key}, trust_env=False) as client:
        assert "<html" in client.get("/").text
        assert Gallery(client, "club").who((photos / "member-s1.png").read_bytes()) == "s1"

    assert demo("--stop").returncode == 0
    assert list(tmp_path.iterdir()) == []
    for address in (old, new):
        with pytest.raises(httpx.ConnectError):
            httpx.get(address, trust_env=False)


def test_it_deletes_no_folder_but_its_own(demo, tmp_path):
    mine = tmp_path / "facespace-demo" / "notes.txt"
    mine.parent.mkdir()
    mine.touch()
    assert "Move it away" in demo().stderr
    assert mine.exists()
