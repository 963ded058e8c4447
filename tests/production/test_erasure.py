import math
import random
import sqlite3
import struct
import subprocess
import threading
from contextlib import closing

import httpx
import psycopg
import pytest
from sqlalchemy import Double, LargeBinary, event

from facespace.errors import DatabaseUnavailable
from facespace.service import erasure, galleries
from facespace.service.runtime import storage
from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from facespace.service.transfer.local import import_path
from facespace.service.transfer.sources import Hints
from facespace.store import images, subjects, tombstones
from facespace.store.schema import FORMATS
from facespace.store.tables import metadata, personal_columns
from facespace.vision import Preparation
from tests.store import recipes
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, faces, pattern, patterns, write_folder, zipped
from tests.support.server import IMPATIENT, Server, altered, eventually, long_read


def on_disk(folder):
    """Read by another process: closing a file here would drop this one's SQLite locks."""
    return subprocess.run(["cat", *folder.iterdir()], capture_output=True, check=True).stdout


def traces(content):
    """Pieces of a value, as a database may split it over pages."""
    return [
        content[start : start + 48] for start in range(20, len(content) - 48, len(content) // 6)
    ]


def found(needles, haystack):
    return [needle for needle in needles if needle in haystack]


def query(server, statement):
    with closing(sqlite3.connect(server.data_dir / "facespace.db")) as connection:
        return [value for (value,) in connection.execute(statement)]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("erasure") / "data") as server:
        yield server


@pytest.mark.full
def test_a_subjects_id_and_details_are_erased_with_their_earlier_values(local):
    gallery = Gallery.of_patterns(local.client, 2)
    details = {"display_name": "Desiderius", "metadata": {"street": "Wijde Kerksteeg " * 200}}
    subject = ok(gallery.request("PATCH", "subjects", "p0", json=details))
    needles = [subject["id"].encode(), b"Desiderius", b"Wijde Kerksteeg"]
    assert found(needles, on_disk(local.data_dir)) == needles
    ok(gallery.request("PATCH", "subjects", "p0", json={"metadata": {"street": "Baumleingasse"}}))
    assert gallery.get("subjects", search="desiderius")["total"] == 1
    ok(local.client.delete(f"/v1/subjects/{subject['id']}"), 204)
    assert found([*needles, b"Baumleingasse"], on_disk(local.data_dir)) == []


@pytest.mark.parametrize("deleted", ["image", "subject", "contents", "gallery"])
def test_nothing_of_the_deleted_is_left_in_any_file(local, deleted):
    person = ["image", "subject", "contents", "gallery"].index(deleted)
    gallery, name = Gallery.create(local.client), f"Erasmus {deleted}"
    photo = face(person)
    for other in range(10, 13):
        gallery.add(f"stays {other}", *faces(other))
    files = {f"{name}/private-{deleted}.pgm": photo, f"{name}/2.pgm": face(person, 1)}
    job = ok(gallery.upload(zipped(files | {f"{name}/bad.jpg": b""})))
    gallery.train("eigenfaces")
    assert gallery.who(photo) == name
    (features,) = query(
        local,
        "SELECT vector FROM features JOIN images ON images.id = image_id "
        f"WHERE filename = 'private-{deleted}.pgm'",
    )
    model = query(local, "SELECT content FROM model_parts ORDER BY id")[-1]
    needles = [*traces(photo), *traces(features), *traces(model)[1:], f"private-{deleted}".encode()]
    needles += [name.encode()] * (deleted != "image") + [gallery.name.encode()] * (
        deleted == "gallery"
    )
    assert len(found(needles, on_disk(local.data_dir))) >= len(needles) - 3

    match deleted:
        case "image":
            gallery.delete("images", job["result"]["files"][0]["image"])
        case "subject":
            gallery.delete("subjects", name)
        case "contents":
            ok(gallery.request("POST", "empty"), 204)
        case "gallery":
            gallery.delete()
    assert found(needles, on_disk(local.data_dir)) == []
    assert f"private-{deleted}" not in local.client.get(f"/v1/jobs/{job['id']}").text


def test_every_column_that_is_marked_personal_is_erased(tmp_path):
    recipe = recipes.load(FORMATS[-1])
    recipes.build(recipe, FORMATS[-1], tmp_path / "facespace.db")
    columns = [column for table in metadata.sorted_tables for column in personal_columns(table)]
    # SQLite stores a fraction as these eight bytes.
    needles = [
        struct.pack(">d", math.pi + place)
        if isinstance(column.type, Double)
        else f"<{column}>".encode()
        for place, column in enumerate(columns)
    ]
    with Service(Settings(data_dir=tmp_path)) as service:
        every = [
            galleries.find(service, row["name"]) for row in recipe["tables"]["galleries"]["rows"]
        ]
        with service.write() as connection:
            tombstones.add(
                connection, every[0].id, every[0].revision, [b"lapses, so is in no recipe"]
            )
            for column, needle in zip(columns, needles, strict=True):
                if isinstance(column.type, Double):
                    (value,) = struct.unpack(">d", needle)
                else:
                    value = needle if isinstance(column.type, LargeBinary) else needle.decode()
                connection.execute(column.table.update().values({column: value}))
        assert found(needles, on_disk(tmp_path)) == needles
        for gallery in every:
            erasure.empty_gallery(service, gallery)
        assert found(needles, on_disk(tmp_path)) == [b"<galleries.name>"]
        for gallery in every:
            erasure.delete_gallery(service, gallery)
        assert found(needles, on_disk(tmp_path)) == []


@pytest.mark.full
def test_thousands_of_names_leave_no_copy_as_the_trees_rebalance(local):
    draw = random.Random(0)
    names = [f"{draw.getrandbits(96):024x}" + "n" * draw.randrange(150) for _ in range(3000)]
    gallery = Gallery.of_patterns(local.client)
    archive = zipped({f"{name}/1.pgm": pattern(person) for person, name in enumerate(names)})
    assert ok(gallery.upload(archive, {"wait": 280}))["result"]["enrolled"] == 3000
    doomed = draw.sample(range(3000), 2000)
    with Service(Settings(data_dir=local.data_dir)) as service:
        row = galleries.find(service, gallery.name)
        for person in doomed:
            erasure.delete_subject(service, row, names[person])

    disk = on_disk(local.data_dir).translate(None, b"\0")
    left = {person for person in range(3000) if names[person][:24].encode() in disk}
    assert left == set(range(3000)) - set(doomed)
    assert found([pattern(person)[-40:] for person in doomed], disk) == []
    gallery.delete()


@pytest.mark.full
def test_a_deleted_subject_matches_under_no_version_and_the_model_is_refitted(client):
    gallery = Gallery.of_patterns(client, 10)
    gallery.train("ifface")
    gallery.add("late", *patterns(20))
    gallery.train("random-subspace", members=5)
    gallery.delete("subjects", "late")
    assert "late" not in str(gallery.identify(pattern(20), top_k=20))
    assert gallery.who(pattern(3, 7)) == "p3"

    assert gallery.settled()["active_model"] == 3
    models = gallery.get("models")["items"]
    assert [model["erased"] for model in models] == [False, True, False]
    assert (models[2]["method"], models[2]["params"]) == (models[1]["method"], models[1]["params"])
    assert refusal(gallery.request("POST", "models", 2, "activate")) == (409, "model_erased")
    assert refusal(gallery.request("GET", "models", 2, "basis")) == (409, "model_erased")
    ok(gallery.request("POST", "models", 1, "activate"))
    assert "late" not in str(gallery.identify(pattern(20), top_k=20))


def test_no_row_in_postgresql_holds_the_deleted(postgres_server):
    gallery = Gallery.of_patterns(postgres_server.client, 2)
    ok(gallery.upload(zipped({"Erasmus/1.pgm": pattern(77), "Erasmus/bad.pgm": b"?"})))
    needles = ["Erasmus", pattern(77)[-40:].hex()]

    def rows():
        with psycopg.connect(postgres_server.environment["FACESPACE_DATABASE_URL"]) as connection:
            tables = [f"SELECT whole::text FROM {table} whole" for table in metadata.tables]
            return str(connection.execute(" UNION ALL ".join(tables)).fetchall())

    assert found(needles, rows()) == needles
    gallery.delete("subjects", "Erasmus")
    assert found(needles, rows()) == []


def test_a_deletion_does_not_answer_while_a_reader_keeps_the_bytes(local, monkeypatch):
    gallery = Gallery.of_patterns(local.client)
    gallery.add("Patience", pattern(5000))
    gallery.add("Prudence", pattern(5001))
    with Service(Settings(data_dir=local.data_dir)) as service:
        row = galleries.find(service, gallery.name)
        deleting = threading.Thread(target=gallery.delete, args=["subjects", "Patience"])
        with service.read() as connection:
            connection.exec_driver_sql("SELECT count(*) FROM subjects").all()
            deleting.start()
            eventually(lambda: gallery.names() == ["Prudence"])
            monkeypatch.setattr(storage, "SCRUB_PATIENCE_SECONDS", 0)
            with pytest.raises(DatabaseUnavailable, match="still on disk"):
                erasure.delete_subject(service, row, "Prudence")
            assert deleting.is_alive()
        deleting.join()
    assert found([b"Patience", b"Prudence"], on_disk(local.data_dir)) == []


@pytest.mark.full
def test_a_crash_between_a_deletion_and_its_scrub_is_made_good_at_the_next_start(tmp_path):
    command = altered("from facespace.service.runtime.service import Service\nService.scrub = die")
    with Server(tmp_path / "data", command=command) as server:
        gallery = Gallery.of_patterns(server.client)
        gallery.add("Erasmus", pattern(0))
        with pytest.raises(httpx.TransportError):
            gallery.delete("subjects", "Erasmus")
    assert b"Erasmus" in on_disk(server.data_dir)
    with Server(server.data_dir):
        eventually(lambda: b"Erasmus" not in on_disk(server.data_dir))


def test_a_bulk_deletion_reads_an_import_once_and_takes_the_copies_of_old_merges(service):
    gallery = galleries.create(service, "club", "pixels", 1, Preparation(width=16, height=16))
    folder = service.settings.data_dir.parent / "photos"
    write_folder(folder, {f"Ada/{shot}.pgm": pattern(0, shot) for shot in range(20)})
    write_folder(folder, {"Twin/0.pgm": pattern(0)})
    files = import_path(service, "club", folder, Hints(), lambda _: None).files
    with service.write() as connection:
        ada, twin = (subjects.named(connection, gallery.id, name) for name in ("Ada", "Twin"))
        (copy,) = images.of_subject(connection, twin.id)
        images.move(connection, copy.id, ada.id)
    statements = []
    event.listen(
        service.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )

    ids = [file.image for file in files if file.subject == "Ada"][::-1]
    deleted = erasure.delete_images(service, gallery, [*ids, ids[0], "no id", "\0"])
    assert [image.uuid for image in deleted] == ids
    assert sum("FROM import_files" in each for each in statements) < 5
    with service.read() as connection:
        assert images.ids(connection, gallery.id) == []


@pytest.mark.full
def test_an_unscrubbed_deletion_says_so_also_when_it_is_repeated(tmp_path):
    with Server(tmp_path / "data", command=IMPATIENT) as server:
        gallery = Gallery.of_patterns(server.client)
        (image,) = gallery.add("Erasmus", pattern(0))
        paths = [("images", image["id"]), ("subjects", "Erasmus"), ()]
        with long_read(server):
            for path in paths:
                for _ in range(2):
                    assert refusal(gallery.request("DELETE", *path)) == (503, "erasure_pending")
        assert refusal(gallery.request("DELETE")) == (404, "not_found")
        assert b"Erasmus" not in on_disk(server.data_dir)


@pytest.mark.full
def test_a_repeated_deletion_by_id_waits_for_the_bytes_too(tmp_path):
    with Server(tmp_path / "data", command=IMPATIENT) as server:
        gallery = Gallery.of_patterns(server.client, 1)
        path = f"/v1/subjects/{gallery.get('subjects', 'p0')['id']}"
        with long_read(server):
            for _ in range(2):
                assert refusal(server.client.delete(path)) == (503, "erasure_pending")
        assert refusal(server.client.delete(path)) == (404, "not_found")
