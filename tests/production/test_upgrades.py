"""Meeting data from another release."""

import sqlite3
from contextlib import closing

import pytest

from facespace import vision
from facespace.service import galleries
from facespace.service.features.recompute import bring_up_to_date
from facespace.service.recognition.identification import identify
from facespace.service.subjects import enrollment
from tests.support.api import Gallery, refusal
from tests.support.photos import face, faces, group
from tests.support.server import Server, altered, eventually

# Its features are useless against today's, so any mixing would give wrong answers.
LATER_PIPELINE = """
from dataclasses import replace
from facespace import vision
vision.PIPELINE_VERSIONS["embedding"] += 1
read = vision.EmbeddingExtractor._read
def negated_read(self, *args, **options):
    reading = read(self, *args, **options)
    faces = [replace(face, features=-face.features) for face in reading.faces]
    return replace(reading, faces=faces)
vision.EmbeddingExtractor._read = negated_read
"""


@pytest.mark.full
def test_features_of_another_pipeline_are_recomputed_and_never_mixed(new_server):
    old = new_server().start()
    gallery = Gallery.create(old.client)
    for person in range(3):
        gallery.add(f"p{person}", *faces(person))
    gallery.add("second in the photo", group((face(5), 2.4), (face(4), 2)), face=1)
    gallery.train("ifface")
    before = gallery.identify(face(1, 5))["faces"][0]

    upgraded = gallery.through(new_server(command=altered(LATER_PIPELINE)).start().client)
    eventually(lambda: upgraded.send("identify", face(0)).is_success)
    after = upgraded.identify(face(1, 5))["faces"][0]
    assert (after["subject"], round(after["score"], 4)) == ("p1", round(before["score"], 4))
    assert upgraded.who(face(4, 1)) == "second in the photo"
    assert upgraded.settled()["active_model"] == 2
    assert [model["erased"] for model in upgraded.get("models")["items"]] == [True, False]

    for response in [gallery.send("identify", face(1, 5)), gallery.enroll("late", face(9))]:
        assert refusal(response) == (503, "overloaded")
        assert "newer release" in response.json()["detail"]


def test_comparable_features_answer_while_they_are_recomputed(service, monkeypatch):
    gallery = galleries.create(service, "club")

    def enroll(person):
        portrait = enrollment.examine(service, gallery, enrollment.Upload("photo", face(person)))
        enrollment.enroll(service, gallery, f"p{person}", [portrait])

    def names():
        found = (identify(service, gallery, face(person, 1), 1) for person in (0, 1))
        return [each.faces[0].subject for each in found]

    enroll(0)
    ours = vision.PIPELINE_VERSIONS["embedding"]
    monkeypatch.setitem(vision.PIPELINE_VERSIONS, "embedding", ours + 1)
    monkeypatch.setattr(vision, "COMPARABLE_VERSIONS", {("embedding", ours, ours + 1)})
    enroll(1)
    assert (names(), galleries.find(service, "club").pipeline_version) == (["p0", "p1"], ours)
    assert bring_up_to_date(service, gallery.id, lambda _: None).pipeline_version == ours + 1
    assert names() == ["p0", "p1"]


def test_a_database_from_a_newer_release_is_refused_untouched(tmp_path):
    server = Server(tmp_path / "data")
    server.new_key("admin")
    file = server.data_dir / "facespace.db"
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = file.read_bytes()
    assert server.launch().process.wait(120) == 1
    assert "newer release" in server.log
    assert "Traceback" not in server.log
    assert file.read_bytes() == before
