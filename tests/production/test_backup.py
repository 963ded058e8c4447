import shutil
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest

from facespace.errors import InvalidRequest
from facespace.service import galleries
from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from tests.support import backups
from tests.support.api import Gallery
from tests.support.photos import face, faces, pattern, patterns
from tests.support.server import Server


@pytest.mark.full
def test_a_backup_of_a_busy_database_restores_with_the_same_answers(
    new_server, postgres_cluster_or_none, tmp_path
):
    server, file = new_server().start(), tmp_path / "backup.db"
    club, busy = Gallery.create(server.client), Gallery.of_patterns(server.client, 1)
    for person in range(3):
        club.add(f"p{person}", *faces(person))
    club.train("ifface")
    key, expected, done = server.new_key("write"), club.identify(face(1, 5)), Event()

    def keep_enrolling():
        for person in range(1, 2000):
            if not done.wait(0.01):
                busy.add(f"p{person}", *patterns(person))

    with ThreadPoolExecutor(1) as pool:
        enrolling = pool.submit(keep_enrolling)
        server.run_json("backup", file)
        done.set()
        enrolling.result()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "exists already" in server.run("backup", file).stderr
    assert "already holds" in server.run("restore", file).stderr

    copied = Server(tmp_path / "copied")
    copied.data_dir.mkdir()
    shutil.copy(file, copied.data_dir / "facespace.db")
    url = postgres_cluster_or_none and postgres_cluster_or_none.new_database()
    restored = Server(tmp_path / "restored", database_url=url)
    restored.run_json("restore", file)
    for other in [copied, restored]:
        with other:
            client = other.client_with(key)
            assert club.through(client).identify(face(1, 5)) == expected
            counts = busy.through(client).get()
            assert counts["image_count"] == 3 * len(busy.through(client).names()) >= 3
            busy.through(client).add("new", pattern(5000))
            assert busy.through(client).who(pattern(5000, 1)) == "new"


def test_a_backup_brings_a_gallery_to_another_folder(tmp_path):
    old, new = (Settings(data_dir=tmp_path / name) for name in ("old", "new"))
    with Service(old) as service:
        gallery = galleries.create(service, "club", "pixels")
    Server(old.data_dir).run_json("backup", tmp_path / "backup.db")
    Server(new.data_dir).run_json("restore", tmp_path / "backup.db")
    with Service(new) as service:
        assert galleries.find(service, "club") == gallery


def piped(server, *arguments, **options):
    command = [*server.command, *arguments]
    return subprocess.run(command, env=server.environment, capture_output=True, **options)


@pytest.mark.full
def test_a_backup_is_piped_into_a_server_that_has_made_its_first_key(new_server, tmp_path):
    with Server(tmp_path / "old") as old:
        gallery, old_key = Gallery.of_patterns(old.client, 2), old.new_key("identify")
        backup = piped(old, "backup", "-", check=True).stdout
        assert "itself is the output" in old.run("backup", "-", "--json").stderr

    server = new_server(api_key=None).start()
    first_key = (server.data_dir / "admin.key").read_text().strip()
    assert b"is damaged" in piped(server, "restore", "-", input=backup[:-5000]).stderr
    piped(server, "restore", "-", input=backup, check=True)
    for key in first_key, old_key:
        assert gallery.through(server.client_with(key)).who(pattern(1, 5)) == "p1"

    # Its own backup holds that first key already.
    own = piped(server, "backup", "-", check=True).stdout
    gallery.through(server.client_with(first_key)).delete()
    assert b"already holds" in piped(server, "restore", "-", input=own).stderr
    server.run_json("keys", "revoke", old_key)
    piped(server, "restore", "-", input=own, check=True)
    assert gallery.through(server.client_with(first_key)).names() == ["p0", "p1"]


@pytest.fixture
def postgres_cluster_or_none(request, backend):
    return request.getfixturevalue("postgres_cluster") if backend == "postgres" else None


def test_what_is_no_database_is_neither_backed_up_nor_restored(tmp_path):
    commands = Server(tmp_path / "data")
    assert "There is no database" in commands.run("backup", tmp_path / "backup.db").stderr
    for content in [b"", pattern(0)]:
        (tmp_path / "other").write_bytes(content)
        assert "is not a backup" in commands.run("restore", tmp_path / "other").stderr


@pytest.mark.full
def test_a_database_that_is_put_back_under_a_running_server_gives_no_stale_name(tmp_path):
    with (
        Server(tmp_path / "data") as server,
        closing(sqlite3.connect(server.data_dir / "facespace.db")) as live,
        closing(sqlite3.connect(":memory:")) as earlier,
    ):
        gallery = Gallery.of_patterns(server.client, 2)
        live.backup(earlier)
        gallery.add("later", pattern(5))
        assert gallery.who(pattern(5)) == "later"
        earlier.backup(live)
        assert gallery.who(pattern(5)) in ("p0", "p1")


@pytest.mark.full
def test_a_damaged_backup_is_refused_and_restores_nothing(tmp_path):
    whole, damaged = tmp_path / "whole.db", tmp_path / "damaged.db"
    with Server(tmp_path / "source") as server:
        Gallery.of_patterns(server.client, 3)
        assert server.run("backup", whole).returncode == 0
    content = whole.read_bytes()
    half, page = len(content) // 2, 4096
    copies = [content[:half], content[:half].ljust(len(content), b"\0"), content[:100], b""]
    copies += [
        content[:at] + b"\xff" * 64 + content[at + 64 :] for at in (100, page, 3 * page, 9 * page)
    ]
    copies += [content.replace(b'"width"', b'"width\xff'), content.replace(b'"width"', b"{width}")]
    with Service(Settings(data_dir=tmp_path / "target", database_url=None)) as service:
        for copy in copies:
            damaged.write_bytes(copy)
            with pytest.raises(InvalidRequest, match="damaged"):
                backups.restore(service, damaged)
        backups.restore(service, whole)  # which only an empty database allows
