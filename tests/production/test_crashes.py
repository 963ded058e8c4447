"""Nothing that was acknowledged is lost."""

import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psutil
import pytest

from facespace.service.transfer.staging import BATCH_FILES
from tests.store import recipes
from tests.support.api import Gallery, ok, refusal
from tests.support.needs import need
from tests.support.photos import pattern, patterns, write_folder, zipped
from tests.support.server import ADMIN_KEY, Server, altered, dying_after, eventually

pytestmark = pytest.mark.full

CROWD = {
    f"p{person}/{shot}.pgm": pattern(person, shot) for person in range(50) for shot in range(4)
}
MIDWAY = BATCH_FILES + 10  # one batch is stored, and the next is half written


def assert_whole(server):
    if (file := server.data_dir / "facespace.db").exists():
        with closing(sqlite3.connect(file)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert connection.execute("PRAGMA foreign_key_check").fetchall() == []


def test_a_kill_during_an_enrollment_loses_that_one_alone(new_server):
    doomed = new_server(command=dying_after("facespace.store.images", "add", calls=8)).start()
    gallery = Gallery.of_patterns(doomed.client, 2)
    with pytest.raises(httpx.TransportError):
        gallery.enroll("p2", *patterns(2))
    server = new_server().start()
    gallery = gallery.through(server.client)
    assert (gallery.names(), gallery.get()["image_count"]) == (["p0", "p1"], 6)
    assert gallery.who(pattern(1, 9)) == "p1"
    assert_whole(server)


def test_a_kill_during_training_keeps_the_last_model_and_the_job_resumes(new_server):
    doomed = new_server(command=dying_after("facespace.store.models", "add", calls=2)).start()
    gallery = Gallery.of_patterns(doomed.client, 3)
    gallery.train("ifface")
    with pytest.raises(httpx.TransportError):
        gallery.train("eigenfaces")
    assert doomed.run_json("identify", gallery.name, probe(doomed))["results"][0]["model"] == 1
    server = new_server().start()
    gallery = gallery.through(server.client)
    assert gallery.settled()["active_model"] == 2
    assert [model["method"] for model in gallery.get("models")["items"]] == ["ifface", "eigenfaces"]
    assert_whole(server)


def probe(server):
    return write_folder(server.data_dir.parent, {"probe.pgm": pattern(0, 9)}) / "probe.pgm"


def test_a_kill_during_an_uploaded_import_resumes_without_duplicates(new_server):
    doomed = new_server(command=dying_after("facespace.store.images", "add", calls=MIDWAY)).start()
    gallery = Gallery.of_patterns(doomed.client)
    with pytest.raises(httpx.TransportError):
        gallery.upload(zipped(CROWD))
    server = new_server().start()
    gallery = gallery.through(server.client)
    assert gallery.settled()["image_count"] == len(CROWD)
    (job,) = gallery.get("jobs")["items"]
    assert ok(server.client.get(f"/v1/jobs/{job['id']}"))["result"]["enrolled"] == len(CROWD)
    assert_whole(server)


def test_a_killed_import_command_shows_as_failed_and_can_be_repeated(new_server, tmp_path):
    server, folder = new_server().start(), write_folder(tmp_path / "photos", CROWD)
    gallery = Gallery.of_patterns(server.client)
    doomed = new_server(command=dying_after("facespace.store.images", "add", calls=MIDWAY))
    assert doomed.run("import", gallery.name, folder).returncode == -signal.SIGKILL
    kept = gallery.settled()["image_count"]
    assert 0 < kept < len(CROWD)
    assert gallery.get("jobs")["items"][0]["error"]["code"] == "interrupted"
    result = server.run_json("import", gallery.name, folder)
    assert (result["duplicate"], result["enrolled"]) == (kept, len(CROWD) - kept)


@pytest.mark.parametrize("is_new", [True, False])
def test_a_kill_during_a_migration_leaves_a_database_that_migrates(
    new_server, database_url, is_new
):
    step = ("facespace.store.schema", "_create") if is_new else ("alembic.op", "create_table", 4)
    doomed = new_server(command=dying_after(*step))
    if not is_new:
        doomed.data_dir.mkdir()
        address = database_url or doomed.data_dir / "facespace.db"
        recipes.build(recipes.load("0001"), "0001", address)
    doomed.launch()
    assert doomed.process.wait(120) == -signal.SIGKILL
    server = new_server().start()
    assert Gallery.of_patterns(server.client, 2).who(pattern(1, 9)) == "p1"
    assert_whole(server)


def test_processes_that_start_together_on_an_empty_database_agree(new_server):
    servers = [new_server(api_key=None).launch() for _ in range(3)]
    for server in servers:
        server.await_ready()
    key = (servers[0].data_dir / "admin.key").read_text().strip()
    assert servers[0].run_json("keys", "list")["total"] == 1

    def create(server):
        return server.client_with(key).post("/v1/galleries", json={"name": "g"}).status_code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(create, servers * 2)) == [201] + [409] * 5


def test_a_full_disk_refuses_writes_keeps_answering_and_recovers(tmp_path):
    need(hasattr(psutil.Process, "rlimit"), "needs a system that can limit a process's file sizes")
    with Server(tmp_path / "data") as server:
        gallery = Gallery.of_patterns(server.client, 2)
        process, unlimited = psutil.Process(server.process.pid), psutil.RLIM_INFINITY
        process.rlimit(psutil.RLIMIT_FSIZE, (2**20, unlimited))
        answers = [gallery.enroll(f"p{person}", *patterns(person)) for person in range(2, 40)]
        stored = [answer.json()["subject"] for answer in answers if answer.is_success]
        assert {refusal(each) for each in answers if each.is_error} == {
            (503, "database_unavailable")
        }
        large = zipped({"Ada/1.bin": bytes(2**21)}, compression=0)
        assert refusal(gallery.upload(large)) == (503, "database_unavailable")
        assert gallery.who(pattern(1, 9)) == "p1"

        process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        gallery.add("afterwards", pattern(50))
        server.kill()
    with server:
        assert gallery.through(server.client).names() == ["p0", "p1", *stored, "afterwards"]
        assert_whole(server)


def test_a_job_whose_process_keeps_dying_fails_and_the_server_lives(tmp_path):
    with Server(tmp_path / "data") as server:
        gallery = Gallery.of_patterns(server.client, 4)
        job = ok(
            gallery.request("POST", "evaluate", json={"repeats": 1000}, params={"wait": 0}), 202
        )

        def kill_child():
            for child in psutil.Process(server.process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            return ok(server.client.get(f"/v1/jobs/{job['id']}"))["error"]

        assert eventually(kill_child)["code"] == "interrupted"
        assert gallery.who(pattern(1, 9)) == "p1"


def test_a_graceful_stop_answers_its_requests_and_hands_back_its_job(new_server):
    slow = altered(
        "import time\nfrom facespace.service.jobs.lease import Lease\n"
        "report = Lease.report\n"
        "def endless(lease, progress):\n"
        "    while True: report(lease, 0.5); time.sleep(0.05)\n"
        "Lease.report = endless"
    )
    first = new_server(command=slow).start()
    gallery = Gallery.of_patterns(first.client, 3)
    patient = gallery.through(first.client_with(ADMIN_KEY))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(patient.request, "POST", "train", params={"wait": 600})
        eventually(lambda: any(job["progress"] for job in gallery.get("jobs")["items"]))
        assert first.stop() == 0
        job = ok(waiting.result(), 202)
    assert "Facespace has stopped." in first.log
    resumed = ok(new_server().start().client.get(f"/v1/jobs/{job['id']}", params={"wait": 120}))
    assert resumed["result"]["version"] == 1
