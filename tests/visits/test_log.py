"""The log: what goes in, how it is read, and how it goes again."""

import csv
import io
import json
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest

from facespace.service import galleries, keys
from facespace.service.features.opening import open_gallery
from facespace.service.subjects import catalog
from facespace.store import pictures, visits
from tests.production.test_erasure import on_disk, query
from tests.support.api import Gallery, ok, refusal
from tests.support.films import clip, post_clip, post_frames, standing
from tests.support.keeping import DAY, beside, decided, door_of, let_expire, visit
from tests.support.photos import face
from tests.support.server import Server, eventually
from tests.support.tiers import full


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("log") / "data") as server:
        yield server


def sources(door, **params):
    return [each["source"] for each in door.get("visits", **params)["items"]]


def test_by_default_and_from_identify_nothing_is_stored(local):
    door = door_of(local.client)
    settings = {"require_live": False, "keep_visits_days": 0, "keep_unknown_days": 0}
    assert door.get().items() >= settings.items()
    with beside(local) as service:
        before = service.database.data_version()
        assert (visit(door, 0)["id"], visit(door, 7)["id"]) == (None, None)
        assert service.database.data_version() == before

    ok(door.request("PATCH", json={"keep_visits_days": 1, "keep_unknown_days": 1}))
    for person in (0, 7):
        door.identify(face(person, 4))
        ok(door.send("verify", face(person, 4), subject="Ada"))
    assert door.get("visits") == door.get("unknown") == {"items": [], "total": 0}


@pytest.mark.parametrize("days", [-1, 3651, True, "7", None])
def test_an_unusable_number_of_days_is_refused(local, days):
    created = local.client.post("/v1/galleries", json={"name": "never", "keep_visits_days": days})
    assert refusal(created) == (422, "invalid_request")


def test_the_log_says_who_came_when(server):
    door = door_of(server.client, keep_visits_days=30)
    with beside(server) as service:
        earlier = decided(service, door.name, 0)(ago=2 * DAY, source="gate")
    ada, stranger, grace = (visit(door, person, source="door") for person in (0, 7, 1))

    listed = door.get("visits")
    assert listed["items"][:3] == [grace, stranger, ada]
    assert (listed["total"], stranger["subject"], grace["subject"]) == (4, None, "Grace")
    assert door.get("visits", limit=1, offset=1) == {"items": [stranger], "total": 4}
    assert door.get("visits", after=earlier.id)["items"] == [ada, stranger, grace]
    assert sources(door, subject_id=ada["subject_id"]) == ["door", "gate"]
    assert sources(door, subject_id="nobody's") == []
    assert sources(Gallery.create(server.client), subject_id=ada["subject_id"]) == []
    assert door.get("visits", since=stranger["ended_at"])["items"] == [grace, stranger]
    yesterday = datetime.now(UTC) - timedelta(days=1)
    for since in (yesterday.isoformat(), f"{yesterday:%Y-%m-%d}", int(yesterday.timestamp())):
        assert sources(door, since=since) == ["door"] * 3
    assert len(sources(door, since="0001-01-01T00:00:00+05:00")) == 4
    assert sources(door, since="9999-12-31") == []
    assert refusal(door.request("GET", "visits", params={"since": "noon"}))[0] == 422

    ok(door.request("PATCH", "subjects", "Grace", json={"name": "G", "display_name": "Grace H."}))
    assert door.get("visits")["items"][0] == grace | {"subject": "G", "display_name": "Grace H."}


def test_repeats_at_one_source_within_a_minute_are_one_visit(server):
    door = door_of(server.client, keep_visits_days=1)
    ok(door.send("strangers", face(7, 4), label="courier"), 201)
    with beside(server) as service:
        ada, grace, courier = (decided(service, door.name, person) for person in (0, 1, 7))
        first, *repeats = (ada(ago, "door") for ago in (300, 250, 200, 330))
        assert {each.id for each in repeats} == {first.id}
        assert courier(50, "door").id == courier(0, "door").id
        others = [
            ada(130, "door"),
            ada(400, "door"),
            ada(300, "gate"),
            ada(300),
            grace(300, "door"),
        ]
        assert len({first.id, *(each.id for each in others)}) == 6
    joined, logged_courier, *_ = door.get("visits", after=0)["items"]
    assert datetime.fromisoformat(joined["started_at"]) == repeats[2].started_at
    assert datetime.fromisoformat(joined["ended_at"]) == repeats[1].ended_at
    assert (logged_courier["subject"], logged_courier["reason"]) == (None, "known_stranger")


def times_of(visit):
    return [datetime.fromisoformat(visit[at]) for at in ("started_at", "ended_at")]


def test_clips_that_are_uploaded_in_a_row_keep_their_own_times(server):
    door, film = door_of(server.client, keep_visits_days=2), clip(standing(0, 11))
    noon = datetime.now(timezone(timedelta(hours=-5))).replace(microsecond=0) - timedelta(days=1)
    starts = [noon, noon + timedelta(hours=1), noon - timedelta(hours=1)]
    answers = [ok(post_clip(door, film, recorded_at=at.isoformat()))["visits"][0] for at in starts]
    assert door.get("visits", after=0)["items"] == answers
    assert [times_of(each) for each in answers] == [
        [at, at + timedelta(seconds=1)] for at in starts
    ]
    assert times_of(visit(door, 1, recorded_at=noon.isoformat())) == [noon, noon]

    expired = visit(door, 0, recorded_at=(noon - timedelta(days=2)).isoformat())
    assert (expired["subject"], expired["id"], door.get("visits")["total"]) == ("Ada", None, 4)


def test_a_deletion_does_not_win_over_an_older_recording_that_arrives_after_it(local):
    door = door_of(local.client, keep_unknown_days=1)
    door.delete("subjects", "Grace")
    visit(door, 7, recorded_at=(datetime.now(UTC) - timedelta(hours=1)).isoformat())
    assert door.get("unknown")["total"] == 1


def test_a_recordings_time_must_be_past_and_have_an_offset_and_a_key_that_may_write(local):
    door, now = door_of(local.client), datetime.now(UTC)
    ahead = (now + timedelta(minutes=1)).isoformat()
    for text in ahead, "2020-01-01T10:00:00", "2020-01-01", "noon", "0001-01-01T00:00+05:00":
        assert refusal(post_frames(door, [face(0)], recorded_at=text)) == (422, "invalid_request")
    with local.client_with(local.new_key("identify")) as kiosk:
        sent = post_frames(door.through(kiosk), [face(0)], recorded_at=now.isoformat())
    assert refusal(sent) == (403, "forbidden")


def test_a_key_that_may_not_read_the_log_learns_nothing_of_it_and_moves_no_start(local):
    door = door_of(local.client, keep_visits_days=1)
    logged, long_clip = visit(door, 0), clip(standing(0, 40), rate=1)
    with local.client_with(local.new_key("identify")) as kiosk:
        (again,) = ok(post_clip(door.through(kiosk), long_clip))["visits"]
        assert visit(door.through(kiosk), 1)["id"] is again["id"] is None
    started, ended = times_of(again)
    assert (ended - started).total_seconds() == pytest.approx(39)
    grace, ada = door.get("visits")["items"]
    assert (grace["subject"], ada["id"]) == ("Grace", logged["id"])
    assert times_of(ada) == [times_of(logged)[0], ended]


def test_repeats_that_arrive_at_once_are_one_visit(server):
    door = door_of(server.client, keep_visits_days=1)
    with ThreadPoolExecutor(6) as pool:
        assert len({each["id"] for each in pool.map(lambda _: visit(door, 0), range(6))}) == 1
    assert door.get("visits")["total"] == 1


def test_logging_leaves_the_revision_and_the_index_alone(local):
    door = door_of(local.client, keep_visits_days=1, keep_unknown_days=1)
    with beside(local) as service:
        before = galleries.find(service, door.name)
        with open_gallery(service, before).index() as loaded:
            indexed = loaded.row
        assert visit(door, 0)["id"] < visit(door, 7)["id"]
        with open_gallery(service, before).index() as loaded:
            assert loaded.row is indexed
        assert galleries.find(service, door.name) == before


def test_many_wait_for_a_visit_that_another_process_logs(server):
    door = door_of(server.client, keep_visits_days=1)
    last = visit(door, 0)
    assert door.get("visits", after=last["id"], wait=0.3) == {"items": [], "total": 0}
    assert door.get("visits", after=0, wait=600)["items"] == [last]
    # More than the server has threads, database connections or places in its queue.
    with ThreadPoolExecutor(80) as pool, beside(server) as service:
        waiting = [pool.submit(door.get, "visits", after=last["id"], wait=90) for _ in range(79)]
        for_ada = pool.submit(
            door.get, "visits", after=last["id"], subject_id=last["subject_id"], wait=90
        )
        time.sleep(1)
        assert visit(door, 0)["id"] == last["id"]
        assert not any(each.done() for each in waiting)
        grace = decided(service, door.name, 1)()
        assert {each.result()["items"][0]["id"] for each in waiting} == {grace.id}
        assert not for_ada.done()
        visit(door, 0, source="gate")
        assert [each["source"] for each in for_ada.result()["items"]] == ["gate"]


@pytest.mark.full
def test_a_wait_ends_with_its_key_its_gallery_or_the_server(tmp_path):
    with Server(tmp_path / "data") as server, ThreadPoolExecutor() as pool:
        door = door_of(server.client, keep_visits_days=1)
        doomed, quiet = Gallery.create(server.client), Gallery.create(server.client)
        with beside(server) as service:
            key = keys.create(service, "write", None).key
            own = (
                server.client_with(key),
                server.client,
                server.client_with(keys.create(service, "write", None).key),
            )
            revoked, deleted, stopped = (
                pool.submit(gallery.through(client).request, "GET", "visits", params={"wait": 600})
                for gallery, client in zip((door, doomed, quiet), own, strict=True)
            )
            time.sleep(1)
            keys.revoke(service, key)
        visit(door, 0)
        doomed.delete()
        assert refusal(revoked.result()) == (401, "unauthorized")
        assert refusal(deleted.result()) == (404, "not_found")
        server.stop()
        assert ok(stopped.result())["items"] == []


def test_the_csv_has_every_visit_and_names_stay_text(server):
    door = door_of(server.client, keep_visits_days=1)
    ok(door.request("PATCH", "subjects", "Ada", json={"name": "=1+1", "display_name": 'Zoë, "Z"'}))
    ada = visit(door, 0, source="@door")
    with beside(server) as service, service.write() as connection:
        row, now = visits.get(connection, ada["id"]), time.time()
        same = {"gallery_id": galleries.find(service, door.name).id, "evidence": row.evidence}
        more = [visits.add(connection, now, now, **same) for _ in range(1100)]

    def rows(**params):
        response = door.request("GET", "visits.csv", params=params)
        assert response.headers["content-type"] == "text/csv; charset=utf-8"
        return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))

    assert [int(each["id"]) for each in rows()] == [ada["id"], *more]
    (own,) = rows(subject_id=ada["subject_id"])
    assert (own["subject"], own["display_name"], own["source"]) == ("'=1+1", 'Zoë, "Z"', "'@door")
    assert (own["started_at"], float(own["score"])) == (ada["started_at"], ada["score"])
    assert rows(after=more[-1]) == []


@pytest.mark.parametrize(
    "how",
    ["subject", "lowered", "off", "emptied", "gallery", full("expired")],
)
def test_visits_go_to_the_byte(local, how):
    door, source = door_of(local.client, keep_visits_days=1), f"door that saw {how}"
    with beside(local) as service:
        decided(service, door.name, 0)(DAY / 2, source)
    visit(door, 1, source="stays")

    def traces():
        return source.encode() in on_disk(local.data_dir)

    assert traces()
    match how:
        case "subject":
            door.delete("subjects", "Ada")
        case "lowered" | "off":
            ok(door.request("PATCH", json={"keep_visits_days": 0.25 if how == "lowered" else 0}))
        case "emptied":
            ok(door.request("POST", "empty"), 204)
        case "gallery":
            door.delete()
        case "expired":
            let_expire(local, door.name, keep_visits_days=0.25)
            eventually(lambda: not traces())
    assert not traces()
    if how != "gallery":
        ok(door.request("PATCH", json={"keep_visits_days": 9}))
        assert sources(door) == ([] if how in ("off", "emptied") else ["stays"])


@pytest.mark.full
def test_visits_expire_on_both_databases_and_only_when_due(server):
    door = door_of(server.client, keep_visits_days=2, keep_unknown_days=2)
    with beside(server) as service:
        gallery_id = galleries.find(service, door.name).id
        assert decided(service, door.name, 7)(DAY + 1, "old").id
        young = decided(service, door.name, 8)(DAY - 600, "young")
        let_expire(server, door.name, keep_visits_days=1, keep_unknown_days=1)
        assert sources(door) == ["young"]

        def stored():
            with service.read() as connection:
                return visits.ids(connection, gallery_id), pictures.ids(connection, gallery_id)

        eventually(lambda: stored()[0] == [young.id] and len(stored()[1]) == 1)


@pytest.mark.full
def test_a_watcher_logs_and_expires_without_a_server(tmp_path):
    with Server(tmp_path / "data") as server:
        door = door_of(server.client, keep_visits_days=3)
    with beside(server) as service:
        assert decided(service, door.name, 1)(2 * DAY, "long ago").id
    let_expire(server, door.name, keep_visits_days=1)
    (tmp_path / "door.mp4").write_bytes(clip(standing(0, 10)))
    printed = json.loads(server.run("watch", door.name, tmp_path / "door.mp4").stdout)
    assert query(server, "SELECT id FROM visits") == [printed["id"]]
    assert b"long ago" not in on_disk(server.data_dir)


@pytest.mark.full
@pytest.mark.parametrize("how", ["subject", "emptied", "off", "gallery"])
def test_a_visit_decided_before_an_erasure_is_not_stored_after_it(server, how):
    door = door_of(server.client, keep_visits_days=1, keep_unknown_days=1)
    with beside(server) as service:
        gallery_id = galleries.find(service, door.name).id
        ada, stranger = decided(service, door.name, 0), decided(service, door.name, 7)
        match how:
            case "subject":
                door.delete("subjects", "Ada")
            case "emptied":
                ok(door.request("POST", "empty"), 204)
            case "off":
                ok(door.request("PATCH", json={"keep_visits_days": 0, "keep_unknown_days": 0}))
            case "gallery":
                door.delete()
        assert ada().id is None
        nameless = stranger().id
        with service.read() as connection:
            assert visits.ids(connection, gallery_id) == ([nameless] if how == "subject" else [])
            assert pictures.ids(connection, gallery_id) == []


def test_visits_follow_a_merge_and_are_in_the_persons_export(server):
    door = door_of(server.client, keep_visits_days=1)
    ok(door.send("strangers", face(7, 4)), 201)
    ada, _, _, _ = (visit(door, person, source=f"p{person}") for person in (0, 1, 7, 8))
    with beside(server) as service:
        catalog.update(service, galleries.find(service, door.name), "Grace", name="Ada", merge=True)
    (stranger,) = door.get("strangers")["items"]
    ok(door.request("PATCH", "images", stranger["id"], json={"subject": "Ada"}))
    own = door.get("visits", subject_id=ada["subject_id"], after=0)["items"]
    assert [(each["subject"], each["reason"], each["source"]) for each in own] == [
        ("Ada", None, f"p{n}") for n in (0, 1, 7)
    ]
    exported = server.client.get(f"/v1/subjects/{ada['subject_id']}/export").content
    assert json.loads(zipfile.ZipFile(io.BytesIO(exported)).read("visits.json")) == own
    door.delete("subjects", "Ada")
    assert sources(door) == ["p8"]


@pytest.mark.full
def test_a_backup_has_the_log_and_an_export_only_the_settings(new_server, tmp_path):
    server = new_server().start()
    settings = {"keep_visits_days": 7, "keep_unknown_days": 0.5, "kiosk_notice": "Smile"}
    door = door_of(server.client, **settings)
    visit(door, 0), visit(door, 7)
    held = door.get("visits"), door.get("unknown")
    ok(door.request("PATCH", json={"require_live": True}))
    server.run_json("backup", tmp_path / "backup")
    server.run_json("export", door.name, tmp_path / "door.zip")

    other = Server(tmp_path / "other")
    other.run_json("restore", tmp_path / "backup")
    other.run_json("import", "copy", tmp_path / "door.zip")
    with other:
        restored, copy = door.through(other.client), Gallery(other.client, "copy")
        assert (restored.get("visits"), restored.get("unknown")) == held
        assert copy.get().items() >= (settings | {"require_live": True}).items()
        assert copy.get("visits")["total"] == copy.get("unknown")["total"] == 0
