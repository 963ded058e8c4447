"""Double Take's three requests, as Node's axios and form-data put them on the wire."""

import io
from urllib.parse import quote_plus

import pytest
from PIL import Image

from tests.compreface.clients import fault
from tests.support.api import ok
from tests.support.photos import blank, encoded, face, faces

BOUNDARY = "-" * 26 + "418273645509182736450918"


def post(client, path, photo):
    """A streamed file, so the body is chunked. Its name says JPEG whatever it holds."""
    head = (
        f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="front-1.jpg"\r\n'
        "Content-Type: image/jpeg\r\n\r\n"
    )
    body = iter([head.encode(), photo, f"\r\n--{BOUNDARY}--\r\n".encode()])
    headers = {"content-type": f"multipart/form-data; boundary={BOUNDARY}"}
    return client.request("POST", path, headers, content=body)


def recognize(client, photo):
    query = "face_plugins=undefined&det_prob_threshold=0.8"
    return post(client, f"/recognition/recognize?{query}", photo)


def train(client, name, photo):
    ok(post(client, f"/recognition/faces?subject={quote_plus(name)}", photo), 201)


def untrain(client, name):
    return ok(client.request("DELETE", f"/recognition/faces?subject={quote_plus(name)}"))


def snapshot(photo, size=(276, 336)):
    """By default, well over the 10,000 square pixels that Double Take asks of a face."""
    frame = Image.new("RGB", (1280, 720), "grey")
    frame.paste(Image.open(io.BytesIO(photo)).resize(size), (500, 200))
    return encoded(frame, "JPEG")


def verdict(client, photo, **options):
    """The name that it shows with its default settings, and whether that is a match."""
    (found,) = ok(recognize(client, snapshot(photo, **options)))["result"]
    box, best = found["box"], found["subjects"][0]
    area = (box["x_max"] - box["x_min"]) * (box["y_max"] - box["y_min"])
    confidence = round(100 * best["similarity"], 2)
    name = best["subject"].lower() if confidence >= 40 else "unknown"
    return name, confidence >= 60 and area >= 10_000


def test_training_counts_at_once_and_untraining_forgets(writer):
    for photo in faces(0):
        train(writer, "Ada & Co+", photo)
    assert verdict(writer, face(0, 4)) == ("ada & co+", True)
    assert verdict(writer, face(5)) == ("unknown", False)
    assert untrain(writer, "Ada & Co+") == {"deleted": 3}
    assert verdict(writer, face(0, 4)) == ("unknown", False)


def test_a_face_counts_as_large_enough_where_comprefaces_box_would(club):
    (ours,) = club.gallery.identify(snapshot(face(0, 4), size=(84, 102)))["faces"]
    assert ours["box"]["width"] * ours["box"]["height"] < 10_000
    assert verdict(club.writer, face(0, 4), size=(84, 102)) == ("ada", True)


def test_dropping_one_photo_is_a_deletion_and_a_burst_of_uploads(writer):
    assert untrain(writer, "ada") == {"deleted": 0}
    for kept in (3, 2, 1):
        for photo in faces(0, kept):
            train(writer, "ada", photo)
        assert verdict(writer, face(0, 2)) == ("ada", True)
        assert untrain(writer, "ada") == {"deleted": kept}


def test_the_health_light_is_green_with_an_empty_gallery(writer):
    assert verdict(writer, face(3)) == ("unknown", False)


@pytest.mark.parametrize(("photo", "code"), [(blank(), 28), (b"<html>502</html>", 21)])
def test_only_a_good_frame_with_nobody_in_it_is_code_28(club, photo, code):
    assert fault(recognize(club.writer, photo)) == (400, code)
