"""Who looked at whom, by every door."""

import csv
import io
import sqlite3
import time
import uuid
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from facespace.api.access_logging import UNLOGGED
from facespace.service import access_log
from facespace.service.monitoring.access_entry import Entry
from tests.support.api import Gallery, ok, refusal
from tests.support.keeping import beside
from tests.support.photos import pattern
from tests.support.server import Server, eventually


def entries(client, **params):
    return ok(client.get("/v1/access-log", params={"limit": 10_000, **params}))["items"]


def entry_of(client, response):
    assert response.is_success
    (entry,) = entries(client, request_id=response.headers["x-request-id"])
    return entry


def staff(server, gallery, scope="write", label=None):
    body = {"scope": scope, "gallery": gallery.name, "label": label}
    key = ok(server.client.post("/v1/keys", json=body), 201)
    return key["id"], server.client_with(key["key"])


def test_each_look_and_change_has_an_entry_with_its_key_and_person(server, client):
    gallery = Gallery.of_patterns(client, 2)
    key_id, desk = staff(server, gallery, label="front desk")
    ada, own = gallery.get("subjects", "p0"), gallery.through(desk)
    image = ada["images"][0]["id"]
    about_ada = [
        ("get_subject", own.request("GET", "subjects", "p0")),
        ("get_subject_by_id", desk.get(f"/v1/subjects/{ada['id']}")),
        ("change_subject", own.request("PATCH", "subjects", "p0", json={"display_name": "Ada"})),
        ("enroll", own.enroll("p0", pattern(0, 7))),
        ("get_image", own.request("GET", "images", image)),
        ("export_subject", desk.get(f"/v1/subjects/{ada['id']}/export")),
        ("compreface_download_face", desk.get(f"/api/v1/recognition/faces/{image}/img")),
        ("delete_image", own.request("DELETE", "images", image)),
    ]
    about_nobody = [
        ("list_subjects", own.request("GET", "subjects")),
        ("download_visits", own.request("GET", "visits.csv")),
        ("compreface_list_subjects", desk.get("/api/v1/recognition/subjects")),
    ]
    own.identify(pattern(0))
    own.get()
    assert own.request("GET", "subjects", "nobody").status_code == 404
    assert desk.delete("/api/v1/recognition/subjects/nobody").status_code == 404
    assert own.request("GET", "subjects", params={"limit": -1}).status_code == 422
    assert own.get("visits", after=0)["items"] == []
    ok(client.delete(f"/v1/keys/{key_id}"), 204)

    logged = entries(client, key_id=key_id)[::-1]
    assert [(e["action"], e["request_id"], e["subject_id"]) for e in logged] == [
        (action, response.headers["x-request-id"], subject_id)
        for done, subject_id in [(about_ada, ada["id"]), (about_nobody, None)]
        for action, response in done
    ]
    assert {(each["key_label"], each["gallery"]) for each in logged} == {
        ("front desk", gallery.name)
    }
    assert entries(client, key_id=key_id, subject_id=ada["id"])[::-1] == logged[: len(about_ada)]


def test_a_subjects_thumbnail_is_their_first_images_and_leaves_no_entry(client):
    gallery = Gallery.of_patterns(client, 1)
    ada = gallery.get("subjects", "p0")
    shown = client.get(f"/v1/subjects/{ada['id']}/thumbnail")
    first = gallery.request("GET", "images", ada["first_image"], "thumbnail")
    assert (shown.status_code, shown.content) == (200, first.content)
    assert entries(client, request_id=shown.headers["x-request-id"]) == []
    faceless = ok(gallery.request("POST", "subjects", json={"name": "Grace"}), 201)
    assert refusal(client.get(f"/v1/subjects/{faceless['id']}/thumbnail")) == (404, "not_found")


def test_no_route_that_changes_anything_is_left_out(sqlite_server):
    paths = ok(sqlite_server.client.get("/openapi.json"))["paths"].values()
    methods = {about["operationId"]: method for path in paths for method, about in path.items()}
    assert {name for name in UNLOGGED if methods[name] != "get"} == {"read_import_paths"}


def test_entries_outlast_a_merge_an_erasure_and_their_gallery(client):
    gallery = Gallery.of_patterns(client, 2)
    looked = gallery.request("GET", "subjects", "p0")
    ok(gallery.request("PATCH", "subjects", "p0", json={"name": "p1", "merge": True}))
    kept = gallery.get("subjects", "p1")["id"]
    assert entry_of(client, looked)["subject_id"] == kept

    erased = gallery.request("DELETE", "subjects", "p1")
    assert entries(client, subject_id=kept) == []
    assert entry_of(client, looked)["subject_id"] is None
    expected = {"action": "delete_subject", "gallery": gallery.name, "subject_id": None}
    assert entry_of(client, erased).items() >= expected.items()
    assert entry_of(client, gallery.request("DELETE"))["action"] == "delete_gallery"
    assert entry_of(client, erased)["gallery"] is None


def test_a_request_id_that_could_hold_a_name_is_not_kept(sqlite_server):
    client, chosen = sqlite_server.client, uuid.uuid4().hex
    gallery = Gallery.of_patterns(client)
    key_id, desk = staff(sqlite_server, gallery)
    for request_id in ("Ada-Lovelace", chosen):
        ok(gallery.through(desk).request("GET", "subjects", headers={"X-Request-ID": request_id}))
    assert [each["request_id"] for each in entries(client, key_id=key_id)] == [chosen, None]


def test_a_tied_admin_sees_its_own_gallery_in_a_csv_without_formulas(sqlite_server):
    gallery, other = (Gallery.of_patterns(sqlite_server.client, 1) for _ in range(2))
    _, admin = staff(sqlite_server, gallery, "admin", "=cmd()")
    gallery.through(admin).names()
    other.names()
    listed = entries(admin)
    assert {each["gallery"] for each in listed} == {gallery.name}
    assert listed[-1]["action"] == "create_gallery"
    text = admin.get("/v1/access-log.csv", params={"tz": "Asia/Tokyo"}).content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["id"] for row in rows] == [str(each["id"]) for each in listed]
    assert (rows[0]["key_label"], rows[0]["at"][-6:]) == ("'=cmd()", "+09:00")

    newest, tomorrow = listed[0]["at"], (datetime.now(UTC) + timedelta(days=1)).date()
    assert entries(admin, until=newest[:10], since=listed[-1]["at"][:10])[-1] == listed[-1]
    assert entries(admin, since=tomorrow) == entries(admin, until="2020-01-01") == []
    assert refusal(admin.get("/v1/access-log?tz=Mars")) == (422, "invalid_request")


def test_a_long_csv_has_each_entry_once_though_many_share_a_time(sqlite_server):
    now, key_id = time.time(), 10**9  # no real key of this shared server gets that id
    written = [Entry("get_subject", key_id, None, None, at=now - n % 3) for n in range(2100)]
    with beside(sqlite_server) as service:
        access_log.write(service, written)
    sent = sqlite_server.client.get("/v1/access-log.csv", params={"key_id": key_id})
    rows = list(csv.DictReader(io.StringIO(sent.content.decode("utf-8-sig"))))
    listed = entries(sqlite_server.client, key_id=key_id)
    assert [(int(row["id"]), row["at"]) for row in rows] == [(e["id"], e["at"]) for e in listed]
    assert len(rows) == len(written)


def test_a_persons_export_has_their_entries_without_the_keys_labels(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client, 2)
    key_id, desk = staff(sqlite_server, gallery, "read", "Grace's tablet")
    ada = gallery.through(desk).get("subjects", "p0")
    gallery.through(desk).get("subjects", "p1")
    export = sqlite_server.client.get(f"/v1/subjects/{ada['id']}/export")
    with zipfile.ZipFile(io.BytesIO(export.content)) as archive:
        text = archive.read("access-log.json").decode()
    assert (text.count("get_subject"), text.count(f'"key_id": {key_id},')) == (1, 1)
    assert "Grace" not in text


@pytest.mark.full
def test_commands_leave_entries_that_expire_and_that_hold_no_erased_id(tmp_path):
    photo = tmp_path / "ada.pgm"
    photo.write_bytes(pattern(0))
    with Server(tmp_path / "data") as server:
        gallery = Gallery.of_patterns(server.client)
        server.run_json("enroll", gallery.name, "Ada", photo)
        server.run_json("identify", gallery.name, photo)
        server.run_json("export", gallery.name, tmp_path / "club.zip")
        server.run_json("keys", "create")
        assert server.run("export", "no such gallery", tmp_path / "none.zip").returncode == 1
        logged = entries(server.client)[:3]
        ada = gallery.get("subjects", "Ada")["id"]
        assert [(each["action"], each["gallery"], each["subject_id"]) for each in logged] == [
            ("keys create", None, None),
            ("export", gallery.name, None),
            ("enroll", gallery.name, ada),
        ]
        gallery.delete("subjects", "Ada")
        stored = b"".join(file.read_bytes() for file in server.data_dir.glob("facespace.db*"))
        assert b"delete_subject" in stored
        assert ada.encode() not in stored

    with Server(server.data_dir, access_log_days=0) as off:
        Gallery(off.client, gallery.name).names()
        assert entries(off.client) == []
        with closing(sqlite3.connect(server.data_dir / "facespace.db")) as database:
            eventually(lambda: not database.execute("SELECT * FROM access_log").fetchall())
