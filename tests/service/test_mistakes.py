"""Mistakes are refused with their evidence, and can be put right."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, faces, group, pattern, write_folder, zipped


@pytest.fixture
def club(client):
    gallery = Gallery.create(client)
    gallery.add("Ada", *faces(0))
    gallery.add("Grace", *faces(1))
    return gallery


def image_ids(gallery, name):
    return [image["id"] for image in gallery.get("subjects", name)["images"]]


def move(gallery, image, **to):
    return gallery.request("PATCH", "images", image["id"], json=to)


def counts(gallery):
    found = gallery.get()
    return found["subject_count"], found["image_count"], found["stranger_count"]


def test_one_person_under_a_second_name_is_refused_unless_forced(club):
    ada = ok(club.request("PATCH", "subjects", "Ada", json={"display_name": "Ada L."}))
    answer = club.enroll("Countess", face(0, 4), face(0, 1))
    assert refusal(answer) == (409, "looks_like_other")
    evidence = answer.json()
    assert (evidence["other_subject"], evidence["other_subject_id"]) == ("Ada", ada["id"])
    assert (evidence["other_display_name"], evidence["own_score"]) == ("Ada L.", None)
    assert (evidence["filename"], evidence["position"]) == ("photo-1.img", 1)
    assert evidence["other_image"] == image_ids(club, "Ada")[1]
    score = club.identify(face(0, 1))["faces"][0]["score"]
    assert evidence["other_score"] == pytest.approx(score, abs=1e-4)
    assert club.names() == ["Ada", "Grace"]

    assert refusal(club.enroll("Countess", face(0, 4), force="false"))[0] == 409
    assert refusal(club.enroll("Countess", face(0, 4), force="maybe"))[0] == 422
    club.add("Countess", face(0, 4), force="true")
    assert club.add("Countess", face(0, 4))[0]["duplicate"], "a repeat is not questioned again"


def test_two_people_under_one_name_are_refused(club):
    answer = club.enroll("Ada", face(0, 4), face(7))
    assert refusal(answer) == (409, "unlike_own")
    evidence = answer.json()
    assert (evidence["position"], evidence["other_subject"]) == (1, None)
    assert evidence["own_image"] in image_ids(club, "Ada")
    assert evidence["own_score"] < 0.3
    assert refusal(club.enroll("Newcomer", *faces(8), face(7))) == (409, "unlike_own")
    assert club.enroll("Ada", face(1, 5)).json()["other_subject"] == "Grace"
    assert counts(club) == (2, 6, 0)


def test_a_member_is_not_filed_as_a_stranger_and_the_audit_finds_one_who_was(club):
    answer = club.send("strangers", face(0, 4))
    assert refusal(answer) == (409, "looks_like_other")
    assert answer.json()["other_subject"] == "Ada"
    ok(club.send("strangers", face(7)), 201)
    assert club.get("audit")["images"] == []

    forced = ok(club.send("strangers", face(0, 4), force="true"), 201)
    assert ok(club.send("strangers", face(0, 4)), 201)["duplicate"]
    (found,) = club.get("audit")["images"]
    assert (found["id"], found["subject"], found["other_subject"]) == (forced["id"], None, "Ada")
    assert club.who(face(0, 4)) is None
    ok(move(club, forced, subject="Ada"))
    assert (club.who(face(0, 4)), club.get("audit")["images"]) == ("Ada", [])


def test_a_known_stranger_who_joins_is_pointed_out_and_can_become_a_subject(club):
    courier = ok(club.send("strangers", face(7), label="courier"), 201)
    evidence = club.enroll("Linus", face(7, 1)).json()
    assert (evidence["code"], evidence["other_image"]) == ("looks_like_other", courier["id"])
    assert (evidence["other_is_stranger"], evidence["other_label"]) == (True, "courier")

    moved = ok(move(club, courier, subject="Linus"))
    assert (moved["id"], moved["subject"]) == (courier["id"], "Linus")
    assert moved["subject_id"] == club.get("subjects", "Linus")["id"]
    assert (counts(club), club.get("strangers")["items"]) == ((3, 7, 0), [])
    club.add("Linus", face(7, 1))
    assert club.who(face(7, 2)) == "Linus"


def test_of_several_names_for_one_face_at_once_one_is_stored(club):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda shot: club.enroll(f"n{shot}", face(7, shot)), range(4)))
    assert sorted(answer.status_code for answer in answers) == [201, 409, 409, 409]


def test_closed_sets_and_imports_are_not_questioned(client, club):
    closed = Gallery.create(client, false_match_rate=1)
    closed.add("Ada", face(0), face(1))
    closed.add("Countess", face(0, 1))
    job = ok(club.upload(zipped({"Countess/1.pgm": face(0, 4), "Linus/1.pgm": face(7)})))
    assert job["result"]["enrolled"] == 2


def test_an_image_moves_to_another_subject(club):
    (misfiled,) = club.add("Ada", face(7), force="true")
    linus = ok(club.request("POST", "subjects", json={"name": "Linus"}), 201)
    for _ in range(2):
        assert ok(move(club, misfiled, subject_id=linus["id"]))["subject"] == "Linus"
    assert (club.who(face(7, 1)), club.who(face(0, 5))) == ("Linus", "Ada")
    assert [each["image_count"] for each in club.get("subjects")["items"]] == [3, 3, 1]

    club.delete("subjects", "Ada")
    assert club.request("GET", "images", misfiled["id"]).content == face(7)
    club.delete("subjects", "Linus")
    assert counts(club) == (1, 3, 0)


def test_a_move_keeps_one_copy_and_erasing_it_erases_the_models_that_saw_either(client):
    gallery = Gallery.of_patterns(client, 3)
    gallery.train("eigenfaces")
    (copy,) = gallery.add("Ada", pattern(0))
    moved = ok(move(gallery, gallery.get("subjects", "p0")["images"][0], subject="Ada"))
    assert (moved["id"], moved["duplicate"], counts(gallery)) == (copy["id"], True, (4, 9, 0))
    gallery.delete("subjects", "Ada")
    assert gallery.get("models")["items"][0]["erased"]


def test_a_move_that_cannot_be_made_changes_nothing(client, club):
    both = group((face(7), 2), (face(8), 2))
    (first,) = club.add("Linus", both, face=0)
    club.add("Margaret", both, face=1)
    elsewhere = ok(Gallery.create(client).request("POST", "subjects", json={"name": "x"}), 201)
    assert refusal(move(club, first, subject="Margaret")) == (409, "already_exists")
    assert refusal(move(club, first, subject_id=elsewhere["id"])) == (404, "not_found")
    assert refusal(move(club, {"id": "nothing"}, subject="New")) == (404, "not_found")
    for to in [{}, {"subject": "a/b"}, {"subject": "Ada", "subject_id": elsewhere["id"]}]:
        assert refusal(move(club, first, **to)) == (422, "invalid_request")
    assert counts(club) == (4, 8, 0)


@pytest.mark.full
def test_the_enroll_command(sqlite_server, tmp_path):
    gallery = Gallery.create(sqlite_server.client)
    photos = {"1.pgm": face(0), "2.pgm": face(0, 1), "both.png": group((face(7), 2), (face(8), 2))}
    write_folder(tmp_path, photos)

    def enroll(subject, file, *options):
        return sqlite_server.run("enroll", gallery.name, subject, tmp_path / file, *options)

    assert enroll("Ada", "1.pgm").stdout == "Ada: 1 enrolled, 0 already there.\n"
    assert gallery.who(face(0, 3)) == "Ada"
    twin = enroll("Countess", "2.pgm", "--json")
    assert (twin.returncode, json.loads(twin.stdout)["error"]["other_subject"]) == (1, "Ada")
    assert enroll("Countess", "2.pgm", "--force").returncode == 0
    assert "multiple_faces" in enroll("Linus", "both.png").stderr
    assert enroll("Linus", "both.png", "--face", 1).returncode == 0
    assert "missing.jpg" in enroll("Nobody", "missing.jpg").stderr
    assert gallery.names() == ["Ada", "Countess", "Linus"]
