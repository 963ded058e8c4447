"""Photos that are large, sideways or full of faces, through the API."""

import io

import numpy as np
import pytest
from PIL import Image

from tests.support.api import Gallery, refusal
from tests.support.photos import encoded, face, faces, group
from tests.vision.pictures import raw_file


@pytest.fixture
def club(client):
    gallery = Gallery.create(client)
    for person in range(3):
        gallery.add(f"p{person}", *faces(person))
    return gallery


def opened(photo):
    return Image.open(io.BytesIO(photo))


def test_a_mirror_names_its_person_twice_only_with_repeats(club):
    photo = group((face(0, 4), 2), (face(0, 5), 2))
    once, twice = (club.identify(photo, repeats=repeats)["faces"] for repeats in (False, True))
    assert [each["subject"] for each in once].count("p0") == 1
    assert [each["subject"] for each in twice] == ["p0", "p0"]


def test_the_reply_says_what_was_searched_for(club):
    frame = Image.new("L", (3840, 2160), 90)
    frame.paste(opened(face(1, 4)).resize((66, 80)), (2500, 700))
    photo = encoded(frame, "JPEG", quality=90)
    for asked, searched, names in [(None, 36, ["p1"]), (50, 50, ["p1"]), (400, 400, [])]:
        reply = club.identify(photo, **({"min_face_size": asked} if asked else {}))
        assert (reply["min_face_size"], reply["truncated"]) == (searched, False)
        assert [each["subject"] for each in reply["faces"]] == names
    assert refusal(club.send("identify", photo, {"min_face_size": 0})) == (422, "invalid_request")


@pytest.mark.full
def test_a_crowd_past_the_limit_gives_the_largest_faces_and_says_so(club):
    tile = np.asarray(opened(face(5)).resize((29, 35), Image.Resampling.LANCZOS))
    reply = club.identify(encoded(Image.fromarray(np.tile(tile, (18, 22)))))
    assert (len(reply["faces"]), reply["truncated"]) == (300, True)
    assert "largest 300" in reply["detail"]


def test_a_sideways_photo_is_enrolled_upright(club):
    (image,) = club.add("Ada", encoded(opened(face(7)).rotate(90, expand=True)))
    assert club.who(face(7, 1)) == "Ada"
    small = club.request("GET", "images", image["id"], "thumbnail").content
    assert abs(club.identify(small)["faces"][0]["quality"]["roll"]) < 20


def test_tiny_bystanders_do_not_stop_an_enrollment(club):
    photo = Image.new("L", (3000, 2000), 90)
    photo.paste(opened(face(8)).resize((690, 840)), (200, 300))
    for place in range(6):
        photo.paste(opened(face(10 + place)).resize((80, 98)), (1400 + 250 * place, 600))
    photo = encoded(photo, "JPEG", quality=90)
    assert len(club.identify(photo)["faces"]) == 7
    club.add("Ada", photo)
    assert club.who(face(8, 1)) == "Ada"


def test_a_raw_file_is_refused_as_raw(club):
    response = club.enroll("Ada", raw_file("DNG"))
    assert refusal(response) == (415, "unsupported_image")
    assert "RAW" in response.json()["detail"]
