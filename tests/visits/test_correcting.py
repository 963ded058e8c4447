"""Pictures of visits, and what a person can do with them: correct, teach, undo and erase."""

import csv
import io
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from PIL import Image, ImageFilter

from facespace.errors import InvalidRequest
from facespace.service import galleries
from facespace.service.visits import correcting
from tests.production.test_erasure import found, on_disk, query, traces
from tests.support.api import Gallery, ok, refusal
from tests.support.films import frame, post_frames, standing
from tests.support.keeping import DAY, Rehearsal, beside, decided, door_of, let_expire, visit
from tests.support.liveness import printed, with_stand_in
from tests.support.photos import encoded, face, faces
from tests.support.server import Server, eventually

NAMELESS = {"keep_visits_days": 7, "keep_unknown_days": 7}
ALL = NAMELESS | {"keep_pictures_days": 7}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("correcting")
    with Server(folder / "data", **with_stand_in(folder / "networks")) as server:
        yield server


def correct(door, logged, **body):
    return door.request("PATCH", "visits", logged["id"], json=body)


def picture(door, logged):
    return door.request("GET", "visits", logged["id"], "picture")


def image_counts(door):
    return {each["name"]: each["image_count"] for each in door.get("subjects")["items"]}


def poorly_seen(door, person, shot):
    """A face of about 35 pixels, dim, noisy and coarsely compressed."""
    small = standing(person, 1, shot=shot)[0].convert("L").resize((120, 90))
    grey = 0.6 * np.asarray(small.filter(ImageFilter.GaussianBlur(0.6))) + 20
    noisy = grey + np.random.default_rng(shot).normal(0, 7, grey.shape)
    jpeg = io.BytesIO()
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(jpeg, "JPEG", quality=35)
    (only,) = ok(post_frames(door, [jpeg.getvalue()], source=f"shot {shot}"))["visits"]
    return only


def test_each_kind_of_picture_is_kept_only_with_its_own_setting(client):
    door = door_of(client, keep_visits_days=7)
    kept = []
    for number, days in enumerate([(0, 0), (7, 0), (0, 7)]):
        settings = dict(zip(("keep_pictures_days", "keep_unknown_days"), days, strict=True))
        ok(door.request("PATCH", json=settings))
        both = [visit(door, person, source=str(number)) for person in (0, 7)]
        assert [door.get("visits", each["id"]) for each in both] == both
        kept.append([(each["has_picture"], picture(door, each).status_code) for each in both])
    yes, no = (True, 200), (False, 404)
    assert kept == [[no, no], [yes, no], [no, yes]]


def test_a_picture_can_be_identified_again_and_shows_no_bystander(local):
    door = door_of(local.client, **ALL)
    visits = ok(post_frames(door, [frame((0, 4, 100), (1, 4, 225))]))["visits"]
    for each in visits:
        response = picture(door, each)
        assert response.headers["content-type"] == "image/jpeg"
        assert door.who(response.content) == each["subject"]
    assert {each["subject"] for each in visits} == {"Ada", "Grace"}


def test_a_poor_face_gets_a_suggestion_and_teaches_the_next_ones_name(client):
    door = Gallery.create(client, **NAMELESS)
    seen = [poorly_seen(door, person, shot) for person, shot in [(0, 4), (7, 5)]]
    door.add("Ada", *faces(0)), door.add("Grace", *faces(1))
    first, stranger = (door.get("visits", each["id"]) for each in seen)
    assert 28 <= first["box"]["width"] <= 40
    assert (first["subject"], first["suggestion"]["subject"]) == (None, "Ada")
    assert (stranger["has_picture"], stranger["suggestion"]) == (True, None)
    assert door.get("unknown")["total"] == 0  # such faces can't be told from each other

    taught = ok(correct(door, first, subject_id=first["suggestion"]["subject_id"], learn=True))
    assert (taught["subject"], taught["reason"], taught["suggestion"]) == ("Ada", None, None)
    assert (taught["has_picture"], picture(door, first).status_code) == (False, 404)
    assert door.get("subjects", "Ada")["images"][-1]["id"] == taught["image_id"]
    assert ok(correct(door, first, subject="Ada", learn=True)) == taught
    again = poorly_seen(door, 0, 4)
    assert (again["subject"], again["score"] > first["suggestion"]["score"]) == ("Ada", True)


def test_teaching_is_questioned_and_a_refusal_changes_nothing(client):
    door = door_of(client, **ALL)
    ada, stranger = visit(door, 0), visit(door, 7)
    taught = ok(correct(door, ada, subject="Ada", learn=True))
    assert refusal(correct(door, ada, subject="Grace", learn=True)) == (409, "looks_like_other")
    assert refusal(correct(door, ada, subject="New", learn=True)) == (409, "looks_like_other")
    assert refusal(correct(door, stranger, subject="Grace", learn=True)) == (409, "unlike_own")
    assert door.get("visits")["items"] == [stranger, taught]
    assert image_counts(door) == {"Ada": 4, "Grace": 3}


def test_correcting_again_undoes_the_teaching_even_after_the_picture_has_gone(client):
    door = door_of(client, **NAMELESS)
    logged = visit(door, 7)
    wrong = ok(correct(door, logged, subject="Grace", learn=True, force=True))
    right = ok(correct(door, logged, subject="Edsger", learn=True))
    assert door.request("GET", "images", wrong["image_id"]).status_code == 404
    assert image_counts(door) == {"Ada": 3, "Grace": 3, "Edsger": 1}
    assert door.who(face(7, 5)) == right["subject"] == "Edsger"

    assert ok(correct(door, logged, subject=None)) == logged | {"has_picture": False}
    assert (image_counts(door)["Edsger"], door.who(face(7, 5))) == (0, None)


def test_a_taught_image_is_the_subjects_own(client):
    door = door_of(client, **ALL)
    deleted, moved, kept = (
        ok(correct(door, visit(door, 0, shot, source=str(shot)), subject="Ada", learn=True))
        for shot in (3, 4, 5)
    )
    door.delete("images", deleted["image_id"])
    assert door.get("visits", deleted["id"]) == deleted | {"image_id": None}
    ok(door.request("PATCH", "images", moved["image_id"], json={"subject": "Grace"}))
    assert door.get("visits", moved["id"])["subject"] == "Grace"
    door.delete("visits", kept["id"])
    ok(door.request("PATCH", json={"keep_visits_days": 0}))
    assert image_counts(door) == {"Ada": 4, "Grace": 4}


def test_an_image_stays_while_another_visit_has_taught_the_same_frame(client):
    door = door_of(client, **ALL)
    twice = [visit(door, 0, source=source) for source in "ab"]
    assert len({ok(correct(door, v, subject="Ada", learn=True))["image_id"] for v in twice}) == 1
    for each, left in zip(twice, (4, 3), strict=True):
        ok(correct(door, each, subject="Ada"))
        assert image_counts(door)["Ada"] == left


def test_a_name_comes_off_and_the_face_becomes_a_known_strangers_and_back(client):
    door = door_of(client, **ALL)
    logged = visit(door, 7)
    ok(correct(door, logged, subject="Ada", learn=True, force=True))
    assert door.get("unknown")["total"] == 0
    marked = ok(door.request("POST", "visits", logged["id"], "stranger", json={"label": "post"}))
    assert (marked["subject"], marked["reason"]) == (None, "known_stranger")
    assert [each["id"] for each in door.get("strangers")["items"]] == [marked["image_id"]]
    again = visit(door, 7, 5, source="gate")
    assert (again["reason"], again["has_picture"]) == ("known_stranger", True)

    assert ok(correct(door, logged, subject=None)) == logged
    assert (door.get()["stranger_count"], door.get()["image_count"]) == (0, 6)
    assert door.get("visits", again["id"])["reason"] == "corrected"
    assert door.get("unknown")["items"][0]["visit_count"] == 2
    ada = visit(door, 0)
    assert refusal(door.request("POST", "visits", ada["id"], "stranger"))[1] == "looks_like_other"


def test_a_print_an_unusable_face_and_no_face_can_be_named_but_not_taught(local):
    door = door_of(local.client, require_live=True, **ALL)
    (sharp,) = standing(0, 1)
    frames = printed(encoded(sharp)), sharp.filter(ImageFilter.GaussianBlur(5))
    logged = [ok(post_frames(door, [each]))["visits"][0] for each in frames]
    assert [each["reason"] for each in logged] == ["not_live", "poor_quality"]
    logged.append(ok(door.request("POST", "visits", "manual", json={"subject": "Grace"}), 201))
    codes = ["invalid_request", "poor_quality", "invalid_request"]
    for each, code in zip(logged, codes, strict=True):
        assert ok(correct(door, each, subject="Ada"))["subject"] == "Ada"
        assert refusal(correct(door, each, subject="Ada", learn=True, force=True)) == (422, code)
    assert image_counts(door)["Ada"] == 3


def test_bad_corrections_are_refused_and_visits_belong_to_their_gallery(local):
    door, other = door_of(local.client, **ALL), Gallery.create(local.client, **ALL)
    ada = visit(door, 0)
    both = {"subject": "Ada", "subject_id": ada["subject_id"]}
    for body in {}, {"learn": True}, {"subject": ""}, {"subject": None, "learn": True}, both:
        assert refusal(correct(door, ada, **body)) == (422, "invalid_request")
    assert refusal(correct(door, ada, subject_id="nobody's")) == (404, "not_found")
    with local.client_with(local.new_key("identify")) as kiosk:
        unseen = poorly_seen(door.through(kiosk), 7, 4)
        assert (unseen["has_picture"], unseen["suggestion"]) == (False, None)
        for gallery, status in (other, 404), (door.through(kiosk), 403):
            for method in "GET", "DELETE":
                assert gallery.request(method, "visits", ada["id"]).status_code == status
            assert picture(gallery, ada).status_code == status
            assert correct(gallery, ada, subject=None).status_code == status
    assert door.get("visits", ada["id"]) == ada


def test_a_visit_that_is_erased_while_it_is_taught_stays_erased(server, monkeypatch):
    door = door_of(server.client, **NAMELESS)
    logged, examined = visit(door, 7), correcting.examined

    def examine_then_erase(*arguments):
        ok(door.request("PATCH", json={"keep_unknown_days": 0}))
        return examined(*arguments)

    monkeypatch.setattr(correcting, "examined", examine_then_erase)
    with beside(server) as service, pytest.raises(InvalidRequest, match="no face to teach"):
        correcting.correct(
            service, galleries.find(service, door.name), logged["id"], "E", learn=True
        )
    assert door.names() == ["Ada", "Grace"]


def test_a_camera_keeps_to_a_correction_of_someone_who_is_still_in_view(server):
    door = door_of(server.client, **NAMELESS)
    with beside(server) as service:
        camera = Rehearsal(service, door.name)
        camera.show(standing(7, 1) + [frame((7, 4, 100 + 4 * step)) for step in range(15)])
        (logged,) = door.get("visits")["items"]
        ok(correct(door, logged, subject="Grace"))
        camera.show([frame((7, 4, 160 - 4 * step)) for step in range(5)], every=1)
        camera.finish()
    (later,) = door.get("visits")["items"]
    assert (later["subject"], later["has_picture"]) == ("Grace", False)
    assert later["ended_at"] > logged["ended_at"]


@pytest.mark.parametrize(
    "how",
    [
        *("subject", "visit", "corrected", "undone", "lowered", "log off", "emptied", "poor"),
        pytest.param("expired", marks=pytest.mark.full),
    ],
)
def test_a_members_picture_goes_to_the_byte(local, how):
    settings = {"keep_unknown_days": 0} if how in ("corrected", "undone") else {}
    door = Gallery.create(local.client, **ALL | settings)
    logged = poorly_seen(door, 5, 4) if how == "poor" else None
    door.add("Barbara", *faces(5))
    if not logged:
        with beside(local) as service:
            logged = decided(service, door.name, 5)(2 * DAY).model_dump()
    (vector,) = query(local, f"SELECT vector FROM pictures WHERE visit_id = {logged['id']}")
    stored = traces(picture(door, logged).content[700:]) + traces(vector)
    needles = [needle for needle in stored if len(set(needle)) > 4]
    assert len(found(needles, on_disk(local.data_dir))) > 0.7 * len(needles)

    match how:
        case "subject" | "poor":
            door.delete("subjects", "Barbara")
        case "visit":
            door.delete("visits", logged["id"])
        case "corrected" | "undone":
            ok(correct(door, logged, subject="Barbara", learn=how == "undone"))
            ok(correct(door, logged, subject=None))
        case "lowered":
            ok(door.request("PATCH", json={"keep_pictures_days": 1}))
        case "log off":
            ok(door.request("PATCH", json={"keep_visits_days": 0}))
        case "emptied":
            ok(door.request("POST", "empty"), 204)
        case "expired":
            let_expire(local, door.name, keep_pictures_days=1)
            assert picture(door, logged).status_code == 404
            eventually(lambda: not found(needles, on_disk(local.data_dir)))
    assert found(needles, on_disk(local.data_dir)) == []


def test_a_named_visitors_visits_are_in_their_export_and_go_with_them(client):
    door = door_of(client, **ALL)
    theirs = [visit(door, 7, shot, source=str(shot)) for shot in range(3)]
    other = visit(door, 8)
    visitor = door.get("unknown")["items"][0]
    body = {"subject": "Edsger", "faces": [visitor["faces"][0]["id"]]}
    named = ok(door.request("POST", "unknown", visitor["id"], "name", json=body), 201)
    assert [each["subject"] for each in door.get("visits")["items"]] == [None, *["Edsger"] * 3]

    export = zipfile.ZipFile(
        io.BytesIO(client.get(f"/v1/subjects/{named['subject_id']}/export").content)
    )
    for each in theirs:
        assert export.read(f"visits/{each['id']}.jpg") == picture(door, each).content
    assert f"visits/{other['id']}.jpg" not in export.namelist()
    door.delete("subjects", "Edsger")
    assert door.get("visits")["items"] == [other]


def test_a_visitors_face_outlives_its_visit(client):
    door = door_of(client, **NAMELESS)
    visit(door, 7)
    before = door.get("unknown")
    ok(door.request("PATCH", json={"keep_visits_days": 0}))
    assert (door.get("unknown"), before["total"]) == (before, 1)


def test_a_visit_is_logged_by_hand(client):
    door = door_of(client)

    def manual(**body):
        return door.request("POST", "visits", "manual", json=body)

    assert refusal(manual(subject="Ada")) == (422, "invalid_request")
    ok(door.request("PATCH", json=ALL))
    logged = ok(manual(subject="ada", source=" desk "), 201)
    expected = {"subject": "Ada", "source": "desk", "score": None, "box": None, "reason": None}
    assert logged.items() >= (expected | {"has_picture": False}).items()
    assert door.get("visits")["items"] == [logged]
    assert refusal(manual(subject="Adda")) == refusal(manual(subject_id="x")) == (404, "not_found")
    assert (
        refusal(manual()) == refusal(manual(subject="Ada", source="\0")) == (422, "invalid_request")
    )


def test_the_log_is_filtered_by_local_days_source_and_name(client):
    door = door_of(client, keep_visits_days=30)
    day = (datetime.now(UTC) - timedelta(days=5)).date()
    # In Tokyo, the next day begins at 15:00 UTC.
    for person, source, time in (0, "late", "15:00:00"), (7, "early", "14:59:59"):
        visit(door, person, source=source, recorded_at=f"{day}T{time}Z")

    def sources(**params):
        return [each["source"] for each in door.get("visits", **params)["items"]]

    assert sources(until=day) == sources(until=f"{day}T15:00:00Z") == ["early", "late"]
    assert sources(order="time") == ["late", "early"]
    assert sources(until=day, tz="Asia/Tokyo") == sources(named=False) == ["early"]
    assert sources(since=day + timedelta(days=1), tz="Asia/Tokyo") == ["late"]
    assert sources(source="late") == sources(named=True) == ["late"]
    assert sources(until="0001-01-01", tz="Asia/Tokyo") == sources(source="lat") == []
    assert len(sources(until="9999-12-31", tz="America/Lima")) == 2
    assert door.get("visits", "sources")["items"] == ["early", "late"]
    table = door.request("GET", "visits.csv", params={"tz": "Asia/Tokyo", "until": day}).text
    assert [row["ended_at"] for row in csv.DictReader(io.StringIO(table))] == [
        f"{day}T23:59:59+09:00"
    ]
    for wrong in {"tz": "Asia"}, {"tz": "+09:00"}, {"until": "2027-02-30"}, {"source": "\0"}:
        assert refusal(door.request("GET", "visits", params=wrong)) == (422, "invalid_request")
