"""Every route that the server has, against every key that must not open it."""

import json
import re
import stat
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from facespace.api.app import create_app
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, faces, pattern
from tests.support.server import ADMIN_KEY, Server

PUBLIC = {"/healthz", "/readyz", "/docs", "/docs/files", "/openapi.json"}
G = "/v1/galleries/{gallery}"
# Every other route needs `write`.
SCOPES = {
    ("POST", f"{G}/identify"): "identify",
    ("POST", f"{G}/verify"): "identify",
    ("POST", f"{G}/visits"): "identify",
    ("POST", f"{G}/preview"): "identify",
    ("GET", f"{G}/ready"): "identify",
    ("GET", "/v1/key"): "identify",
    ("GET", "/v1/kiosk"): "identify",
    **{
        ("GET", path): "read"
        for path in [
            *("/v1/galleries", G, f"{G}/cameras", f"{G}/images/{{id}}/thumbnail"),
            *(f"{G}/subjects", f"{G}/subjects/{{name}}", "/v1/subjects/{id}"),
            *(f"{G}/visits", f"{G}/visits.csv", f"{G}/visits/sources", f"{G}/visits/{{id}}"),
            *(f"{G}/visits/{{id}}/picture", f"{G}/attendance", f"{G}/attendance.csv"),
            *(f"{G}/attendance/summary", "/v1/subjects/{id}/thumbnail"),
        ]
    },
    ("GET", "/v1/access-log"): "admin",
    ("GET", "/v1/access-log.csv"): "admin",
    ("POST", "/v1/galleries"): "admin",
    ("PATCH", G): "admin",
    ("DELETE", G): "admin",
    ("POST", f"{G}/empty"): "admin",
    ("GET", "/metrics"): "admin",
    ("POST", "/v1/keys"): "admin",
    ("GET", "/v1/keys"): "admin",
    ("DELETE", "/v1/keys/{id}"): "admin",
}
LADDER = ["identify", "read", "write", "admin"]
ROUTES = [
    (method, route.path)
    for route in iter_route_contexts(create_app(SimpleNamespace(metrics=None), None).routes)
    if route.path not in PUBLIC and route.methods  # test_stream.py has the WebSocket's keys
    for method in sorted(route.methods)
]


@pytest.fixture(scope="module")
def stages():
    return {}


@pytest.fixture
def stage(stages, server):
    """A gallery with one of everything, and keys of every kind."""
    if server not in stages:
        gallery, other = Gallery.of_patterns(server.client, 2), Gallery.create(server.client)
        job = ok(gallery.request("POST", "train"))
        revoked = server.new_key("admin")
        assert server.client_with(revoked).get("/v1/key").status_code == 200
        server.run_json("keys", "revoke", revoked)
        stages[server] = SimpleNamespace(
            gallery=gallery,
            other=other,
            job=job["id"],
            image=gallery.get("subjects", "p0")["images"][0]["id"],
            none=server.client_with(None),
            wrong=server.client_with(ADMIN_KEY[:-1] + "0"),
            revoked=server.client_with(revoked),
            identify=server.client_with(server.new_key("identify")),
            read=server.client_with(server.new_key("read", gallery.name)),
            write=server.client_with(server.new_key("write", gallery.name)),
            others_admin=server.client_with(server.new_key("admin", other.name)),
        )
    return stages[server]


@pytest.mark.parametrize(("method", "template"), ROUTES)
def test_no_key_gets_further_than_it_may(stage, method, template):
    own_id = stage.job if template.startswith("/v1/jobs") else stage.image
    if by_subject_id := template.startswith("/v1/subjects"):
        own_id = stage.gallery.get("subjects", "p0")["id"]
    path = template.format(gallery=stage.gallery.name, name="p0", version=1, id=own_id)
    before = stage.gallery.get()

    def answer_to(client):
        body = {"into": own_id} if template.endswith("/merge") else {"name": "taken over"}
        return refusal(client.request(method, path, json=body))

    for client in [stage.none, stage.wrong, stage.revoked]:
        assert answer_to(client) == (401, "unauthorized")
    needed = SCOPES.get((method, template), "write")
    if needed == "read":
        assert stage.read.get(path).status_code not in (401, 403)
    for scope in LADDER[: LADDER.index(needed)]:
        assert answer_to(getattr(stage, scope)) == (403, "forbidden")
    if by_subject_id:  # a 403 would tell that the id is someone's
        assert answer_to(stage.others_admin) == (404, "not_found")
    elif (method, template) not in {
        ("GET", "/v1/access-log"),
        ("GET", "/v1/access-log.csv"),
        ("GET", "/v1/embedders"),
        ("GET", "/v1/galleries"),
        ("GET", "/v1/key"),
        ("GET", "/v1/methods"),
    }:
        assert answer_to(stage.others_admin) == (403, "forbidden")
    assert stage.gallery.get() == before


def test_a_tied_key_sees_its_own_gallery_alone(stage):
    assert ok(stage.others_admin.get("/v1/galleries"))["items"] == [stage.other.get()]
    own = ok(stage.write.get("/v1/key"))
    assert own == {"id": own["id"], "scope": "write", "gallery": stage.gallery.name}
    assert ok(stage.write.get(f"/v1/jobs/{stage.job}"))["status"] == "succeeded"
    assert refusal(stage.write.get("/v1/galleries/there is none")) == (403, "forbidden")


def test_an_identify_key_learns_no_name_but_the_one_matched(stage):
    gallery = Gallery.create(stage.gallery.client)
    gallery.add("Ada", *faces(0))
    gallery.add("Grace", *faces(1))
    at_door = gallery.through(stage.identify)
    assert at_door.who(face(0, 5)) == "Ada"
    assert "Grace" not in json.dumps(at_door.identify(face(0, 5)))
    assert not re.search("Ada|Grace", json.dumps(at_door.identify(face(12))))


def test_a_key_is_tied_to_the_gallery_and_not_to_its_name(server):
    gallery = Gallery.of_patterns(server.client, 1)
    headers = {"X-API-Key": server.new_key("identify", gallery.name)}
    keyless = server.client_with(None)

    def identify(name):
        path = f"/v1/galleries/{name}/identify"
        return keyless.post(path, headers=headers, files={"image": pattern(0)}).status_code

    ok(gallery.request("PATCH", json={"name": f"old {gallery.name}"}))
    Gallery.of_patterns(server.client, 1, name=gallery.name)
    assert (identify(f"old {gallery.name}"), identify(gallery.name)) == (200, 403)
    Gallery(server.client, f"old {gallery.name}").delete()
    assert identify(gallery.name) == 401


@pytest.mark.full
def test_the_first_start_writes_a_private_key_that_is_neither_stored_nor_logged(tmp_path):
    with Server(tmp_path / "data", api_key=None) as server:
        file = server.data_dir / "admin.key"
        key = file.read_text().strip()
        assert refusal(server.client.get("/v1/galleries")) == (401, "unauthorized")
        Gallery.of_patterns(server.client_with(key), 1)
        modes = {stat.S_IMODE(each.stat().st_mode) for each in server.data_dir.iterdir()}
        assert (stat.S_IMODE(server.data_dir.stat().st_mode), modes) == (0o700, {0o600})
        holders = [each for each in server.data_dir.iterdir() if key.encode() in each.read_bytes()]
        assert holders == [file]
    assert str(file) in server.log
    assert key not in server.log + server.run("keys", "list").stdout
    with server:
        assert file.read_text().strip() == key
