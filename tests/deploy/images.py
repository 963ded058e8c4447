"""The images that `test_image.py` uses. `.ci/try-image` builds them with this module."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.assets import ROOT, faces_dir, networks_dir

IMAGE = "localhost/facespace-test"
WITH_SYSTEMD = f"{IMAGE}-systemd"


def copy_of_the_clone(folder):
    """The files that git tracks or would add, so none of a developer's own cameras or networks."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def build_command(folder, tag, *options):
    return [*shlex.split(os.environ["TEST_BUILD"]), "--tag", tag, *options, folder]


def main():
    faces_dir()  # fetched now, as the tests may have no network
    with tempfile.TemporaryDirectory() as scratch:
        clone = copy_of_the_clone(Path(scratch))
        shutil.copytree(networks_dir(), clone / "docker/networks")
        # Nothing listens there, so a build that asks the hub fails.
        no_hub = ["--build-arg", "HF_ENDPOINT=http://127.0.0.1:0"]
        subprocess.run(build_command(clone, IMAGE, *no_hub), check=True)
    subprocess.run(build_command(ROOT / "tests/deploy/systemd", WITH_SYSTEMD), check=True)


if __name__ == "__main__":
    main()
