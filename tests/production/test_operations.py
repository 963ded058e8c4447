import json
import re
import shutil
import socket

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import Gallery, ok, refusal
from tests.support.assets import networks_dir
from tests.support.needs import need
from tests.support.photos import face, faces, pattern, zipped
from tests.support.server import ADMIN_KEY, FACESPACE, Server, altered, eventually


def exercise(server):
    gallery = Gallery.create(server.client, "Secret gallery")
    for person in range(3):
        gallery.add(f"Secret {person}", *faces(person))
    ok(gallery.upload(zipped({"Secret 3/secret.pgm": face(3), "Secret 3/secret.jpg": b"secret"})))
    gallery.train()
    assert (gallery.who(face(0, 5)), gallery.who(face(12))) == ("Secret 0", None)
    ok(gallery.request("POST", "evaluate", json={"repeats": 1}, params={"wait": 200}))
    gallery.get("subjects", search="Secret")
    gallery.delete("subjects", "Secret 1")
    gallery.request("GET", "secret", "route")
    server.client_with("secret-key").get("/v1/galleries")
    return gallery


@pytest.mark.full
def test_logs_and_metrics_tell_what_happened_but_not_to_whom(tmp_path):
    with Server(tmp_path / "data") as server:
        gallery = exercise(server)
        traced = gallery.request("GET", headers={"X-Request-ID": "from-the-proxy"})
        text = server.client.get("/metrics").text
    assert traced.headers["x-request-id"] == "from-the-proxy"
    assert not re.search(f"secret|{ADMIN_KEY}", server.log + text, re.IGNORECASE)

    entries = [json.loads(line) for line in server.log.splitlines()]
    (entry,) = [each for each in entries if each.get("request_id") == "from-the-proxy"]
    assert (entry["route"], entry["status"]) == ("/v1/galleries/{gallery}", 200)
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["facespace_requests_total", "POST", "/v1/galleries/{gallery}/enroll", "201"] == 3
    assert (
        samples["facespace_faces_total", "named"]
        == samples["facespace_faces_total", "unknown"]
        == 1
    )
    for stage in ["decode", "detect", "embed", "match"]:
        assert samples["facespace_stage_seconds_count", stage] == 2
    assert samples["facespace_queue_depth", "requests"] == 0


@pytest.mark.full
def test_an_unexpected_error_is_a_problem_and_its_message_is_not_logged(tmp_path):
    broken = altered(
        "from facespace.service import subjects\n"
        "def get(service, gallery, name): raise KeyError(name)\nsubjects.get = get"
    )
    with Server(tmp_path / "data", command=broken) as server:
        response = Gallery.create(server.client).request("GET", "subjects", "Secret")
    assert refusal(response) == (500, "internal_error")
    assert "Secret" not in response.text + server.log
    assert re.search(f'{response.headers["x-request-id"]}.*"KeyError"', server.log)


def addresses_contacted(tmp_path, use, **settings):
    """Where a server and its children connected or sent to, native libraries included."""
    need(shutil.which("strace"), "needs strace")
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-o", trace, "-e", "connect,sendto,sendmsg,sendmmsg"]
    server = Server(tmp_path / "data", command=[*strace, *FACESPACE], **settings)
    server.environment.pop("ORT_DISABLE_TELEMETRY")  # the server must see to this itself
    with server:
        try:
            use(server)
        finally:
            psutil.Process(server.process.pid).children()[0].terminate()
            server.process.wait(60)
    return re.findall(r"sa_family=AF_INET6?, sin6?_port=htons\((\d+)\)", trace.read_text())


@pytest.mark.full
def test_a_server_with_its_networks_opens_no_outbound_connection(tmp_path):
    assert addresses_contacted(tmp_path, exercise) == []


@pytest.mark.full
def test_without_a_hub_the_server_starts_and_serves_pixels(tmp_path):
    def use(server):
        assert ok(server.client.get("/readyz"))["networks"] is False
        assert Gallery.of_patterns(server.client, 2).who(pattern(1, 9)) == "p1"
        eventually(lambda: "FACESPACE_NETWORKS_DIR" in server.log)

    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        port = str(refusing.getsockname()[1])
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path / "hub")}
        # This also shows that the trace does see a connection when there is one.
        assert set(addresses_contacted(tmp_path, use, networks_dir=None, environment=hub)) == {port}


@pytest.mark.full
def test_without_networks_it_says_what_to_do_and_recovers_once_they_are_there(tmp_path):
    with Server(tmp_path / "data", networks_dir=tmp_path / "networks") as server:
        gallery = Gallery.create(server.client)
        for response in [gallery.enroll("Ada", face(0)), gallery.upload(zipped({"A/1": face(0)}))]:
            assert refusal(response) == (503, "networks_unavailable")
            for way in ["huggingface.co", "FACESPACE_NETWORKS_DIR"]:
                assert way in response.json()["detail"]
                assert way in server.log
        assert Gallery.of_patterns(server.client, 2).who(pattern(1, 9)) == "p1"

        shutil.copytree(networks_dir(), tmp_path / "networks")
        eventually(lambda: ok(server.client.get("/readyz"))["networks"])
        gallery.add("Ada", face(0))
        assert gallery.who(face(0, 1)) == "Ada"
