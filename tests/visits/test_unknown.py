"""Unknown visitors: which faces are kept, how they are grouped and named, and how they go."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image, ImageFilter

from facespace.errors import NotFound
from facespace.service import erasure, galleries
from facespace.service.embedders import catalog
from facespace.service.galleries.records import VisitSettings
from facespace.service.subjects import enrollment
from facespace.service.unknown import visitors
from facespace.service.unknown.erasure import delete_visitor
from facespace.service.visits import keeping, naming
from facespace.service.visits.scene import Viewing
from facespace.service.visits.uploads import Recording, VisitRequest
from facespace.store import pictures
from tests.production.test_erasure import found, on_disk, query, traces
from tests.support import backups
from tests.support.api import Gallery, ok, refusal
from tests.support.films import frame, post_frames, standing
from tests.support.keeping import DAY, beside, decided, door_of, let_expire, visit
from tests.support.liveness import printed, with_stand_in
from tests.support.photos import PATTERN_GALLERY, encoded, face, faces
from tests.support.server import Server, eventually

KEEPING = {"keep_visits_days": 7, "keep_unknown_days": 7}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unknown")
    with Server(folder / "data", **with_stand_in(folder / "networks")) as server:
        yield server


def come(door, person, *shots):
    """Each visit at a source of its own, so that none is a repeat."""
    return [visit(door, person, shot, source=f"{person}.{shot}") for shot in shots]


def listed(door):
    """The visitors by the person whom their sources name. Fails if one has two people's faces."""
    by_person = {}
    for visitor in door.get("unknown")["items"]:
        (person,) = {int(source.partition(".")[0]) for source in visitor["sources"]}
        assert person not in by_person
        by_person[person] = visitor
    return by_person


def name(door, visitor, **body):
    return door.request("POST", "unknown", visitor["id"], "name", json=body)


def test_visitors_are_grouped_and_naming_one_enrolls_their_best_faces(client):
    door = door_of(client, **KEEPING)
    come(door, 8, 0, 1), come(door, 7, 0, 1, 2, 3, 4, 5), come(door, 9, 0), come(door, 0, 4)
    before = listed(door)
    assert [(who, each["visit_count"]) for who, each in before.items()] == [(7, 6), (8, 2), (9, 1)]
    assert before[7]["first_seen_at"] < before[7]["last_seen_at"]
    assert door.get("unknown", limit=1, offset=1) == {"items": [before[8]], "total": 3}

    enrolled = ok(name(door, before[7], subject="Edsger"), 201)
    assert len(enrolled["images"]) == len(before[7]["faces"]) == 5
    assert (door.who(face(7, 6)), door.who(face(8, 6))) == ("Edsger", None)
    assert listed(door) == {8: before[8], 9: before[9]}
    assert refusal(name(door, before[7], subject="Twice")) == (404, "not_found")
    assert door.names() == ["Ada", "Grace", "Edsger"]


def test_a_visitor_can_join_an_existing_subject_and_a_slip_is_questioned(client):
    door = Gallery.create(client, **KEEPING)
    assert come(door, 0, 4, 5)[0]["reason"] == "empty_gallery"
    door.add("Ada", *faces(0)), door.add("Grace", *faces(1))
    come(door, 7, 0)
    ada, stranger = listed(door).values()

    assert refusal(name(door, ada, subject="Grace")) == (409, "looks_like_other")
    assert refusal(name(door, stranger, subject="Grace")) == (409, "unlike_own")
    assert refusal(name(door, ada, subject_id="gone")) == (404, "not_found")
    for body in ({}, {"subject": "a/b"}, {"subject": "Ada", "faces": []}):
        assert refusal(name(door, ada, **body)) == (422, "invalid_request")
    assert list(listed(door).values()) == [ada, stranger]

    ok(name(door, ada, subject_id=door.get("subjects", "Ada")["id"]), 201)
    ok(name(door, stranger, subject="Grace", force=True), 201)
    assert [each["image_count"] for each in door.get("subjects")["items"]] == [5, 4]


def test_a_visitor_can_become_a_known_stranger(client):
    door = door_of(client, **KEEPING)
    come(door, 7, 0, 1)
    made = door.request(
        "POST", "unknown", listed(door)[7]["id"], "stranger", json={"label": "post"}
    )
    assert ok(made, 201)["label"] == "post"
    assert come(door, 7, 2)[0]["reason"] == "known_stranger"
    assert listed(door) == {}


def test_naming_enrolls_only_faces_that_were_listed(client):
    door = door_of(client, **KEEPING)
    come(door, 7, 0, 1), come(door, 8, 0)
    first = listed(door)
    come(door, 8, 1, 2)
    assert listed(door)[8]["id"] == first[8]["id"]
    come(door, 7, 2)

    assert len(ok(name(door, first[7], subject="Edsger"), 201)["images"]) == 2
    seen = [each["id"] for each in first[8]["faces"]]
    theirs = first[7]["faces"][0]["id"]
    assert refusal(name(door, first[8], subject="B", faces=[*seen, theirs]))[0] == 404
    assert len(ok(name(door, first[8], subject="Barbara", faces=seen), 201)["images"]) == 1
    assert listed(door) == {}


def test_visitors_who_turn_out_to_be_one_get_a_new_id_and_listings_agree(server):
    door = door_of(server.client, **KEEPING)
    come(door, 7, 0, 1)
    with beside(server) as service, service.write() as connection:
        kept_ids = pictures.ids(connection, galleries.find(service, door.name).id)
        for face_id, visitor in zip(kept_ids, ("one", "other"), strict=True):
            pictures.update(connection, face_id, {"visitor": visitor})
    with ThreadPoolExecutor(4) as pool:
        (joined,) = set(pool.map(lambda _: listed(door)[7]["id"], range(4)))
    assert joined not in ("one", "other")
    assert refusal(name(door, {"id": "one"}, subject="Edsger")) == (404, "not_found")


def test_an_unknown_visitors_repeats_are_one_visit(client):
    door = door_of(client, **KEEPING)
    first, other, again = (
        visit(door, person, shot, source=f"{person}.0" if person == 8 else "7.0")
        for person, shot in [(7, 0), (8, 0), (7, 1)]
    )
    assert first["id"] == again["id"] != other["id"]
    assert listed(door)[7]["visit_count"] == 1
    assert visit(door, 9, 0, source="7.0")["id"] != first["id"]


def test_thumbnails_show_each_face_to_its_own_gallery_only(client):
    door, other = door_of(client, **KEEPING), Gallery.create(client, **KEEPING)
    come(door, 7, 0, 1)
    visitor = listed(door)[7]

    def thumbnail(gallery=door, visitor_id=visitor["id"], **params):
        return gallery.request("GET", "unknown", visitor_id, "thumbnail", params=params)

    best, second = (thumbnail(face=each["id"]).content for each in visitor["faces"])
    assert thumbnail().content == best != second
    assert max(Image.open(io.BytesIO(thumbnail(size=64).content)).size) == 64
    for response in (
        thumbnail(other),
        thumbnail(face="another"),
        thumbnail(visitor_id="\0"),
        other.request("DELETE", "unknown", visitor["id"]),
        name(other, visitor, subject="Edsger"),
    ):
        assert refusal(response) == (404, "not_found")


def test_poor_faces_and_prints_are_not_kept(local):
    door = door_of(local.client, require_live=True, **KEEPING)
    (sharp,) = standing(7, 1)
    poor = sharp.filter(ImageFilter.GaussianBlur(4)), sharp.reduce(5), printed(encoded(sharp))
    reasons = [ok(post_frames(door, [each]))["visits"][0]["reason"] for each in poor]
    assert reasons[2] == "not_live"
    assert (door.get("visits")["total"], door.get("unknown")["total"]) == (3, 0)
    ok(post_frames(door, [sharp]))
    assert door.get("unknown")["total"] == 1


def test_a_kept_face_shows_nothing_of_a_member_beside_it(local):
    door = door_of(local.client, **KEEPING)
    visits = ok(post_frames(door, [frame((0, 4, 100), (7, 4, 225))], source="7.beside"))["visits"]
    assert {each["subject"] for each in visits} == {"Ada", None}
    (content,) = query(local, "SELECT content FROM pictures WHERE source = '7.beside'")
    picture = Image.open(io.BytesIO(content)).convert("L")
    middle = picture.height // 2
    darkest, lightest = picture.crop((0, middle - 40, 24, middle + 40)).getextrema()
    assert lightest - darkest < 8


def test_a_gallery_of_pixels_keeps_no_faces(local):
    body = {"name": "crops", "keep_unknown_days": 1, **PATTERN_GALLERY}
    assert refusal(local.client.post("/v1/galleries", json=body)) == (422, "invalid_request")


def test_the_oldest_faces_make_room(server, monkeypatch):
    monkeypatch.setattr(keeping, "MAX_KEPT", 2)
    door = door_of(server.client, keep_unknown_days=1)
    with beside(server) as service:
        for person in (7, 8, 9):
            assert decided(service, door.name, person)(source=f"{person}.4").id is None
    assert listed(door).keys() == {8, 9}


@pytest.mark.full
@pytest.mark.parametrize(
    ("person", "how"),
    list(
        enumerate(
            ["visitor", "subject", "last image", "stranger", "lowered", "expired", "emptied"], 7
        )
    ),
)
def test_kept_faces_go_to_the_byte(local, person, how):
    door = door_of(local.client, **KEEPING)
    come(door, 2, 0)
    with beside(local) as service:
        reports = [decided(service, door.name, person, shot) for shot in (4, 5)]
        reports[0](2 * DAY, f"{person}.4")
        visitor = listed(door)[person]
        reports[1](2 * DAY, f"{person}.5")  # never listed
    where = f"FROM pictures WHERE source IN ('{person}.4', '{person}.5')"
    stored = query(local, f"SELECT substr(content, 700) {where} UNION ALL SELECT vector {where}")
    # A plain background is the same four bytes over and over, in everyone's crop.
    needles = [needle for each in stored for needle in traces(each) if len(set(needle)) > 4]
    assert len(stored) == 4
    assert len(found(needles, on_disk(local.data_dir))) > 0.8 * len(needles)

    match how:
        case "visitor":
            door.delete("unknown", visitor["id"])
        case "subject":
            door.add("Edsger", *faces(person))
            door.delete("subjects", "Edsger")
        case "last image":
            first, last = door.add("Edsger", *faces(person, 2))
            door.delete("images", first["id"])
            assert listed(door).keys() == {2, person}
            door.delete("images", last["id"])
        case "stranger":
            door.delete("strangers", ok(door.send("strangers", face(person)), 201)["id"])
        case "lowered":
            ok(door.request("PATCH", json={"keep_unknown_days": 1}))
        case "expired":
            let_expire(local, door.name, keep_visits_days=1, keep_unknown_days=1)
            eventually(lambda: not found(needles, on_disk(local.data_dir)))
        case "emptied":
            ok(door.request("POST", "empty"), 204)
    assert found(needles, on_disk(local.data_dir)) == []
    assert listed(door).keys() == (set() if how == "emptied" else {2})
    assert door.get("visits")["total"] == {"lowered": 3, "emptied": 0}.get(how, 1)


def test_a_visitor_erased_while_being_named_stays_erased(server, monkeypatch):
    door = door_of(server.client, **KEEPING)
    come(door, 7, 0)
    visitor, examine = listed(door)[7]["id"], naming.examined
    with beside(server) as service:
        gallery, late = galleries.find(service, door.name), decided(service, door.name, 7, 1)

        def examine_then_erase(*arguments):
            portrait = examine(*arguments)
            delete_visitor(service, gallery, visitor)
            return portrait

        monkeypatch.setattr(naming, "examined", examine_then_erase)
        with pytest.raises(NotFound):
            naming.name(service, gallery, visitor, "Edsger")
        late()
    assert (door.names(), listed(door)) == (["Ada", "Grace"], {})


def test_frames_that_were_on_their_way_during_an_erasure_leave_no_face(server):
    door = door_of(server.client, **KEEPING)
    with beside(server) as service:
        began = galleries.find(service, door.name)
        door.delete("subjects", "Ada")
        recording = Recording(service, began, VisitRequest(None, Viewing()))
        recording.add_photo(enrollment.Upload("frame", encoded(standing(0, 1)[0])))
        assert [each.reason for each in recording.visits().visits] == ["below_threshold"]
    assert listed(door) == {}
    come(door, 0, 4)
    assert listed(door).keys() == {0}


@pytest.mark.full
@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("first", ["listing", "erasure"])
def test_kept_faces_follow_a_switch_of_embedder(service, wide, first):
    backups.restore(service, wide.backup)
    gallery = galleries.create(service, "door", visit_settings=VisitSettings(**KEEPING))
    for person, shot in [(7, 4), (7, 5), (8, 4), (9, 4)]:
        decided(service, "door", person, shot)(source=f"{person}.{shot}")
    before = {each.sources[0]: each for each in visitors.page(service, gallery, 9, 0).items}
    uploads = [enrollment.Upload("photo", photo) for photo in faces(8)]
    enrollment.enroll(
        service, gallery, "B", [enrollment.examine(service, gallery, u) for u in uploads]
    )
    catalog.switch_here(service, gallery, "wide", lambda _: None)

    gallery = galleries.find(service, "door")
    if first == "listing":
        after = visitors.page(service, gallery, 9, 0).items
        assert [each.id for each in after] == [each.id for each in before.values()]
    erasure.delete_subject(service, gallery, "B")
    after = visitors.page(service, gallery, 9, 0).items
    assert [each.id for each in after] == [before["7.4"].id, before["9.4"].id]
    assert len(naming.name(service, gallery, after[0].id, "Edsger").images) == 2


def test_a_known_stranger_is_known_before_anyone_is_enrolled(client):
    door = Gallery.create(client, **KEEPING)
    ok(door.send("strangers", face(7)), 201)
    first, again = (visit(door, 7, shot) for shot in (1, 2))
    come(door, 8, 0)
    assert first["id"] == again["id"]
    assert listed(door).keys() == {8}
