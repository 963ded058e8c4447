"""A server with 512 MB, and files that need more."""

import hashlib
import io
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict

import onnx
import pytest
from PIL import Image

from facespace import vision
from facespace.errors import ExceedsMemory, InvalidNetwork, TooLarge
from facespace.service import galleries
from facespace.service.embedders import catalog
from facespace.service.features.recompute import bring_up_to_date
from facespace.service.jobs.performing import perform_here, result_of
from facespace.service.models import training
from facespace.service.recognition.identification import identify
from facespace.service.runtime.service import Service
from facespace.service.subjects import enrollment
from facespace.service.transfer.manifest import MANIFEST_NAME
from facespace.store import embedders
from facespace.vision.budget import Reservation
from facespace.vision.memory import private_bytes, release_freed_memory
from tests.support import backups
from tests.support.api import Gallery, ok, refusal
from tests.support.containers import limited_to
from tests.support.embedders import wide_network
from tests.support.films import clip, standing
from tests.support.photos import face, faces
from tests.support.rtsp import RtspCamera
from tests.support.server import Server, eventually
from tests.vision.pictures import saved, scene

pytestmark = pytest.mark.full


def progressive(size, person=0):
    """A small file whose decoder holds 6 bytes for each pixel."""
    image = scene(person, size=(2000, 1500)).resize(size, Image.Resampling.NEAREST)
    return saved(image, "JPEG", progressive=True, subsampling=0)


@pytest.fixture(scope="module")
def hungry():
    """It needs about 400 MB."""
    return progressive((9600, 7200))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small") / "data", memory_mb=512) as running:
        yield running


def with_less_memory(service):
    release_freed_memory()
    return Service(service.settings.model_copy(update={"memory_mb": (private_bytes() >> 20) + 250}))


def test_what_does_not_fit_is_a_413_that_says_so(small, hungry):
    gallery = Gallery.create(small.client)
    for response in [gallery.enroll("Ada", hungry), gallery.send("identify", hungry)]:
        assert refusal(response) == (413, "too_large")
        assert "budget of 512 MB" in response.json()["detail"]
    assert gallery.add("Ada", saved(scene(size=(8064, 6048)), "JPEG"))


def test_an_import_refuses_that_one_file_and_goes_on(small, hungry):
    archive, gallery = io.BytesIO(), Gallery.create(small.client)
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("Ada/hungry.jpg", hungry)
        writer.writestr("Grace/plain.jpg", face(1))
    job = f"/v1/jobs/{gallery.upload(archive.getvalue()).json()['id']}"
    result = eventually(lambda: ok(small.client.get(job))["result"])
    assert (result["enrolled"], result["refused"]) == (1, 1)
    assert all(word in str(result) for word in ["Ada/hungry.jpg", "FACESPACE_MEMORY_MB"])
    assert gallery.names() == ["Grace"]


def test_a_small_zip_with_a_huge_manifest_is_refused(small):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr(MANIFEST_NAME, '{"format": 1, "files": [' + "1," * 10**7 + "1]}")
    assert refusal(Gallery.create(small.client).upload(archive.getvalue())) == (413, "too_large")


def test_a_large_file_is_stored_and_comes_back_whole(client):
    gallery, photo = Gallery.create(client), saved(scene(), "JPEG") + bytes(3 * 2**20)
    (image,) = gallery.add("Ada", photo)
    assert gallery.request("GET", "images", image["id"]).content == photo


def test_an_image_stored_with_more_memory_goes_on_matching(service, hungry, monkeypatch):
    gallery = galleries.create(service, "club")
    portrait = enrollment.examine(service, gallery, enrollment.Upload("photo", hungry))
    enrollment.enroll(service, gallery, "Ada", [portrait])

    later = vision.PIPELINE_VERSIONS["embedding"] + 1
    monkeypatch.setitem(vision.PIPELINE_VERSIONS, "embedding", later)
    with with_less_memory(service) as smaller:
        with pytest.raises(ExceedsMemory, match="too large to be read again"):
            bring_up_to_date(smaller, gallery.id, lambda _: None)
        monkeypatch.setattr(vision, "COMPARABLE_VERSIONS", {("embedding", later - 1, later)})
        gallery = bring_up_to_date(smaller, gallery.id, lambda _: None)
        assert gallery.pipeline_version == later
        with pytest.raises(ExceedsMemory):
            identify(smaller, gallery, hungry, 1)
        assert identify(smaller, gallery, saved(scene()), 1).faces[0].subject == "Ada"


def test_a_switch_that_cannot_read_an_image_leaves_it_matching(service, hungry, wide):
    backups.restore(service, wide.backup)
    gallery = galleries.create(service, "club")
    portrait = enrollment.examine(service, gallery, enrollment.Upload("photo", hungry))
    enrollment.enroll(service, gallery, "Ada", [portrait])
    with with_less_memory(service) as smaller:
        with pytest.raises(TooLarge, match="stored image"):
            catalog.switch_here(smaller, gallery, "wide", lambda _: None)
        gallery = galleries.find(smaller, "club")
        assert identify(smaller, gallery, saved(scene()), 1).faces[0].subject == "Ada"


def test_a_switch_to_a_network_that_does_not_fit_leaves_the_gallery_answering(service, tmp_path):
    network = onnx.load(wide_network(tmp_path / "wide.onnx"))
    network.doc_string = " " * 50 * 2**20
    model = network.SerializeToString()
    with service.write() as connection:
        embedders.add(
            connection,
            model,
            name="large",
            sha256=hashlib.sha256(model).hexdigest(),
            scaling=asdict(vision.Scaling()),
            size=512,
            population=vision.SFACE_POPULATION,
        )
    gallery = galleries.create(service, "club")
    portrait = enrollment.examine(service, gallery, enrollment.Upload("photo", face(0)))
    enrollment.enroll(service, gallery, "Ada", [portrait])
    with with_less_memory(service) as smaller:
        with pytest.raises(InvalidNetwork, match="FACESPACE_MEMORY_MB"):
            catalog.switch_here(smaller, gallery, "large", lambda _: None)
        assert identify(smaller, gallery, face(0, 4), 1).faces[0].subject == "Ada"


def test_training_is_not_refused_while_other_work_has_all_of_the_memory(service):
    gallery = galleries.create(service, "club")
    for person in range(3):
        uploads = [enrollment.Upload("photo", photo) for photo in faces(person)]
        portraits = [enrollment.examine(service, gallery, upload) for upload in uploads]
        enrollment.enroll(service, gallery, f"p{person}", portraits)
    with with_less_memory(service) as smaller:
        with smaller.memory.hold(Reservation(10**12, None)):
            taken = b"x" * (260 << 20)
            job = training.start(smaller, galleries.find(smaller, "club"), "eigenfaces", {})
            del taken
        perform_here(smaller, training.TRAIN, job)
        assert result_of(smaller, training.TRAIN, job).version == 1


@pytest.fixture
def contained(tmp_path):
    """A server under a real limit of 512 MB, which its commands share."""
    with limited_to(512) as group, Server(tmp_path / "data", command=group.command) as server:
        yield server
        assert (server.process.poll(), group.kills()) == (None, 0)


@contextmanager
def kept_busy(gallery, photo):
    """Two clients identify the photo over and over. Gives the statuses of their answers."""
    statuses, done = [], threading.Event()

    def identify_until_done():
        while not done.is_set():
            statuses.append(gallery.send("identify", photo).status_code)

    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(identify_until_done) for _ in range(2)]
        try:
            yield statuses
        finally:
            done.set()
    for client in clients:
        client.result()


def test_an_import_beside_a_busy_server_shares_its_container(contained, tmp_path):
    gallery, large = Gallery.create(contained.client), progressive((4400, 3300))
    for number in range(6):
        (tmp_path / f"photos/p{number}").mkdir(parents=True)
        (tmp_path / f"photos/p{number}/1.jpg").write_bytes(progressive((4400, 3300), number))
    with kept_busy(gallery, large) as statuses:
        eventually(lambda: statuses)
        contained.run_json("import", gallery.name, tmp_path / "photos")
    assert len(gallery.names()) == 6
    assert {200} <= set(statuses) <= {200, 503}


def test_a_camera_beside_the_server_makes_a_large_photo_wait(contained, tmp_path):
    gallery, large = Gallery.create(contained.client), progressive((6800, 5100))
    gallery.add("Ada", *faces(0))
    assert gallery.send("identify", large).status_code == 200
    film = clip([each.resize((1280, 720)) for each in standing(0, 10)], "mpegts")
    with RtspCamera(tmp_path, film) as camera:
        command = [*contained.command, "watch", gallery.name, camera.url]
        with subprocess.Popen(command, env=contained.environment, stdout=subprocess.PIPE) as watch:
            try:
                assert b"Ada" in watch.stdout.readline()
                assert refusal(gallery.send("identify", large)) == (503, "overloaded")
                assert gallery.who(face(0, 4)) == "Ada"
                assert watch.poll() is None
            finally:
                watch.terminate()
    assert gallery.send("identify", large).status_code == 200
