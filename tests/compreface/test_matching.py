"""Recognition, verification and detection of photos."""

import io

import pytest
from PIL import Image, ImageFilter

from tests.compreface.clients import DETECT, FACES, NOBODY, RECOGNIZE, VERIFY, Client, fault
from tests.compreface.clients import in_base64 as b64
from tests.support.api import Gallery, ok
from tests.support.photos import blank, encoded, face, faces, group


def similarities(entries):
    return [entry["similarity"] for entry in entries]


def blurred(photo, radius):
    return encoded(Image.open(io.BytesIO(photo)).filter(ImageFilter.GaussianBlur(radius)))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"false_match_rate": 1},
        {"features": "pixels"},
        {"features": "pixels", "false_match_rate": 1},
    ],
    ids=["default", "closed set", "pixels", "closed set of pixels"],
)
def test_similarity_carries_the_decision_of_our_own_api(sqlite_server, settings):
    gallery = Gallery.create(sqlite_server.client, **settings)
    writer = Client.with_new_key(sqlite_server, "write", gallery)
    members = 14 if "features" in settings else 4
    for person in range(members):
        gallery.add(f"p{person}", *faces(person, 5 if "features" in settings else 2))
    gallery.train()
    named = []
    for photo in [face(0), *(face(person, 5) for person in (1, 2, 3, 17, 18, 19))]:
        (ours,) = gallery.identify(photo)["faces"]
        listed = writer.candidates(photo, prediction_count=3)
        assert [each["subject"] for each in listed] == [c["subject"] for c in ours["candidates"]]
        best, *others = similarities(listed)
        assert best > 0.8 if ours["subject"] else best < 0.4
        assert 0.4 > others[0] >= others[1]
        assert best >= others[0]
        named.append(ours["subject"] is not None)
    assert set(named) == ({True} if "false_match_rate" in settings else {True, False})


def test_an_identify_key_learns_only_the_matched_name(club):
    (only,) = club.door.candidates(face(1, 4), prediction_count=10)
    assert only == club.writer.candidates(face(1, 4))[0]
    assert only["subject"] == "Grace"
    assert club.door.candidates(face(9), prediction_count=10) == [NOBODY]
    assert len(club.writer.candidates(face(9), prediction_count=10**12)) == 3


def test_only_the_better_of_two_faces_of_one_person_is_named(club):
    photo = group((face(0, 4), 2), (face(0, 0), 1.6))
    found = club.writer.results(RECOGNIZE, photo)
    assert [each["subjects"][0]["subject"] for each in found] == ["Ada", "Ada"]
    worse, better = sorted(each["subjects"][0]["similarity"] for each in found)
    assert worse < 0.4 < 0.8 < better
    assert [NOBODY] in [each["subjects"] for each in club.door.results(RECOGNIZE, photo)]


def test_a_known_stranger_stays_below_the_cut_on_every_route(gallery, writer):
    (image_id,) = writer.add("Ada", face(0))
    photo, verify = face(0, 2), f"{FACES}/{image_id}/verify"
    assert writer.results(verify, photo)[0]["similarity"] > 0.8
    ok(gallery.send("strangers", photo, force="true"), 201)
    assert writer.candidates(photo)[0]["similarity"] < 0.4
    assert writer.results(verify, photo)[0]["similarity"] < 0.4


def test_a_poor_face_stays_below_the_cut_however_alike(club):
    photo = blurred(face(0), 3)
    assert club.gallery.identify(photo)["faces"][0]["reason"] == "poor_quality"
    assert club.writer.candidates(photo)[0]["similarity"] < 0.4
    assert club.door.results(f"{FACES}/{club.ids['Ada'][0]}/verify", photo)[0]["similarity"] == 0
    for pair in ((photo, photo), (photo, face(0)), (face(0), photo)):
        assert ok(club.door.verify(*pair))["result"][0]["face_matches"][0]["similarity"] < 0.4
    assert fault(club.writer.send(FACES, photo, subject="Ada")) == (400, 28)


def test_a_stored_image_is_compared_with_each_face(club):
    path, photo = f"{FACES}/{club.ids['Ada'][0]}/verify", group((face(9), 2), (face(0, 2), 1.5))
    stranger, ada = club.writer.results(path, photo)
    assert stranger["subject"] == ada["subject"] == "Ada"
    assert stranger["similarity"] < 0.4 < 0.8 < ada["similarity"] < 1
    assert club.door.results(path, photo) == [stranger | NOBODY, ada]
    assert club.door.results(path, face(0))[0]["similarity"] == 1


def test_a_pixel_gallery_verifies_by_its_own_threshold(sqlite_server):
    gallery = Gallery.create(sqlite_server.client, features="pixels")
    writer = Client.with_new_key(sqlite_server, "write", gallery)
    ids = [gallery.add(f"p{person}", *faces(person, 5))[0]["id"] for person in range(14)]
    matches = set()
    for person, photo in [(n, face(shown)) for n in range(4) for shown in (n, 19)]:
        ours = ok(gallery.send("verify", photo, subject=f"p{person}"))["match"]
        plugins = "calculator,landmarks,pose"
        (found,) = writer.results(f"{FACES}/{ids[person]}/verify", photo, face_plugins=plugins)
        assert found.keys() == {"box", "subject", "similarity"}
        assert found["similarity"] > 0.8 if ours else found["similarity"] < 0.4
        matches.add(ours)
    assert matches == {True, False}


def test_two_photos_are_compared_in_both_forms(club):
    source, target = face(0), group((face(9), 2), (face(0, 2), 1.5))
    reply = ok(club.door.verify(source, target))
    (pair,) = reply["result"]
    assert pair.keys() == {"source_image_face", "face_matches"}
    stranger, ada = similarities(pair["face_matches"])
    assert stranger < 0.4 < 0.8 < ada
    body = {"source_image": b64(source), "target_image": b64(target)}
    assert ok(club.door.request("POST", VERIFY, json=body)) == reply
    assert "plugins_versions" in ok(club.door.verify(source, source, status=True))["result"][0]


def test_the_source_must_show_one_face_unless_the_limit_is_one(club):
    two = group((face(0), 2), (face(1), 1.8))
    assert fault(club.door.verify(two, face(0))) == (400, 31)
    assert len(ok(club.door.verify(two, two, limit=1))["result"][0]["face_matches"]) == 1
    for pair, field in (((blank(), two), "source_image"), ((face(0), blank()), "target_image")):
        response = club.door.verify(*pair)
        assert fault(response) == (400, 28)
        assert response.json()["message"].startswith(field)


def test_faces_come_largest_first_with_the_plugins_that_we_have(club):
    photo = group((face(0), 1.2), (face(1), 2))
    plugins = "landmarks, pose,calculator,age,gender,mask"
    reply = ok(club.door.send(DETECT, photo, face_plugins=plugins, status="True"))
    assert reply["plugins_versions"].keys() == {"detector", "calculator"}
    for found, ours in zip(reply["result"], club.gallery.identify(photo)["faces"], strict=True):
        assert found.keys() == {"box", "landmarks", "pose", "embedding", "execution_time"}
        box, (x, y, width, height) = found["box"], ours["box"].values()
        across, down = (box["x_min"], box["x_max"]), (box["y_min"], box["y_max"])
        assert across == pytest.approx((x - 0.205 * width, x + 1.205 * width), abs=0.51)
        assert down == pytest.approx((y - 0.095 * height, y + 1.095 * height), abs=0.51)
        inside = [
            x < across < x + width and y < down < y + height for across, down in found["landmarks"]
        ]
        assert inside == [True] * 5
        assert found["pose"].keys() == {"pitch", "roll", "yaw"}
    for options in ({"limit": 1}, {"detect_faces": False}):
        (largest,) = club.door.results(RECOGNIZE, photo, **options)
        assert largest["subjects"][0]["subject"] == "Grace"


def test_detection_finds_the_same_faces_whether_or_not_it_embeds_them(club):
    photo = group((face(0), 1.2), (face(1), 2))
    embedded = club.door.results(DETECT, photo, face_plugins="landmarks,pose,calculator")
    assert [len(each.pop("embedding")) for each in embedded] == [128, 128]
    assert club.door.results(DETECT, photo, face_plugins="landmarks,pose") == embedded


def test_a_grown_box_stays_inside_the_image(club):
    (found,) = club.door.results(DETECT, face(0))
    assert (found["box"]["x_min"], found["box"]["x_max"]) == (0, 92)
    assert 0 <= found["box"]["y_min"] < found["box"]["y_max"] <= 112


def test_angles_have_comprefaces_signs(club):
    """Its yaw grows as the nose moves to the image's left, and its roll anticlockwise."""

    def seen(image):
        (found,) = club.door.results(DETECT, encoded(image), face_plugins="pose,landmarks")
        (left_eye, _), (right_eye, _), (nose, _), *_ = found["landmarks"]
        return found["pose"], (left_eye + right_eye) / 2 - nose

    upright = Image.open(io.BytesIO(group((face(0), 2))))
    assert seen(upright.rotate(20))[0]["roll"] > 10 > -10 > seen(upright.rotate(-20))[0]["roll"]
    views = [seen(Image.open(io.BytesIO(group((face(0, shot), 2))))) for shot in range(7)]
    pose, leftward = max(views, key=lambda view: abs(view[1]))
    assert abs(pose["yaw"]) > 10
    assert pose["yaw"] * leftward > 0


def test_a_strict_detection_threshold_drops_faces_before_the_limit_does(club):
    photo = group((blurred(face(0), 2), 2.4), (face(1), 1.5))
    doubtful, sure = club.door.results(DETECT, photo, det_prob_threshold=0.85)
    least = sure["box"]["probability"]
    assert doubtful["box"]["probability"] < least
    assert club.door.results(DETECT, photo, det_prob_threshold=least, limit=1) == [sure]
    assert fault(club.door.send(DETECT, photo, det_prob_threshold=1)) == (400, 28)
    assert fault(club.writer.send(FACES, face(0), subject="Ada", det_prob_threshold=1)) == (400, 28)
