"""A gallery switches its embedder, whatever else happens meanwhile."""

import asyncio
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import func, select

from facespace.api.workload import Workload
from facespace.errors import InvalidRequest
from facespace.service import erasure, galleries
from facespace.service.embedders import catalog
from facespace.service.features.opening import open_gallery
from facespace.service.features.recompute import bring_up_to_date
from facespace.service.folders.reading import read_each
from facespace.service.jobs.performing import perform_here
from facespace.service.models import training
from facespace.service.recognition import identification
from facespace.service.runtime.switches import SpaceChanged
from facespace.service.subjects import enrollment
from facespace.service.transfer.local import import_path
from facespace.service.transfer.sources import Hints
from facespace.store.tables import features
from facespace.vision import EmbeddingExtractor
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, faces, write_folder
from tests.support.server import altered, eventually
from tests.support.switching import identifying, outcome

pytestmark = pytest.mark.full

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])


def examined(service, gallery, person):
    uploads = [enrollment.Upload("photo", photo) for photo in faces(person)]
    return [enrollment.examine(service, gallery, upload) for upload in uploads]


def enroll(service, gallery, person):
    enrollment.enroll(service, gallery, f"p{person}", examined(service, gallery, person))


def who(service, gallery, person):
    return identification.identify(service, gallery, face(person, 4), 1).faces[0].subject


def switch(service, gallery, name="wide"):
    assert catalog.switch_here(service, gallery, name, lambda _: None).embedder == name


def once(action):
    """A callback that runs the action the first time that it is called."""
    waiting = [action]
    return lambda *_: waiting and waiting.pop()()


def stored(service):
    """How many vectors of each size the database holds."""
    with service.read() as connection:
        return Counter(connection.scalars(select(func.length(features.c.vector) // 4)))


@pytest.fixture
def club(service):
    gallery = galleries.create(service, "club")
    for person in range(3):
        enroll(service, gallery, person)
    return gallery


def test_every_replica_switches_under_load_to_a_network_of_512_numbers(service, wide, new_server):
    servers = [new_server().launch() for _ in range(2)]
    first, second = (server.await_ready().client for server in servers)
    gallery, members = Gallery.create(first), []
    for name, files in wide.members.items():
        photos = [file.read_bytes() for file in files]
        if [gallery.enroll(name, photo).is_success for photo in photos[:3]].count(True):
            members += [(name, photo) for photo in photos[3:]]
    strangers = [(None, files[0].read_bytes()) for files in wide.strangers.values()]
    replicas = [gallery, gallery.through(second)]
    for replica in replicas:
        outcome(replica, *members[0])  # so that each has an index of the old features

    with identifying(replicas, members) as during:
        started = ok(gallery.request("PATCH", json={"embedder": "wide"}))
        assert (started["embedder"], started["next_embedder"]) == ("sface", "wide")
        gallery.add("Newcomer", *faces(0))
        ended = gallery.settled()
    assert (ended["embedder"], ended["next_embedder"]) == ("wide", None)
    assert during.keys() <= {"member named", "member unknown"}
    assert during["member named"] > 4 * during["member unknown"]
    assert [replica.who(face(0, 4)) for replica in replicas] == ["Newcomer"] * 2
    assert stored(service) == {512: ended["image_count"]}

    after = Counter(outcome(replicas[1], *probe) for probe in members + strangers)
    assert after["member named"] >= 0.88 * len(members)
    assert after["stranger named"] <= 0.01 * len(strangers)
    assert not after["wrong name"]
    vectors = open_gallery(service, galleries.find(service, gallery.name)).samples().features
    assert np.median(vectors @ vectors.T) == pytest.approx(0.8, abs=0.03)


def test_changes_during_the_fill_reach_the_new_space(service, club):
    def meanwhile():
        assert stored(service) == {128: 9, 512: 9}
        assert who(service, club, 1) == "p1"
        erasure.delete_subject(service, club, "p1")
        assert stored(service) == {128: 6, 512: 6}
        enroll(service, club, 3)
        assert stored(service) == {128: 9, 512: 9}
        enrollment.enroll(service, club, "p4", read_before_the_switch)

    read_before_the_switch = examined(service, club, 4)
    galleries.update(service, club, embedder="wide")
    with pytest.raises(InvalidRequest, match="switching to it"):
        catalog.remove(service, "wide")
    assert bring_up_to_date(service, club.id, once(meanwhile)).embedder == "wide"
    assert [who(service, club, person) for person in range(5)] == ["p0", None, "p2", "p3", "p4"]
    assert stored(service) == {512: 12}


@on_sqlite
def test_a_switch_that_is_called_off_leaves_nothing(service, club):
    galleries.update(service, club, embedder="wide")
    call_off = once(lambda: galleries.update(service, club, embedder="sface"))
    assert bring_up_to_date(service, club.id, call_off).embedder == "sface"
    assert (who(service, club, 0), stored(service)) == ("p0", {128: 9})


@on_sqlite
def test_a_photo_read_before_the_flip_is_enrolled_in_the_new_space(service, club):
    portraits = examined(service, club, 3)
    switch(service, club)
    enrollment.enroll(service, club, "p3", portraits)
    assert (who(service, club, 3), stored(service)) == ("p3", {512: 12})


def in_a_slot(work):
    with closing(Workload(1, 10, 2**20)) as whole, whole.admit(1, 1) as share, share.slot() as slot:
        return asyncio.run(slot.run(work))


def for_a_file(work):
    ((_, answer),) = read_each([Path(__file__)], lambda *_: work(), 1, lambda _: None)
    return answer


@on_sqlite
@pytest.mark.parametrize("start", [in_a_slot, for_a_file])
def test_a_probe_read_before_the_flip_is_read_again(service, club, monkeypatch, start):
    opened, read, flip = (
        open_gallery(service, club),
        EmbeddingExtractor.read,
        once(lambda: switch(service, club)),
    )

    def overtaken(*arguments, **options):
        reading = read(*arguments, **options)
        flip()
        return reading

    monkeypatch.setattr(EmbeddingExtractor, "read", overtaken)
    assert start(lambda: who(service, club, 1)) == "p1"
    with pytest.raises(SpaceChanged), opened.index():
        pass
    # Repeating can't help work that didn't open the gallery itself.
    with pytest.raises(SpaceChanged):
        start(opened.samples)


def overtaken_at(method, when):
    """The command, with a gallery that seems to switch at the calls whose number fits `when`."""
    return altered(
        "import itertools\n"
        "from facespace.service.features.opening import OpenGallery, SpaceChanged\n"
        f"original, calls = OpenGallery.{method}, itertools.count()\n"
        "def overtaken(self, *arguments):\n"
        "    number = next(calls)\n"
        f"    if {when}:\n"
        "        raise SpaceChanged(self.opened_at)\n"
        "    return original(self, *arguments)\n"
        f"OpenGallery.{method} = overtaken"
    )


@on_sqlite
def test_a_command_is_repeated_after_a_switch(club, new_server, tmp_path):
    files = {f"{who}-{shot}.pgm": face(who, shot) for who in (0, 7) for shot in (4, 5)}
    folder = write_folder(tmp_path / "photos", files)
    commands = new_server(command=overtaken_at("index", "number == 1"))
    found = commands.run_json("group", folder, tmp_path / "out", "--gallery", "club")
    assert (found["photos"], found["known_faces"], len(found["groups"])) == (4, 2, 1)


@on_sqlite
def test_routes_and_jobs_are_repeated_after_a_switch(new_server):
    server = new_server(command=overtaken_at("row_in", "number % 2 == 0")).start()
    gallery = Gallery.create(server.client, keep_unknown_days=1)
    assert refusal(gallery.request("DELETE", "unknown", "nobody")) == (404, "not_found")
    assert gallery.get("unknown")["total"] == 0
    for person in range(2):
        gallery.add(f"p{person}", *faces(person))
    assert gallery.train("ifface")["version"] == 1
    assert server.run_json("train", gallery.name)["version"] == 2


@on_sqlite
def test_an_import_goes_on_across_the_flip(service, club, tmp_path):
    files = {f"p{who}/{shot}.pgm": face(who, shot) for who in (3, 4) for shot in range(3)}
    flip = once(lambda: switch(service, club))
    folder = write_folder(tmp_path / "photos", files)
    result = import_path(service, "club", folder, Hints(), lambda done: done and flip())
    assert (result.enrolled, who(service, club, 4), stored(service)) == (6, "p4", {512: 15})


@on_sqlite
def test_no_model_of_the_old_space_answers_in_the_new(service, club):
    def train(on_progress=None):
        job = training.start(service, galleries.find(service, "club"), "ifface", {})
        perform_here(service, training.TRAIN, job, on_progress)

    train()
    switch(service, club)
    assert identification.identify(service, club, face(0, 4), 1).model == 2  # refitted
    train(once(lambda: switch(service, club, "sface")))
    answer = identification.identify(service, club, face(0, 4), 1)
    assert (answer.model, answer.faces[0].subject) == (4, "p0")


@on_sqlite
def test_over_http_and_through_compreface(service, new_server):
    server = new_server().start()
    client = server.client
    assert [each["size"] for each in ok(client.get("/v1/embedders"))["items"]] == [128, 512]
    assert client.post("/v1/embedders").status_code == 405
    gallery, pixels = Gallery.create(client), Gallery.of_patterns(client)
    assert (gallery.get()["embedder"], pixels.get()["embedder"]) == ("sface", None)
    for each, name in [(gallery, "missing"), (gallery, ""), (pixels, "wide")]:
        assert refusal(each.request("PATCH", json={"embedder": name})) == (422, "invalid_request")
    assert ok(gallery.request("PATCH", json={"embedder": "wide"}))["embedder"] == "wide"  # empty
    (image, *_) = gallery.add("Ada", *faces(0))

    with server.client_with(server.new_key("write", gallery.name)) as tied:

        def embedding(photo):
            query = {"face_plugins": "calculator", "status": True}
            found = ok(tied.post("/api/v1/detection/detect", files={"file": photo}, params=query))
            assert found["plugins_versions"]["calculator"] == "facespace.wide"
            return found["result"][0]["embedding"]

        def post(path, **body):
            return tied.post(f"/api/v1/{path}", json=body)

        ada, again, other = map(embedding, [face(0, 4), face(0, 5), face(1)])
        found = ok(post("recognition/embeddings/recognize", embeddings=[ada, other]))["result"]
        assert [each["similarities"][0]["similarity"] > 0.5 for each in found] == [True, False]
        for reply in [
            post("verification/embeddings/verify", source=ada, targets=[again, other]),
            post(f"recognition/embeddings/faces/{image['id']}/verify", embeddings=[ada, other]),
        ]:
            assert [each["similarity"] > 0.5 for each in ok(reply)["result"]] == [True, False]
        too_short = post("recognition/embeddings/recognize", embeddings=[ada[:128]])
        assert "512 numbers" in ok(too_short, 400)["message"]

    ok(gallery.request("PATCH", json={"embedder": "sface"}))
    eventually(lambda: gallery.get()["embedder"] == "sface")
    assert gallery.who(face(0, 4)) == "Ada"
