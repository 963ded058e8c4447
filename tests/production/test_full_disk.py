"""Erasure on a real file system that is full."""

import itertools
import random
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.api import Gallery, ok, refusal
from tests.support.films import empty, standing
from tests.support.keeping import door_of, visit
from tests.support.needs import need
from tests.support.photos import pattern, zipped
from tests.support.server import FACESPACE, Server, altered, eventually
from tests.support.streams import answer_to, opened_stream

pytestmark = pytest.mark.full

# So that a few megabytes are more than the reserve, as gigabytes are in earnest.
_LOWER_THE_RESERVE = "from facespace.store import reserve\nreserve.ENOUGH_BYTES = 2**18"
_A_YEAR_LATER = "import time\nnow = time.time\ntime.time = lambda: now() + 365 * 24 * 3600"
_RUN_NO_JOBS = "from facespace.store import jobs\njobs.claimable = lambda *_: []"


class SmallDisk:
    """A tmpfs that only its own mount namespace sees, so that it needs no root and can't linger."""

    def __init__(self, folder, holder):
        self._folder, self._holder = folder, holder
        self.files = Path(f"/proc/{holder}/root{folder}")

    def server(self, command=FACESPACE):
        enter = ["nsenter", f"--target={self._holder}", "--user", "--mount"]
        return Server(self._folder, command=[*enter, "--preserve-credentials", *command])

    def fill(self):
        with suppress(OSError), (self.files / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))

    def holds(self, needle):
        return any(needle in file.read_bytes() for file in self.files.iterdir())


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    script = 'unshare -Urm sh -c \'mount -t tmpfs -o size=40m small "$0" && echo $$ && cat\' "$0"'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", script, folder], **pipes) as holder:
        need(pid := holder.stdout.readline(), "needs `unshare`, and the right to mount a tmpfs")
        yield SmallDisk(folder, int(pid))


def heavy(person, shot=0):
    return pattern(person, shot) + random.Random(f"{person} {shot}").randbytes(200_000)


def test_a_disk_that_enrollments_filled_is_freed_by_deleting(disk):
    with disk.server() as server:
        gallery = Gallery.of_patterns(server.client, 2)
        for shot in itertools.count():
            if (answer := gallery.enroll("Erasmus", heavy(5, shot))).is_error:
                break
        assert refusal(answer) == (503, "database_unavailable")
        assert "disk is full" in answer.text
        assert shot > 40
        gallery.delete("subjects", "Erasmus")
        assert gallery.who(pattern(5, 9)) != "Erasmus"
        assert not disk.holds(b"Erasmus")
        assert not disk.holds(heavy(5)[-64:])
        for shot in range(10):
            gallery.add("newcomer", heavy(6, shot))


def test_a_server_starts_and_erases_on_a_disk_that_something_else_filled(disk):
    with disk.server() as server:
        gallery = Gallery.of_patterns(server.client, 2)
        for name, person in [("Erasmus", 5), ("Desiderius", 6)]:
            gallery.add(name, *(heavy(person, shot) for shot in range(8)))
        key = server.new_key("identify")
        disk.fill()
        gallery.delete("subjects", "Erasmus")
    disk.fill()
    with server:
        gallery = gallery.through(server.client)
        assert gallery.who(pattern(6, 9)) == "Desiderius"
        disk.fill()
        gallery.delete("subjects", "Desiderius")
        assert not disk.holds(b"Desiderius")
        disk.fill()
        server.run_json("keys", "revoke", key)
    (disk.files / "facespace.db.reserve").unlink()
    disk.fill()
    assert "is full" in server.run("keys", "list").stderr


@pytest.mark.parametrize("deleted", ["subject", "contents", "gallery"])
def test_a_deletion_that_is_larger_than_the_reserve_goes_in_pieces(disk, deleted):
    with disk.server(altered(_LOWER_THE_RESERVE)) as server:
        gallery = Gallery.of_patterns(server.client, 3)
        ok(gallery.upload(zipped({"Erasmus/1.pgm": pattern(5), "Bob/1.pgm": pattern(6)})))
        for shot in range(45):
            gallery.add("Erasmus", heavy(5, shot))
        gallery.train("eigenfaces")
        gallery.delete("subjects", "Bob")  # empties the log, whose room could be used too
        gallery.settled()
        assert (disk.files / "facespace.db.reserve").stat().st_size < 45 * len(heavy(5))
        disk.fill()
        match deleted:
            case "subject":
                gallery.delete("subjects", "Erasmus")
                assert gallery.get()["image_count"] == 9
            case "contents":
                ok(gallery.request("POST", "empty"), 204)
            case "gallery":
                gallery.delete()
        assert not disk.holds(b"Erasmus")
        assert not any(disk.holds(heavy(5, shot)[-64:]) for shot in (0, 20, 44))


def test_an_import_that_fills_the_disk_can_be_deleted(disk):
    photos = {f"Erasmus {person}/1.pgm": heavy(person) for person in range(45)}
    with disk.server(altered(f"{_LOWER_THE_RESERVE}\n{_RUN_NO_JOBS}")) as server:
        gallery = Gallery.of_patterns(server.client, 2)
        job = ok(gallery.upload(zipped(photos), {"wait": 0}), 202)
        gallery.delete("subjects", "Erasmus 0")
        disk.fill()
        ok(server.client.delete(f"/v1/jobs/{job['id']}"), 204)
        assert not disk.holds(b"Erasmus")


def test_an_old_import_is_forgotten_on_a_full_disk(disk):
    with disk.server() as server:
        gallery = Gallery.of_patterns(server.client, 2)
        ok(gallery.upload(zipped({f"Erasmus/{shot}.pgm": b"no image" for shot in range(500)})))
    disk.fill()
    assert disk.holds(b"Erasmus")
    with disk.server(altered(_A_YEAR_LATER)):
        eventually(lambda: not disk.holds(b"Erasmus"), 30)


def test_visits_are_answered_on_a_full_disk_and_a_long_log_can_be_erased(disk):
    with disk.server(altered(_LOWER_THE_RESERVE)) as server:
        door = door_of(server.client, keep_visits_days=1, keep_unknown_days=1)
        visit(door, 7, source="a stranger's door")
        for number in range(100):
            visit(door, 0, source=f"Ada's door {number}")
        disk.fill()
        answers = (visit(door, 1, source=f"full {number}") for number in range(1000))
        assert next(each for each in answers if each["id"] is None)["subject"] == "Grace"
        with opened_stream(server.url, door.name, source="kiosk") as stream:
            last = [answer_to(stream, each) for each in empty(1) + standing(1, 8)][-1]
        assert [face["subject"] for face in last["faces"]] == ["Grace"]
        assert "disk is full" in last["log_trouble"]
        eventually(lambda: door.names() and "entry was lost for: list_subjects" in server.log)
        door.delete("subjects", "Ada")
        assert not disk.holds(b"Ada's door")
        disk.fill()
        assert disk.holds(b"a stranger's door")
        ok(door.request("PATCH", json={"keep_visits_days": 0, "keep_unknown_days": 0}))
        assert not disk.holds(b"a stranger's door")
