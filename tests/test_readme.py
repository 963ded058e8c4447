"""The README's lines, run as they stand. Only the port differs."""

import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.support.assets import ROOT
from tests.support.needs import need
from tests.support.photos import encoded, face, write_folder
from tests.support.server import Server

README = (ROOT / "README.md").read_text(encoding="utf-8")


def jpeg(person, shot):
    return encoded(Image.open(io.BytesIO(face(person, shot))), "JPEG", quality=92)


def run_block(containing, server):
    (block,) = [
        each for each in re.findall(r"```sh\n(.*?)```", README, re.DOTALL) if containing in each
    ]
    script = block.replace("http://127.0.0.1:8000", server.url)
    loud_curl = 'curl() { command curl --noproxy "*" -sS --fail-with-body "$@"; echo; }\n'
    done = subprocess.run(
        ["sh", "-ec", loud_curl + script],
        cwd=server.data_dir.parent,
        env=server.environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.full
def test_the_first_screen_works(tmp_path):
    need(shutil.which("curl"), "needs curl")
    photos = {
        f"{name}{shot}.jpg": jpeg(person, shot)
        for person, name in enumerate(["ada", "grace"])
        for shot in (1, 2)
    }
    folder = {
        f"photos/Member {person}/{shot}.jpg": jpeg(person, shot)
        for person in range(2, 6)
        for shot in range(3)
    }
    write_folder(tmp_path, {**photos, **folder, "new.jpg": jpeg(0, 3)})
    (tmp_path / ".venv").symlink_to(Path(sys.executable).parents[1])

    with Server(tmp_path / "facespace-data", api_key=None) as server:
        answers = [json.loads(line) for line in run_block("curl", server).splitlines()]
        named = [
            (each["model"], each["faces"][0]["subject"]) for each in answers if "faces" in each
        ]
        assert named == [(1, "Ada"), (1, "Ada")]
        assert "12 enrolled" in run_block("facespace import", server)
    assert "data:image/" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_links_between_the_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ]
                assert anchor in slugs, (page.name, target, anchor)
