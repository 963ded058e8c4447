import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.support.api import Gallery, ok, refusal
from tests.support.photos import blank, encoded, face, faces, group, pattern, zipped
from tests.support.server import path_of


def test_an_enrollment_counts_at_once_and_keeps_the_original_bytes(client):
    gallery = Gallery.create(client)
    images = gallery.add("Ada", *faces(0))
    assert gallery.who(face(0, 4)) == "Ada"
    assert [image["filename"] for image in images] == ["photo-0.img", "photo-1.img", "photo-2.img"]
    assert {"face_size", "sharpness", "yaw"} <= set(images[0]["quality"])
    assert gallery.request("GET", "images", images[1]["id"]).content == face(0, 1)
    assert gallery.request("GET", "images", images[1]["id"], "thumbnail").content[:2] == b"\xff\xd8"


def test_the_same_bytes_are_stored_once_for_a_subject(client):
    gallery = Gallery.of_patterns(client)
    first, repeated = gallery.add("Ada", pattern(0), pattern(0))
    again = ok(gallery.enroll(" ADA ", pattern(0)), 201)
    assert [first["duplicate"], repeated["duplicate"]] == [False, True]
    assert again == {
        "subject": "Ada",
        "subject_id": gallery.get("subjects", "Ada")["id"],
        "images": [repeated],
    }
    assert repeated["id"] == first["id"]
    assert gallery.get()["image_count"] == 1


@pytest.mark.parametrize(
    ("make_photo", "expected"),
    [
        (lambda: b"", (415, "unsupported_image")),
        (lambda: b"<svg xmlns='http://www.w3.org/2000/svg'/>", (415, "unsupported_image")),
        (lambda: face(0)[:5000], (422, "damaged_image")),
        (blank, (422, "no_face")),
        (lambda: group((face(0), 2), (face(1), 2)), (422, "multiple_faces")),
        (lambda: group((face(0), 0.34)), (422, "poor_quality")),
    ],
)
def test_one_bad_file_is_named_and_nothing_is_stored(client, make_photo, expected):
    gallery = Gallery.create(client)
    response = gallery.enroll("Ada", face(0), make_photo())
    assert refusal(response) == expected
    assert "photo-1.img" in response.json()["detail"]
    assert (gallery.names(), gallery.get()["image_count"]) == ([], 0)


def test_another_face_of_an_enrolled_photo_is_not_taken_for_a_duplicate(client):
    gallery, pair = Gallery.create(client), group((face(0), 2.4), (face(1), 2))
    (wrong,) = gallery.add("Grace", pair, face=0)
    response = gallery.enroll("Grace", face(1, 1), pair, face=0, force="true")
    assert [image["duplicate"] for image in response.json()["images"]] == [False, True]
    response = gallery.enroll("Grace", pair, face=1)
    assert refusal(response) == (409, "already_exists")
    assert wrong["id"] in response.json()["detail"]


def test_face_picks_one_of_two_and_a_small_face_is_background(client):
    gallery = Gallery.create(client)
    pair = group((face(0), 2.4), (face(1), 2))
    boxes = gallery.enroll("Ada", pair).json()["boxes"]
    for rank, box in enumerate(boxes):
        (image,) = gallery.add("left" if box["x"] < 300 else "right", pair, face=rank)
        assert image["box"] == box
    assert (gallery.who(face(0, 1)), gallery.who(face(1, 1))) == ("left", "right")
    for bad in [2, -1, "one"]:
        assert refusal(gallery.enroll("Ada", pair, face=bad)) == (422, "invalid_request")
    (image,) = gallery.add("front", group((face(2), 1), (face(3), 2.4)))
    assert image["box"]["x"] > 300


@pytest.mark.parametrize(
    "options",
    [
        {"files": {"image": pattern(0)}},
        {"files": {"image": pattern(0)}, "data": {"subject": "a\tb"}},
        {"files": {"image": pattern(0)}, "data": {"subject": ["Ada", "Grace"]}},
        {"files": {"image": pattern(0), "subject": (None, b"Ren\xe9")}},
        {"files": {"image": pattern(0), "photo": pattern(1)}, "data": {"subject": "Ada"}},
        {"files": {"subject": (None, "Ada")}},
        {"json": {"subject": "Ada", "image": "http://127.0.0.1:1/ada.jpg"}},
        {
            "content": b"--b\r\nbroken",
            "headers": {"content-type": "multipart/form-data; boundary=b"},
        },
    ],
)
def test_a_bad_form_is_refused(client, options):
    gallery = Gallery.of_patterns(client)
    assert refusal(gallery.request("POST", "enroll", **options)) == (422, "invalid_request")
    assert gallery.names() == []


def test_a_form_that_is_cut_off_enrolls_none_of_its_files(client):
    gallery = Gallery.of_patterns(client)
    files = [("image", pattern(0)), ("image", pattern(0, 1))]
    whole = client.build_request("POST", "/", data={"subject": "Ada"}, files=files)
    headers = {"content-type": whole.headers["content-type"]}
    cut = client.post(path_of(gallery.name, "enroll"), content=whole.read()[:-45], headers=headers)
    assert refusal(cut) == (422, "invalid_request")
    assert gallery.names() == []


def test_a_file_name_stays_text(client):
    gallery = Gallery.of_patterns(client)
    files = {"image": ("../../서울; x='1'.pgm", pattern(0), "text/html")}
    enrolled = ok(gallery.request("POST", "enroll", data={"subject": "A"}, files=files), 201)
    (image,) = enrolled["images"]
    assert image["filename"] == "서울; x='1'.pgm"
    headers = gallery.request("GET", "images", image["id"]).headers
    assert headers["content-type"].startswith("image/")
    assert headers["content-disposition"].endswith("''%EC%84%9C%EC%9A%B8%3B%20x%3D%271%27.pgm")
    assert headers["cache-control"] == "no-store"


def test_parallel_enrollments_of_one_new_name_make_one_subject(client):
    gallery = Gallery.of_patterns(client)
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda n: gallery.add(["Ada", "ADA"][n % 2], pattern(0, n // 2)), range(24)))
    assert [subject["image_count"] for subject in gallery.get("subjects")["items"]] == [12]
    assert (gallery.get()["subject_count"], gallery.get()["image_count"]) == (1, 12)


def test_a_pixel_gallery_refuses_images_that_show_nothing_unless_an_export_has_them(client):
    gallery = Gallery.create(client, features="pixels")
    noise = np.random.default_rng(0).integers(0, 256, (112, 92), np.uint8)
    images = [Image.fromarray(noise), Image.linear_gradient("L"), Image.new("L", (4, 4))]
    photos = [blank(), pattern(0), *map(encoded, images)]
    for photo in photos:
        assert refusal(gallery.enroll("nobody", photo)) == (422, "poor_quality")
    files = {f"nobody/{number}.png": photo for number, photo in enumerate(photos)}
    assert ok(gallery.upload(zipped(files)))["result"]["refused"] == len(photos)
    gallery.add("Ada", face(0))

    box = {"x": 0, "y": 0, "width": 200, "height": 200}
    listed = {"path": "a/1.png", "filename": "1.png", "name": "a", "known_stranger": False}
    manifest = {
        "format": 1,
        "features": "pixels",
        "preparation": None,
        "false_match_rate": 0.01,
        "model": None,
        "subjects_without_images": [],
        "files": [listed | {"box": box}],
    }
    export = zipped({"a/1.png": blank(), "facespace.json": json.dumps(manifest)})
    assert ok(gallery.upload(export))["result"]["enrolled"] == 1
