"""Facespace on an emulated ARM processor, beside this machine's own. `.ci/try-arm` runs these."""

import os
import subprocess

import pytest

from tests.support.api import Gallery, ok
from tests.support.films import clip, post_clip, standing, who
from tests.support.photos import face, faces
from tests.support.server import Server, eventually

PYTHON = os.environ["TEST_ARM_PYTHON"]
MEMBERS = range(4)
PROBES = [face(person, 5) for person in [*MEMBERS, 12, 13]]
CLOSED_SET = {"features": "pixels", "false_match_rate": 1}


@pytest.fixture(scope="module")
def x86(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("x86") / "data") as server:
        for name, settings, method in [("club", {}, None), ("lab", CLOSED_SET, "ifface")]:
            gallery = Gallery.create(server.client, name, **settings)
            for person in MEMBERS:
                gallery.add(f"p{person}", *faces(person))
            gallery.train(method)
        yield server


@pytest.fixture(scope="module")
def arm(x86, tmp_path_factory):
    """A server that starts from a backup of the other."""
    machine = [PYTHON, "-c", "import platform; print(platform.machine())"]
    assert subprocess.check_output(machine, text=True) == "aarch64\n"
    server = Server(tmp_path_factory.mktemp("arm") / "data", command=[PYTHON, "-m", "facespace"])
    server.data_dir.mkdir()
    x86.run_json("backup", server.data_dir / "facespace.db")
    server.launch()
    try:
        # Emulated, a start can take longer than `await_ready` waits.
        eventually(lambda: "ready at" in server.log or server.process.poll() is not None, 600)
        yield server.await_ready()
    finally:
        status = server.stop()
    assert status == 0, server.log


def best_matches(server, name):
    gallery = Gallery(server.client, name)
    return [gallery.identify(probe)["faces"][0] for probe in PROBES]


@pytest.mark.parametrize("name", ["club", "lab"])
def test_a_gallery_made_on_x86_gives_the_same_names(x86, arm, name):
    here, there = best_matches(x86, name), best_matches(arm, name)
    assert [each["subject"] for each in there] == [each["subject"] for each in here]
    assert [each["score"] for each in there] == pytest.approx(
        [each["score"] for each in here], abs=0.02
    )
    assert [each["subject"] for each in there[:4]] == ["p0", "p1", "p2", "p3"]


def test_it_enrolls_trains_and_identifies(arm):
    gallery = Gallery.create(arm.client)
    for person in range(3):
        gallery.add(f"p{person}", *faces(person, 2))
    for method in ["ifface", "random-sampling-lda", None]:
        job = ok(gallery.request("POST", "train", json={"method": method}, params={"wait": 200}))
        assert job["status"] == "succeeded"
        assert gallery.who(face(1, 5)) == "p1"
    assert gallery.who(face(12)) is None


def test_it_reads_a_clip(arm):
    assert who(post_clip(Gallery(arm.client, "club"), clip(standing(2, 4)))) == ["p2"]
