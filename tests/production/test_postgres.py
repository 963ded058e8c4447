"""PostgreSQL as operators run it: behind a pooler, with few privileges, locked or frozen."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import psycopg
import pytest
from sqlalchemy import text

from facespace.store.schema import open_database
from tests.support.api import Gallery, ok, refusal
from tests.support.needs import need
from tests.support.photos import pattern, zipped
from tests.support.postgres import PGBOUNCER
from tests.support.server import Server, eventually

pytestmark = pytest.mark.full


def test_everything_works_through_pgbouncer_in_transaction_mode(postgres_cluster, tmp_path):
    need(PGBOUNCER, "needs PgBouncer")
    files = {f"p{p}/{shot}.pgm": pattern(p, shot) for p in range(8) for shot in range(3)}
    with (
        postgres_cluster.pooled(postgres_cluster.new_database()) as url,
        Server(tmp_path / "data", database_url=url) as server,
        ThreadPoolExecutor(4) as pool,
    ):

        def use_a_gallery(_):
            gallery = Gallery.of_patterns(server.client)
            assert ok(gallery.upload(zipped(files)))["result"]["enrolled"] == len(files)
            gallery.train("ifface")
            gallery.delete("subjects", "p0")
            gallery.settled()
            return [gallery.who(pattern(1, shot)) for shot in range(8)]

        assert list(pool.map(use_a_gallery, range(4))) == 4 * [8 * ["p1"]]
        assert server.run("backup", tmp_path / "backup.db").returncode == 0
        assert '"error"' not in server.log


def test_a_role_without_privileges_is_told_what_to_grant(postgres_cluster, tmp_path):
    url, role = postgres_cluster.new_database(), f"role_{uuid.uuid4().hex}"
    commands = Server(tmp_path / "data", database_url=url.replace("tests@", f"{role}@"))
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} LOGIN")
        admin.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")  # the default since version 15
        refused = commands.run("serve", "--port", "0")
        assert refused.returncode != 0
        assert "GRANT" in refused.stderr
        assert "Traceback" not in refused.stderr
        admin.execute(f"GRANT USAGE, CREATE ON SCHEMA public TO {role}")
    assert commands.run("keys", "list").returncode == 0


@pytest.mark.parametrize("pooled", [False, True])
def test_a_frozen_database_gives_503_and_then_recovery(postgres_cluster, tmp_path, pooled):
    need(PGBOUNCER or not pooled, "needs PgBouncer")
    through = postgres_cluster.pooled if pooled else nullcontext
    with (
        through(postgres_cluster.new_database()) as url,
        Server(tmp_path / "data", database_url=url) as server,
        ThreadPoolExecutor(30) as pool,
    ):
        gallery = Gallery.of_patterns(server.client, 2)
        server.client.timeout = 30
        asks = [
            lambda: gallery.send("identify", pattern(0)),
            lambda: gallery.enroll("p2", pattern(2)),
            lambda: server.client.get("/readyz"),
        ]
        with postgres_cluster.frozen():
            answers = pool.map(lambda ask: refusal(ask()), 10 * asks)
            assert set(answers) == {(503, "database_unavailable")}
            ok(server.client.get("/healthz"))
        eventually(lambda: server.client.get("/readyz").status_code == 200)
        assert gallery.who(pattern(1, 9)) == "p1"
        assert '"error"' not in server.log


def test_a_long_statement_is_not_taken_for_a_frozen_database(postgres_cluster):
    database = open_database(postgres_cluster.new_database())
    with database.read() as connection:
        assert connection.scalar(text("SELECT 7 FROM pg_sleep(5)")) == 7
    database.close()


def test_writes_that_wait_for_one_gallery_hold_one_connection(postgres_cluster, tmp_path):
    url = postgres_cluster.new_database()
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with Server(tmp_path / "data", database_url=url) as server, ThreadPoolExecutor(50) as pool:
        locked, other = (Gallery.of_patterns(server.client, 1) for _ in range(2))
        with psycopg.connect(url) as holder:
            holder.execute("SELECT id FROM galleries ORDER BY id LIMIT 1 FOR UPDATE")
            sent = [pool.submit(locked.enroll, f"n{n}", pattern(n)) for n in range(50)]
            eventually(lambda: holder.execute(waiting).fetchone()[0])
            time.sleep(1)  # for the others to arrive
            other.add("Ada", pattern(1))
            assert other.who(pattern(0, 9)) == locked.who(pattern(0, 9)) == "p0"
            assert holder.execute(waiting).fetchone() == (1,)
        assert {each.result().status_code for each in sent} == {201}


def test_an_empty_database_gives_503_until_it_is_restored(postgres_cluster, tmp_path):
    url = postgres_cluster.new_database()
    with (
        Server(tmp_path / "data", database_url=url) as server,
        psycopg.connect(url, autocommit=True) as admin,
    ):
        gallery = Gallery.of_patterns(server.client, 2)
        assert gallery.who(pattern(1, 9)) == "p1"
        admin.execute("ALTER SCHEMA public RENAME TO away; CREATE SCHEMA public")
        answers = [
            gallery.send("identify", pattern(0)),
            gallery.enroll("p2", pattern(2)),
            gallery.request("DELETE", "subjects", "p0"),
            server.client.post("/v1/galleries", json={"name": "new"}),
            server.client.get("/readyz"),
        ]
        assert set(map(refusal, answers)) == {(503, "database_unavailable")}
        assert all("restored" in answer.text for answer in answers)
        time.sleep(3)  # for the job threads and the chores to meet it too
        ok(server.client.get("/healthz"))
        admin.execute("DROP SCHEMA public; ALTER SCHEMA away RENAME TO public")
        ok(server.client.get("/readyz"))
        gallery.train("eigenfaces")
        assert gallery.who(pattern(1, 9)) == "p1"
        assert '"error"' not in server.log
        assert "Traceback" not in server.log
