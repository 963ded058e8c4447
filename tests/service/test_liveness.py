"""`require_live`. Tests that take `checking` run a stand-in, and say nothing about MiniFASNet."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from facespace.vision import Box, Frame, NetworkSource
from tests.compreface.clients import FACES, NOBODY, RECOGNIZE, Client, fault
from tests.support.api import Gallery, ok, refusal
from tests.support.assets import networks_dir
from tests.support.liveness import (
    ACCEPTING_STAND_IN,
    printed,
    put_stand_in,
    with_minifasnet,
    with_stand_in,
)
from tests.support.needs import data_set
from tests.support.photos import PATTERN_GALLERY, encoded, face, faces, group
from tests.support.server import Server, eventually


@pytest.fixture(scope="module")
def checking(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-in")
    with Server(folder / "data", **with_stand_in(folder / "networks")) as server:
        yield server


def door_of(server, **settings):
    door = Gallery.create(server.client, require_live=True, **settings)
    door.add("Ada", *map(printed, faces(0)))  # enrollment is not checked
    return door


@pytest.mark.parametrize("rate", [0.003, 1])
def test_a_print_gets_no_name_even_in_a_closed_set(checking, rate):
    door = door_of(checking, false_match_rate=rate)
    (live,) = door.identify(face(0, 3))["faces"]
    (held_up,) = door.identify(printed(face(0, 3)))["faces"]
    assert (live["subject"], live["reason"]) == ("Ada", None)
    assert (held_up["subject"], held_up["reason"]) == (None, "not_live")
    assert 0 <= held_up["live"] < 0.5 < live["live"] <= 1

    ok(door.request("PATCH", json={"require_live": False}))
    (unchecked,) = door.identify(printed(face(0, 3)))["faces"]
    assert (unchecked["subject"], unchecked["live"]) == ("Ada", None)


def test_a_print_does_not_take_the_name_from_its_owner_beside_it(checking):
    both = printed(group((face(0, 0), 1), (face(0, 3), 1)), columns=slice(0, 250))
    found = sorted(door_of(checking).identify(both)["faces"], key=lambda each: each["box"]["x"])
    assert found[0]["score"] > found[1]["score"]
    assert [(each["subject"], each["reason"]) for each in found] == [
        (None, "not_live"),
        ("Ada", None),
    ]


def test_verify_refuses_a_print_without_telling_who_is_enrolled(checking):
    door, held_up = door_of(checking), printed(face(0, 3))
    assert ok(door.send("verify", face(0, 3), subject="Ada"))["match"]
    refused = ok(door.send("verify", held_up, subject="Ada"))
    assert (refused["match"], refused["reason"]) == (False, "not_live")
    assert refused["live"] < 0.5
    with checking.client_with(Client.with_new_key(checking, "identify", door).key) as kiosk:
        ada, nobody = (
            ok(door.through(kiosk).send("verify", held_up, subject=name)) for name in ("Ada", "Bo")
        )
    assert ada == nobody
    assert (ada["match"], ada["reason"]) == (False, "not_live")


def test_compreface_routes_name_neither_a_print_nor_an_embedding(checking):
    door = door_of(checking)
    client = Client.with_new_key(checking, "write", door)
    image_id = door.get("subjects", "Ada")["images"][0]["id"]

    def result(path, photo):
        sent = client.send(path, photo, face_plugins="calculator")
        return ok(sent)["result"][0]

    live, held_up = face(0, 3), printed(face(0, 3))
    assert result(RECOGNIZE, live)["subjects"][0]["similarity"] >= 0.6
    assert result(RECOGNIZE, held_up)["subjects"] == [NOBODY]
    assert result(f"{FACES}/{image_id}/verify", live)["similarity"] >= 0.6
    assert result(f"{FACES}/{image_id}/verify", held_up).items() >= NOBODY.items()

    body = {"embeddings": [result(RECOGNIZE, live)["embedding"]]}
    found = ok(client.request("POST", "/recognition/embeddings/recognize", json=body))
    assert found["result"][0]["similarities"] == [NOBODY]
    found = ok(
        client.request("POST", f"/recognition/embeddings/faces/{image_id}/verify", json=body)
    )
    assert found["result"][0]["similarity"] == 0


@pytest.mark.full
def test_without_the_networks_nobody_passes_until_they_are_there(tmp_path):
    folder = shutil.copytree(networks_dir(), tmp_path / "networks")
    with Server(tmp_path / "data", networks_dir=folder, command=ACCEPTING_STAND_IN) as server:
        door = door_of(server)
        for response in (
            door.send("identify", face(0, 3)),
            door.send("verify", face(0, 3), subject="Ada"),
        ):
            assert refusal(response) == (503, "networks_unavailable")
            assert "minifasnet_v2.onnx" in response.json()["detail"]
        assert fault(Client.with_new_key(server, "write", door).send(RECOGNIZE, face(0)))[0] == 503
        assert server.client.get("/readyz").status_code == 200

        (folder / "minifasnet_v2.onnx").write_bytes(b"another network")
        eventually(lambda: "SHA-256" in door.send("identify", face(0, 3)).json()["detail"])
        put_stand_in(folder)
        eventually(lambda: door.send("identify", face(0, 3)).is_success)
        assert door.who(face(0, 3)) == "Ada"


def test_a_gallery_of_crops_cannot_require_it(checking):
    created = checking.client.post(
        "/v1/galleries", json={"name": "crops", "require_live": True, **PATTERN_GALLERY}
    )
    assert refusal(created) == (422, "invalid_request")
    crops = Gallery.create(checking.client, "crops", **PATTERN_GALLERY)
    assert refusal(crops.request("PATCH", json={"require_live": True})) == (422, "invalid_request")
    assert crops.get()["require_live"] is False

    aligned = door_of(checking, features="pixels", preparation={"align": True}, false_match_rate=1)
    assert (aligned.who(face(0, 3)), aligned.who(printed(face(0, 3)))) == ("Ada", None)


@pytest.mark.full
def test_minifasnet_passes_live_frames_and_no_prints(tmp_path):
    nuaa = data_set("nuaa")
    with Server(tmp_path / "data", networks_dir=with_minifasnet(tmp_path / "networks")) as server:
        door = Gallery.create(server.client, require_live=True)
        for person in sorted((nuaa / "print").iterdir()):
            frames = sorted((nuaa / "live" / person.name / "take1").iterdir())
            door.add(person.name, frames[0].read_bytes())
            assert door.identify(frames[9].read_bytes())["faces"][0]["subject"] == person.name
            for take in person.iterdir():
                found = door.identify(min(take.iterdir()).read_bytes())["faces"]
                assert found[0]["reason"] == "not_live"


@pytest.mark.full
def test_minifasnet_sees_a_sideways_face_upright(tmp_path):
    liveness = NetworkSource(with_minifasnet(tmp_path / "networks")).liveness
    image = Image.open(min((data_set("nuaa") / "print" / "p1" / "take1").iterdir()))
    centre = Box(220, 140, 200, 200)
    clockwise = Frame(image.rotate(-90, expand=True)), Box(140, 220, 200, 200)
    upright = liveness.score(Frame(image), centre)
    assert liveness.score(*clockwise, roll=88) == pytest.approx(upright, rel=0.02)
    assert liveness.score(*clockwise) != pytest.approx(upright, rel=0.02)


def with_bars(photo, colour, across, down):
    image = ImageOps.expand(Image.open(io.BytesIO(photo)).convert("RGB"), (across, down), colour)
    return encoded(image, "JPEG", quality=95)


@pytest.mark.parametrize("bars", [("black", 200, 0), ("black", 0, 90), ("white", 60, 60)])
def test_bars_around_the_picture_change_nothing(checking, bars):
    """The stand-in takes the mean colour of its view, which any bar in it would dilute."""
    door, slightly_blue = door_of(checking), printed(face(0, 3), columns=slice(0, 12))
    plain, barred = (
        door.identify(photo)["faces"][0]["live"]
        for photo in (with_bars(slightly_blue, "black", 0, 0), with_bars(slightly_blue, *bars))
    )
    assert 0.1 < plain < 0.9
    assert barred == pytest.approx(plain, abs=0.05)


@pytest.mark.full
def test_minifasnet_passes_most_live_faces_between_bars_too_and_under_half_of_pictures(tmp_path):
    with Server(tmp_path / "data", networks_dir=with_minifasnet(tmp_path / "networks")) as server:
        door = Gallery.create(server.client, require_live=True)

        def passed(photos):
            return np.mean([door.identify(each)["faces"][0]["live"] >= 0.5 for each in photos])

        def photos(name, pattern, step=1):
            return [file.read_bytes() for file in sorted(data_set(name).glob(pattern))[::step]]

        live = photos("nuaa", "live/*/*/*", 5)
        assert passed(live) >= 0.9
        assert passed(with_bars(each, "black", 300, 0) for each in live) >= 0.9
        narrow = (Image.open(io.BytesIO(each)).crop((150, 0, 490, 480)) for each in live)
        assert passed(with_bars(encoded(each), "black", 257, 0) for each in narrow) >= 0.85
        assert passed(photos("gt", "*/*")) >= 0.9
        assert passed(photos("msu", "real/*")) >= 0.9
        assert passed(photos("msu", "attack/*")) <= 0.5
