"""A server with 512 MB, and files that need more."""

import hashlib
import io
import zipfile
from dataclasses import asdict

import onnx
import pytest
from PIL import Image

from facespace import vision
from facespace.errors import ExceedsMemory, InvalidNetwork, TooLarge
from facespace.service import galleries
from facespace.service.embedders import catalog
from facespace.service.features.recompute import bring_up_to_date
from facespace.service.recognition.identification import identify
from facespace.service.runtime.service import Service
from facespace.service.subjects import enrollment
from facespace.service.transfer import backups
from facespace.service.transfer.manifest import MANIFEST_NAME
from facespace.store import embedders
from facespace.vision.memory import private_bytes, release_freed_memory
from tests.support.api import Gallery, ok, refusal
from tests.support.embedders import wide_network
from tests.support.photos import face
from tests.support.server import Server, eventually
from tests.vision.pictures import saved, scene


@pytest.fixture(scope="module")
def hungry():
    """A small file whose decoder holds about 400 MB."""
    image = scene(size=(2000, 1500)).resize((9600, 7200), Image.Resampling.NEAREST)
    return saved(image, "JPEG", progressive=True, subsampling=0)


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
