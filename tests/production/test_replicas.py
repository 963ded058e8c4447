"""Two servers on one database: replicas on PostgreSQL, or two processes on one SQLite file."""

import httpx
import pytest

from tests.support.api import Gallery, ok, refusal
from tests.support.fixtures import need_postgres
from tests.support.photos import pattern, patterns
from tests.support.postgres import Postgres
from tests.support.server import Server, dying_after, eventually

pytestmark = pytest.mark.full


def test_each_change_on_one_is_seen_by_the_next_request_to_the_other(new_server):
    servers = [server.await_ready() for server in [new_server().launch(), new_server().launch()]]
    here = Gallery.of_patterns(servers[0].client, 2)
    there = here.through(servers[1].client)
    for person in range(2, 8):
        here, there = there, here
        here.add(f"p{person}", *patterns(person))
        assert there.who(pattern(person, 9)) == f"p{person}"
        here.settled()
        version = here.train("ifface")["version"]
        assert there.identify(pattern(person, 9))["model"] == version
        here.delete("subjects", f"p{person - 2}")
        assert f"'p{person - 2}'" not in str(there.identify(pattern(person - 2), top_k=10))

    here.settled()
    before = here.get("models")["total"]
    for gallery in [here, there] * 5:
        gallery.request("POST", "train", params={"wait": 0}).raise_for_status()
    here.settled()
    assert here.get("models")["total"] == before + 10
    started = sum(server.log.count("A job started.") for server in servers)
    assert started == here.get("jobs")["total"]

    here.delete()
    assert refusal(there.send("identify", pattern(7))) == (404, "not_found")


def test_a_job_survives_its_replicas_death(postgres_cluster, tmp_path):
    url = postgres_cluster.new_database()
    dying = dying_after("facespace.store.models", "add")
    with Server(tmp_path / "first", database_url=url, command=dying) as doomed:
        gallery = Gallery.of_patterns(doomed.client, 3)
        with pytest.raises(httpx.TransportError):
            gallery.train("ifface")
    with Server(tmp_path / "second", database_url=url) as survivor:
        gallery = gallery.through(survivor.client)
        assert gallery.settled()["active_model"] == gallery.get("models")["total"] == 1


def test_a_database_restart_gives_503_and_then_recovery(tmp_path):
    need_postgres()
    with (
        Postgres() as cluster,
        Server(tmp_path / "data", database_url=cluster.new_database()) as server,
    ):
        gallery = Gallery.of_patterns(server.client, 2)
        cluster.stop()
        try:
            answers = [
                gallery.send("identify", pattern(0)),
                gallery.enroll("p2", pattern(2)),
                server.client.get("/readyz"),
            ]
            assert {refusal(answer) for answer in answers} == {(503, "database_unavailable")}
            assert all(answer.headers["retry-after"] for answer in answers)
            assert "127.0.0.1" not in "".join(answer.text for answer in answers)
            ok(server.client.get("/healthz"))
        finally:
            cluster.start()
        eventually(lambda: server.client.get("/readyz").is_success)
        assert gallery.who(pattern(1, 9)) == "p1"
        assert gallery.train()["version"] == 1
