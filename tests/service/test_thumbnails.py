"""The thumbnail that is kept of a large photo, so that showing it needs no decode."""

import base64
import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from facespace.store import tables
from facespace.vision import Box, thumbnail
from tests.store.recipes import build, load
from tests.support.api import Gallery, ok, refusal
from tests.support.keeping import beside
from tests.support.photos import face, zipped
from tests.support.server import eventually
from tests.vision.pictures import oriented, saved, scene

LARGE = (1600, 1200)


def shown(gallery, image_id, size=256):
    response = gallery.request("GET", "images", image_id, "thumbnail", params={"size": size})
    return response.raise_for_status().content


def pixels(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg), formats=["JPEG"]), int)


def kept(gallery, name):
    """By image id, as the person's own export has them."""
    response = gallery.client.get(f"/v1/subjects/{gallery.get('subjects', name)['id']}/export")
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        paths = [path for path in archive.namelist() if path.startswith("thumbnails/")]
        return {path[len("thumbnails/") : -len(".jpg")]: archive.read(path) for path in paths}


@pytest.mark.full
@pytest.mark.parametrize("format", ["JPEG", "HEIF"])
def test_each_size_shows_what_the_photo_itself_gives(client, format):
    gallery, photo = Gallery.create(client), oriented(scene(size=LARGE), 6, format)
    (image,) = gallery.add("Ada", photo)
    for size in (64, 256, 400):
        found = pixels(shown(gallery, image["id"], size))
        expected = pixels(thumbnail(photo, Box(**image["box"]), size))
        assert max(found.shape) == size
        assert np.abs(found - expected).mean() < 3


def test_the_photo_is_read_only_for_a_larger_size(server, client):
    gallery = Gallery.create(client)
    (image,) = gallery.add("Ada", saved(scene(size=LARGE), "JPEG"))
    before = shown(gallery, image["id"])
    with beside(server) as service, service.write() as connection:
        this = tables.images.c.uuid == image["id"]
        connection.execute(tables.images.update().where(this).values(content=b"no photo"))
    assert shown(gallery, image["id"]) == before
    larger = gallery.request("GET", "images", image["id"], "thumbnail", params={"size": 257})
    assert refusal(larger) == (415, "unsupported_image")


def test_it_is_kept_of_large_photos_only_and_moves_with_its_image(client):
    gallery = Gallery.create(client)
    _, large = gallery.add("Ada", face(0), saved(scene(size=LARGE), "JPEG"))
    expected = {large["id"]: shown(gallery, large["id"])}
    assert kept(gallery, "Ada") == expected
    ok(gallery.request("PATCH", "images", large["id"], json={"subject": "Grace"}))
    assert (kept(gallery, "Ada"), kept(gallery, "Grace")) == ({}, expected)
    elsewhere = Gallery.create(client).request("GET", "images", large["id"], "thumbnail")
    assert refusal(elsewhere) == (404, "not_found")


def test_an_import_makes_it_upright(client):
    gallery, sideways = Gallery.create(client), scene(size=LARGE).rotate(90, expand=True)
    ok(gallery.upload(zipped({"Ada/1.jpg": saved(sideways, "JPEG"), "Grace/1.pgm": face(1)})))
    (small,) = kept(gallery, "Ada").values()
    (found,) = gallery.identify(small)["faces"]
    assert found["subject"] == "Ada"
    assert abs(found["quality"]["roll"]) < 20


@pytest.mark.full
def test_an_image_of_database_0001_gets_one(new_server, database_url):
    recipe, server = load("0001"), new_server()
    image = next(row for row in recipe["tables"]["images"]["rows"] if row["subject_id"] == 7)
    image["content"] = {"base64": base64.b64encode(saved(scene(size=LARGE), "JPEG")).decode()}
    image["box"] = {"x": 232, "y": 180, "width": 480, "height": 600}
    server.data_dir.mkdir()
    build(recipe, "0001", database_url or server.data_dir / "facespace.db")
    club = Gallery(server.start().client, "클럽")
    assert max(pixels(shown(club, image["uuid"])).shape) == 256
    assert eventually(lambda: kept(club, "Ada")) == {image["uuid"]: shown(club, image["uuid"])}
