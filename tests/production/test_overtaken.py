"""A deletion wins over what began before it, and an index knows a database that isn't its own."""

import http.client
import io
import json
import shutil
import sqlite3
import time
from contextlib import closing, nullcontext, suppress
from functools import partial

import httpx
import psycopg
import pytest
from PIL import Image
from sqlalchemy import func, make_url, select

from facespace.errors import ErasedMeanwhile, NotFound
from facespace.service import erasure, galleries, subjects
from facespace.service.galleries import deletions
from facespace.service.subjects import enrollment, images
from facespace.service.transfer import importing, sources
from facespace.service.transfer.local import import_path
from facespace.store import tables, tombstones
from facespace.store.schema import connect
from facespace.vision import Preparation
from tests.production.test_erasure import on_disk
from tests.service.test_following import once_after
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import encoded, pattern, write_folder, zipped
from tests.support.server import ADMIN_KEY, Server, altered, eventually, path_of


class SlowPost:
    """A request that the server has begun, and whose body is sent later."""

    def __init__(self, server, path, key=ADMIN_KEY, method="POST", **body):
        request = httpx.Request(method, server.url + path, **body)
        self._body = request.read()
        self._connection = http.client.HTTPConnection(request.url.host, request.url.port)
        headers = {**request.headers, "x-api-key": key, "expect": "100-continue"}
        self._connection.request(method, path, headers=headers)
        assert b" 100 " in self._connection.sock.recv(100)

    def finish(self):
        with closing(self._connection):
            self._connection.send(self._body)
            response = self._connection.getresponse()
            return response.status, json.load(response)


def enrolling(server, gallery, name, photo):
    path = path_of(gallery.name, "enroll")
    return SlowPost(server, path, data={"subject": name}, files={"image": photo})


def importing_zip(server, gallery, files):
    return SlowPost(server, path_of(gallery.name, "import"), files={"archive": zipped(files)})


def was_overtaken(request):
    status, answer = request.finish()
    return (status, answer.get("code")) == (409, "erased_meanwhile")


def count_tombstones(database):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(tables.tombstones))


def test_enrollments_that_are_still_uploading_lose_to_a_deletion(server):
    gallery = Gallery.of_patterns(server.client, 3)
    stranger = ok(gallery.send("strangers", photo := smooth_pattern()), 201)
    losers = [
        enrolling(server, gallery, "P0", pattern(0, 5)),
        enrolling(server, gallery, "new", pattern(9)),
        enrolling(server, gallery, "p1", pattern(1, 0)),
        SlowPost(server, path_of(gallery.name, "strangers"), files={"image": photo}),
    ]
    other_photo = enrolling(server, gallery, "p1", pattern(1, 5))
    gallery.delete("subjects", "p0")
    assert refusal(gallery.request("DELETE", "subjects", "new")) == (404, "not_found")
    gallery.delete("images", gallery.get("subjects", "p1")["images"][0]["id"])
    gallery.delete("strangers", stranger["id"])

    assert all(map(was_overtaken, losers))
    assert other_photo.finish()[0] == 201
    assert gallery.names() == ["p1", "p2"]
    assert (gallery.get()["image_count"], gallery.get("strangers")["total"]) == (6, 0)
    gallery.add("p0", pattern(0))  # what begins afterwards is welcome


def smooth_pattern():
    return encoded(Image.open(io.BytesIO(pattern(50))).resize((48, 48), Image.Resampling.BICUBIC))


def test_a_zip_that_is_still_uploading_leaves_out_what_was_deleted(server):
    gallery = Gallery.of_patterns(server.client, 2)
    files = {f"p{who}/{shot}.pgm": pattern(who, shot) for who in range(3) for shot in (0, 5)}
    upload = importing_zip(server, gallery, files)
    gallery.delete("subjects", "p0")
    gallery.delete("images", gallery.get("subjects", "p1")["images"][0]["id"])
    result = upload.finish()[1]["result"]
    assert [file["file"] for file in result["files"]] == ["p1/5.pgm", "p2/0.pgm", "p2/5.pgm"]
    assert (result["erased"], gallery.names()) == (3, ["p1", "p2"])


def test_an_upload_under_a_former_name_loses_only_if_that_subject_is_deleted(server):
    gallery = Gallery.of_patterns(server.client, 3)
    loser, bystander = (enrolling(server, gallery, name, pattern(9)) for name in ("p0", "p2"))
    for old, new in [("p0", "Ada"), ("Ada", "p1"), ("p2", "Bob")]:
        ok(gallery.request("PATCH", "subjects", old, json={"name": new, "merge": True}))
    gallery.delete("subjects", "p1")
    assert was_overtaken(loser)
    assert bystander.finish()[0] == 201


def test_a_rename_loses_to_a_deletion_of_the_new_name_by_id_as_by_name(server):
    gallery = Gallery.of_patterns(server.client, 3)
    by_id = f"/v1/subjects/{gallery.get('subjects', 'p1')['id']}"
    renames = [
        SlowPost(server, path, method="PATCH", json={"name": "p0"})
        for path in (by_id, path_of(gallery.name, "subjects", "p2"))
    ]
    gallery.delete("subjects", "p0")
    assert all(map(was_overtaken, renames))
    assert gallery.names() == ["p1", "p2"]
    assert ok(server.client.patch(by_id, json={"name": "p0"}))["name"] == "p0"


def test_emptying_wins_over_every_upload(server):
    gallery = Gallery.of_patterns(server.client, 1)
    uploads = [
        enrolling(server, gallery, "new", pattern(9)),
        importing_zip(server, gallery, {"a/1.pgm": pattern(1), "b/1.pgm": pattern(2)}),
    ]
    ok(gallery.request("POST", "empty"), 204)
    assert all(map(was_overtaken, uploads))
    assert gallery.names() == []
    gallery.add("new", pattern(9))


def test_comprefaces_deletions_win_over_its_uploads(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client, 1)
    key, faces = sqlite_server.new_key("write", gallery.name), "/api/v1/recognition/faces"
    uploads = [
        SlowPost(sqlite_server, f"{faces}?subject=p0", key, files={"file": ("a.png", pattern(0))}),
        SlowPost(sqlite_server, "/api/v1/recognition/subjects", key, json={"subject": "p0"}),
    ]
    with sqlite_server.client_with(key) as client:
        assert ok(client.delete(faces, params={"subject": "p0"})) == {"deleted": 3}
    assert [upload.finish()[0] for upload in uploads] == [409, 409]
    assert gallery.names() == []


@pytest.mark.full
def test_a_hash_lasts_as_long_as_another_replicas_upload_and_no_longer(new_server, database_url):
    hasty = altered("from facespace.store import tombstones\ntombstones.KEEP_SECONDS = 3")
    first, second = (new_server(command=hasty).launch() for _ in range(2))
    gallery = Gallery.of_patterns(first.await_ready().client, 2)
    second.await_ready()
    loser, bystander = (enrolling(second, gallery, name, pattern(5)) for name in ("p0", "p1"))
    gallery.delete("subjects", "p0")
    time.sleep(5)  # beyond the time for which a tombstone lasts by itself
    assert was_overtaken(loser)
    assert bystander.finish()[0] == 201
    with closing(connect(database_url or first.data_dir / "facespace.db")) as database:
        eventually(lambda: count_tombstones(database) == 0)


@pytest.fixture
def club(service):
    return galleries.create(service, "club", "pixels", 1, Preparation(width=16, height=16))


def test_work_that_stalled_until_the_hash_was_dropped_stores_nothing(service, club, monkeypatch):
    subjects.create(service, club, "Ada")
    monkeypatch.setattr(tombstones, "KEEP_SECONDS", -1)
    erasure.delete_subject(service, club, "Ada")
    deletions.drop_lapsed(service)
    assert count_tombstones(service.database) == 0
    with pytest.raises(ErasedMeanwhile):
        subjects.create(service, club, "Ada")
    subjects.create(service, galleries.find(service, "club"), "Ada")


@pytest.mark.parametrize("step", [(sources, "list_folder"), (importing, "register")])
def test_an_import_leaves_out_someone_it_had_not_reached(
    service, club, step, monkeypatch, tmp_path
):
    def delete():
        with suppress(NotFound) if step[0] is sources else nullcontext():
            erasure.delete_subject(service, club, "ada")

    folder = write_folder(tmp_path / "in", {"Ada/1.pgm": pattern(0), "Bob/1.pgm": pattern(1)})
    once_after(monkeypatch, *step, delete)
    result = import_path(service, "club", folder, sources.Hints(), lambda _: None)
    assert (result.erased, subjects.names(service, club)) == (1, ["Bob"])


def test_an_image_that_is_deleted_before_its_bytes_are_read_is_not_found(
    service, club, monkeypatch
):
    portrait = enrollment.examine(service, club, enrollment.Upload("photo", pattern(0)))
    (image,) = enrollment.enroll(service, club, "Ada", [portrait]).images
    delete = partial(erasure.delete_subject, service, club, "Ada")
    once_after(monkeypatch, service.memory, "for_copying", delete)
    with pytest.raises(NotFound):
        images.original(service, club, image.id)


def test_a_name_whose_photos_were_all_refused_can_be_erased(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    ok(gallery.upload(zipped({"Never Enrolled/1.png": b"?", "Bob/1.pgm": pattern(1)})))
    assert b"Never Enrolled" in on_disk(sqlite_server.data_dir)
    gallery.delete("subjects", "never enrolled")
    assert b"Never Enrolled" not in on_disk(sqlite_server.data_dir)
    assert refusal(gallery.request("DELETE", "subjects", "never enrolled")) == (404, "not_found")


def put_in_place(other, live):
    """Make the other server's database the live one's, while that keeps running."""
    if "FACESPACE_DATABASE_URL" not in live.environment:
        source, target = (sqlite3.connect(each.data_dir / "facespace.db") for each in (other, live))
        with closing(source), closing(target):
            return source.backup(target)
    new, old = (make_url(each.environment["FACESPACE_DATABASE_URL"]) for each in (other, live))
    with psycopg.connect(str(old.set(database="postgres")), autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {old.database} WITH (FORCE)")
        connection.execute(f"ALTER DATABASE {new.database} RENAME TO {old.database}")
    # If that took seconds, it was an outage, whose end the server has yet to notice.
    eventually(lambda: live.client.get("/readyz").is_success)
    return None


@pytest.mark.full
@pytest.mark.parametrize("further_changes", [0, 2])
def test_an_index_knows_another_database_at_any_revision(
    new_server, request, backend, tmp_path, further_changes
):
    live = new_server().start()
    gallery = Gallery.of_patterns(live.client, 1)
    gallery.add("Bob", pattern(1))
    live.run_json("backup", tmp_path / "backup.db")
    for shot in range(2):
        gallery.add("Ada", pattern(2, shot))
    assert gallery.who(pattern(2, 5)) == "Ada"

    url = backend == "postgres" and request.getfixturevalue("postgres_cluster").new_database()
    other = Server(tmp_path / "other", database_url=url or None)
    other.run_json("restore", tmp_path / "backup.db")
    with other:
        gallery.through(other.client).add("Grace", pattern(3))
        gallery.through(other.client).delete("subjects", "Bob")
        for shot in range(further_changes):
            gallery.through(other.client).add("p0", pattern(0, 5 + shot))
    put_in_place(other, live)

    candidates = gallery.identify(pattern(3, 5), top_k=9)["faces"][0]["candidates"]
    assert [each["subject"] for each in candidates] == ["Grace", "p0"]


@pytest.mark.full
def test_a_request_does_not_follow_its_gallerys_id_into_another_database(tmp_path):
    with Server(tmp_path / "live") as live, Server(tmp_path / "other") as other:
        gallery = Gallery.of_patterns(live.client, 1)
        Gallery.of_patterns(other.client).add("Grace", pattern(0))
        asking = SlowPost(live, path_of(gallery.name, "identify"), files={"image": pattern(0)})
        put_in_place(other, live)
        assert asking.finish()[0] == 404


@pytest.mark.full
def test_a_server_whose_file_was_replaced_stops_answering_from_the_old_one(tmp_path):
    with Server(tmp_path / "data") as server:
        gallery, file = Gallery.of_patterns(server.client, 2), server.data_dir / "facespace.db"
        assert gallery.who(pattern(1, 5)) == "p1"
        shutil.copy(file, tmp_path / "copy").replace(file)
        answer = gallery.send("identify", pattern(1, 5))
        assert refusal(answer) == (503, "database_unavailable")
        assert "restart" in answer.text
