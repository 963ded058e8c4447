import io

import numpy as np
import pytest
from PIL import Image

from tests.matching.sets import CHILDREN, FITTED
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import blank, encoded, face, faces, group, pattern


@pytest.fixture
def club(client):
    gallery = Gallery.create(client)
    for person in range(4):
        gallery.add(f"member {person}", *faces(person))
    return gallery


def test_members_are_named_and_strangers_are_not_before_and_after_training(club):
    for model in [None, 1]:
        assert [club.who(face(person, 5)) for person in range(4)] == club.names()
        for stranger in range(10, 14):
            answer = club.identify(face(stranger))
            (seen,) = answer["faces"]
            assert (answer["model"], seen["subject"]) == (model, None)
            assert seen["reason"] == "below_threshold"
            assert seen["score"] < answer["threshold"] <= seen["threshold"]
            assert seen["stranger_chance"] > 0.003
        club.train()


@pytest.mark.full
def test_a_child_has_a_higher_threshold_than_the_adults_beside_them(club):
    own, *others = (files for files in FITTED[CHILDREN]() if len(files) >= 5)
    club.add("child", *(file.read_bytes() for file in own[:4]))
    (adult,), (child,) = (
        club.identify(each)["faces"] for each in (face(0, 5), own[4].read_bytes())
    )
    assert (adult["subject"], child["subject"]) == ("member 0", "child")
    assert adult["threshold"] < child["threshold"] <= child["score"]
    for photo in (files[0].read_bytes() for files in others):
        assert club.who(photo) is None
        assert not ok(club.send("verify", photo, subject="child"))["match"]


def test_candidates_are_distinct_subjects_best_first(club):
    (seen,) = club.identify(face(2, 5), top_k=10)["faces"]
    assert sorted(each["subject"] for each in seen["candidates"]) == club.names()
    assert seen["candidates"][0] | {"model_score": 0} == {
        "subject": "member 2",
        "subject_id": seen["subject_id"],
        "display_name": None,
        "score": seen["score"],
        "model_score": 0,
    }
    scores = [each["model_score"] for each in seen["candidates"]]
    assert scores == sorted(scores, reverse=True)
    assert len(club.identify(face(2, 5))["faces"][0]["candidates"]) == 3


def test_every_face_is_listed_largest_first_and_a_subject_is_named_once(club):
    photo = group((face(1, 5), 1.3), (face(0, 0), 2.4), (face(12), 1.8), (face(0, 6), 1))
    assert [each["subject"] for each in club.identify(photo)["faces"]] == [
        "member 0",
        None,
        "member 1",
        None,
    ]
    assert club.identify(blank())["faces"] == []


def test_a_closed_set_names_everyone(club):
    ok(club.request("PATCH", json={"false_match_rate": 1}))
    answer = club.identify(face(12))
    assert answer["threshold"] is None
    assert answer["faces"][0]["subject"] == answer["faces"][0]["candidates"][0]["subject"]


def test_verify_compares_with_one_subject_even_in_a_closed_set(club):
    ok(club.request("PATCH", json={"false_match_rate": 1}))
    same = ok(club.send("verify", face(1, 5), subject="MEMBER 1"))
    other = ok(club.send("verify", face(2, 5), subject="member 1"))
    assert (same["match"], other["match"]) == (True, False)
    assert other["score"] < same["threshold"] <= same["score"]
    assert refusal(club.send("verify", face(1), subject="nobody")) == (404, "not_found")
    assert refusal(club.send("verify", blank(), subject="member 1")) == (422, "no_face")


def test_a_tiny_probe_is_never_named(club):
    tiny = Image.open(io.BytesIO(face(0))).resize((8, 10)).resize((184, 224), Image.BICUBIC)
    assert not any(each["subject"] for each in club.identify(encoded(tiny))["faces"])


def test_a_known_stranger_stays_unknown_until_erased(club):
    ok(club.request("PATCH", json={"false_match_rate": 0.999}))
    stranger = next(person for person in range(5, 20) if club.who(face(person, 1)))
    added = ok(club.send("strangers", face(stranger), label="courier"), 201)
    assert ok(club.send("strangers", face(stranger)), 201) == added | {"duplicate": True}

    (seen,) = club.identify(face(stranger, 1))["faces"]
    assert (seen["subject"], seen["reason"]) == (None, "known_stranger")
    assert [club.who(face(person, 5)) for person in range(4)] == club.names()
    assert club.get("strangers") == {"items": [added], "total": 1}
    assert (club.train()["image_count"], club.get()["subject_count"]) == (12, 4)

    club.delete("strangers", added["id"])
    assert club.who(face(stranger, 1))
    assert club.get()["active_model"] == 1
    own_image = club.get("subjects", "member 0")["images"][0]["id"]
    assert refusal(club.request("DELETE", "strangers", own_image)) == (404, "not_found")


def test_the_audit_finds_a_misfiled_photo_and_one_person_under_two_names(club):
    assert club.get("audit") == {"images": [], "pairs": []}
    (misfiled,) = club.add("member 0", face(1, 5), force="true")
    club.add("twin", face(3, 4), face(3, 5), face(3, 6), force="true")
    audit = club.get("audit")
    found = next(image for image in audit["images"] if image["id"] == misfiled["id"])
    assert (found["subject"], found["other_subject"]) == ("member 0", "member 1")
    assert sorted(audit["pairs"][0]["subjects"]) == ["member 3", "twin"]
    assert audit["pairs"][0]["verdict"] == "same_person"


def test_a_pixel_gallery_too_small_to_judge_names_nobody_and_says_why(client):
    gallery = Gallery.create(client, features="pixels")
    gallery.add("Ada", face(0))
    answer = gallery.identify(face(1))
    (seen,) = answer["faces"]
    assert (seen["subject"], seen["candidates"][0]["subject"]) == (None, "Ada")
    assert seen["box"] == {"x": 0, "y": 0, "width": 92, "height": 112}
    assert answer["detail"]


def test_pixel_preparation_can_align_by_the_detector(client):
    preparation = {"width": 48, "height": 48, "align": True, "equalize": True}
    gallery = Gallery.create(client, features="pixels", false_match_rate=1, preparation=preparation)
    for person in range(3):
        gallery.add(f"p{person}", *faces(person))
    assert gallery.who(group((face(1), 2))) == "p1"
    assert refusal(gallery.enroll("p9", pattern(0))) == (422, "no_face")


def test_an_identify_key_cannot_tell_an_unknown_name_from_a_non_match(club, server):
    (only,) = club.add("no images", face(15))
    club.delete("images", only["id"])
    ok(club.send("strangers", face(16)), 201)
    with server.client_with(server.new_key("identify")) as client:
        door = club.through(client)
        for photo in [face(2, 5), face(16), blank(), b"no image", face(2)[:100]]:
            names = ["member 1", "no images", "nobody"]
            answers = [door.send("verify", photo, subject=name) for name in names]
            assert len({(each.status_code, each.text) for each in answers}) == 1
        assert ok(door.send("verify", face(1, 5), subject="nobody"))["match"] is False
        same = ok(door.send("verify", face(1, 5), subject="member 1"))
        assert same["match"]
        assert same["score"] >= same["threshold"]


def test_a_face_has_the_quality_that_enrolling_it_shows(sqlite_server):
    gallery = Gallery.create(sqlite_server.client)
    (image,) = gallery.add("Ada", face(0))
    door = gallery.through(sqlite_server.client_with(sqlite_server.new_key("identify")))
    for asker in [gallery, door]:
        (found,) = asker.identify(face(0))["faces"]
        assert found["quality"] == pytest.approx(image["quality"])
        assert "embedding" not in found
    assert refusal(door.send("identify", face(0), {"include": "embedding"})) == (403, "forbidden")


def test_embeddings_come_on_request_each_with_its_own_face(sqlite_server):
    gallery = Gallery.create(sqlite_server.client)

    def embeddings(photo):
        found = gallery.identify(photo, include="embedding")["faces"]
        return np.array([each["embedding"] for each in found])

    pair = embeddings(group((face(0), 1.5), (face(1), 2)))
    np.testing.assert_allclose(np.linalg.norm(pair, axis=1), [1, 1], rtol=1e-5)
    assert pair.shape == (2, 128)
    assert (pair @ embeddings(face(1, 2))[0]).argmax() == 0
    assert (pair @ embeddings(face(0, 2))[0]).argmax() == 1
    pixels = Gallery.of_patterns(sqlite_server.client)
    for asked, include in [(gallery, "embeddings"), (pixels, "embedding")]:
        answer = asked.send("identify", face(0), {"include": include})
        assert refusal(answer) == (422, "invalid_request")


def test_a_dismissed_finding_is_counted_and_goes_with_its_subject(client):
    gallery = Gallery.create(client)
    gallery.add("Ada", *faces(0))
    gallery.add("Twin", face(0, 4), face(0, 5), force="true")
    (odd,) = gallery.add("Ada", face(7), force="true")
    (pair,) = gallery.get("audit")["pairs"]
    for finding in [{"image": odd["id"]}, {"subject_ids": pair["subject_ids"][::-1]}] * 2:
        ok(gallery.request("POST", "audit", "dismissed", json=finding), 204)
    assert gallery.get("audit") == {"images": [], "pairs": [], "dismissed": 2}
    assert gallery.request("POST", "audit", "dismissed", json={}).status_code == 422

    gallery.add("Grace", *faces(1))
    ok(gallery.request("PATCH", "images", odd["id"], json={"subject": "Grace"}))
    assert [each["id"] for each in gallery.get("audit")["images"]] == [odd["id"]]
    (copy,) = ok(gallery.request("POST", "images", "search", files={"image": face(7)}))["items"]
    assert copy["subject_id"] == gallery.get("subjects", "Grace")["id"]
    for name in ("Grace", "Twin"):
        gallery.delete("subjects", name)
    assert gallery.get("audit") == {"images": [], "pairs": []}
