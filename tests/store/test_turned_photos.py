"""Photos that database 0001 and export 1 hold, and that are now read another way."""

import base64
import io
import json
from dataclasses import asdict

import pytest
from PIL import Image

from facespace.service.transfer.manifest import MANIFEST_NAME
from facespace.store.first_format import box_without_xmp
from facespace.vision import Box
from tests.store.recipes import build, load
from tests.support.api import Gallery, ok
from tests.support.photos import zipped
from tests.support.server import eventually
from tests.vision.pictures import (
    STORED_AS,
    raw_file,
    saved,
    scene,
    turned_by_png_text,
    turned_by_xmp,
)

# Each photo, the box that it was stored with, and another photo of its person.
STORED = {
    "by XMP": lambda: (turned_by_xmp(scene(1), 6), Box(58, 45, 120, 150), scene(1, 1)),
    "by text": lambda: (turned_by_png_text(scene(3), 6), Box(58, 45, 120, 150), scene(3, 1)),
    "sideways": lambda: (
        saved(scene(2).rotate(90, expand=True)),
        Box(50, 215, 135, 135),
        scene(2, 1),
    ),
    "RAW": lambda: (raw_file("DNG"), Box(23, 18, 48, 60), scene(0, 1)),
}


@pytest.mark.full
@pytest.mark.parametrize("way", STORED)
def test_a_stored_photo_is_recomputed_the_right_way_up(way, new_server, database_url):
    content, box, probe = STORED[way]()
    recipe, server = load("0001"), new_server()
    # The features stay those of a drawing, as useless for this person as upside-down ones.
    image = next(row for row in recipe["tables"]["images"]["rows"] if row["subject_id"] == 7)
    image |= {"content": {"base64": base64.b64encode(content).decode()}, "box": asdict(box)}
    recipe["tables"]["images"]["rows"] = [
        row for row in recipe["tables"]["images"]["rows"] if row["subject_id"] != 7 or row is image
    ]
    server.data_dir.mkdir()
    build(recipe, "0001", database_url or server.data_dir / "facespace.db")
    club = Gallery(server.start().client, "클럽")

    eventually(lambda: club.who(saved(probe)) == "Ada")
    assert club.request("GET", "images", image["uuid"]).content == content
    (face,) = club.identify(club.request("GET", "images", image["uuid"], "thumbnail").content)[
        "faces"
    ]
    assert face["subject"] == "Ada"
    assert abs(face["quality"]["roll"]) < 20


def test_an_export_of_format_1_gives_back_each_of_them(client):
    stored = {way: make() for way, make in STORED.items()}
    listed = [
        {"path": f"{way}/1.img", "filename": "1.img", "name": way, "known_stranger": False}
        | {"box": asdict(box)}
        for way, (_, box, _) in stored.items()
    ]
    manifest = {"format": 1, "features": "embedding", "preparation": None, "model": None}
    manifest |= {"false_match_rate": 0.01, "subjects_without_images": [], "files": listed}
    files = {f"{way}/1.img": content for way, (content, _, _) in stored.items()}
    gallery = Gallery.create(client)
    job = ok(gallery.upload(zipped(files | {MANIFEST_NAME: json.dumps(manifest)})))
    assert job["result"]["enrolled"] == len(stored)
    assert [gallery.who(saved(probe)) for _, _, probe in stored.values()] == list(stored)


@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_box_that_heeded_xmp_is_moved_to_the_same_pixels(orientation):
    shown, box = Image.new("L", (40, 30)), asdict(Box(3, 5, 10, 20))
    shown.paste(255, (3, 5, 13, 25))
    data = turned_by_xmp(shown, orientation, "PNG")
    left, top, right, bottom = Image.open(io.BytesIO(data)).getbbox()
    assert box_without_xmp(data, box) == asdict(Box(left, top, right - left, bottom - top))
    assert box_without_xmp(saved(shown), box) == box
