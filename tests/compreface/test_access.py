"""Every route, taken from the app, against every kind of key that must not pass."""

import json
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from fastapi import FastAPI

from facespace import compreface
from tests.compreface.clients import SUBJECTS, Client, fault, new_id
from tests.support.api import Gallery, ok
from tests.support.assets import ROOT
from tests.support.photos import face
from tests.support.server import Server, eventually


def _mounted():
    app = FastAPI(openapi_url=None)
    compreface.mount(app)
    (dispatcher,) = app.routes
    return [(each.method, each.path.removeprefix("/api/v1")) for each in dispatcher.endpoints]


PUBLIC = ["/config", "/consistence/status"]
ROUTES = [route for route in _mounted() if route[1] not in PUBLIC]
MANUAL = Path(ROOT, "docs", "compreface.md").read_text()
# What users are promised, so that the routes' own word is not the judge.
SCOPES = {
    (method, path): scope
    for method, path, scope in re.findall(r"^\| `([A-Z]+) (/\S+)` \| `(\w+)` \|", MANUAL, re.M)
}
RECOGNITION = [route for route in ROUTES if route[1].startswith("/recognition/")]


def each_of(routes):
    return pytest.mark.parametrize("route", routes, ids=" ".join)


def call(client, route, image_id, name="Ada"):
    """A request that would succeed with the right key."""
    method, template = route
    path, options = template.format(image_id=image_id, subject=name), {}
    if template == "/recognition/faces":
        options["params"] = {"subject": name}
    if "embeddings" in template:
        one = [1.0] * 128
        options["json"] = {"embeddings": [one], "source": one, "targets": [one]}
    elif template.endswith("/delete"):
        options["json"] = [image_id]
    elif "subjects" in template and method in ("POST", "PUT"):
        options["json"] = {"subject": "Somebody New"}
    elif template == "/verification/verify":
        options["files"] = {"source_image": face(0), "target_image": face(0)}
    elif method == "POST":
        options["files"] = {"file": face(0)}
    return client.request(method, path, **options)


def head_only(client, route, length):
    """The status line that answers a request whose body is never sent."""
    path = route[1].format(image_id=new_id(), subject="Ada")
    address = urlsplit(client.server.url)
    with socket.create_connection((address.hostname, address.port), 20) as connection:
        connection.sendall(
            f"{route[0]} /api/v1{path} HTTP/1.1\r\nHost: test\r\nx-api-key: {client.key}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n".encode()
        )
        return int(connection.recv(4096).split()[1])


@pytest.fixture(scope="module")
def outsiders(sqlite_server, club):
    other = Gallery.create(sqlite_server.client)
    return {
        "revoked": Client.with_new_key(sqlite_server, "admin", club.gallery).revoked(),
        "untied": Client.with_new_key(sqlite_server, "admin"),
        "neighbour": Client.with_new_key(sqlite_server, "admin", other),
    }


def test_the_manual_lists_every_route():
    assert sorted(SCOPES) == sorted(ROUTES)


@each_of(ROUTES)
def test_the_documented_scope_is_enough(sqlite_server, gallery, writer, route):
    (image_id,) = writer.add("Ada", face(0))
    client = Client.with_new_key(sqlite_server, SCOPES[route], gallery)
    assert call(client, route, image_id).status_code in (200, 201)


@each_of(ROUTES)
def test_a_missing_wrong_or_revoked_key_is_refused(sqlite_server, club, outsiders, route):
    def refusal(client):
        return fault(call(client, route, club.ids["Ada"][0]))

    assert refusal(Client(sqlite_server, None)) == (400, 20)
    assert refusal(Client(sqlite_server, "not-a-uuid")) == (400, 26)
    assert refusal(Client(sqlite_server, new_id())) == (404, 10)
    assert refusal(outsiders["revoked"]) == (404, 10)


@each_of([route for route in ROUTES if SCOPES.get(route) != "identify"])
def test_too_small_a_scope_is_refused(club, route):
    for client in [club.door, club.writer] if SCOPES[route] == "admin" else [club.door]:
        assert fault(call(client, route, club.ids["Ada"][0])) == (403, 10)


@each_of(RECOGNITION)
def test_an_untied_key_selects_no_gallery(club, outsiders, route):
    assert fault(call(outsiders["untied"], route, club.ids["Ada"][0])) == (404, 10)


@each_of(ROUTES)
def test_another_gallerys_key_sees_and_changes_nothing(club, outsiders, route):
    neighbour, before = outsiders["neighbour"], club.gallery.get("subjects")
    ok(neighbour.request("DELETE", SUBJECTS))
    response = call(neighbour, route, club.ids["Ada"][0], name="ADA")
    if "{" in route[1]:
        assert fault(response) == (404, 44 if "{image_id}" in route[1] else 42)
    assert "Ada" not in response.text
    assert club.ids["Ada"][0] not in response.text
    assert club.gallery.get("subjects") == before


@each_of([route for route in ROUTES if route[0] in ("POST", "PUT")])
def test_key_and_size_are_judged_before_the_body_comes(sqlite_server, club, route):
    assert head_only(Client(sqlite_server, new_id()), route, 1000) == 404
    assert head_only(club.writer, route, 2**30) == 413
    if SCOPES[route] != "identify":
        assert head_only(club.door, route, 1000) == 403


@pytest.mark.parametrize("path", [SUBJECTS, f"{SUBJECTS}/"])
def test_only_an_admin_empties_a_gallery(sqlite_server, gallery, writer, path):
    writer.add("Ada", face(0))
    admin = Client.with_new_key(sqlite_server, "admin", gallery)
    assert fault(writer.request("DELETE", path)) == (403, 10)
    assert fault(admin.request("DELETE", f"{path}?subject=Grace")) == (400, 26)
    for tail in ("%0A", "/%0A", "/%20", "//", "%2F", "/%2F"):
        assert admin.request("DELETE", f"{SUBJECTS}{tail}").status_code == 404
    assert ok(admin.request("DELETE", path)) == {"deleted": 1}


def test_a_bearer_token_is_a_key_too(sqlite_server):
    assert ok(sqlite_server.client.post("/api/v1/detection/detect", files={"file": face(0)}))


@pytest.mark.parametrize("key", [None, "wrong"])
def test_health_checks_need_no_key_and_learn_only_constants(sqlite_server, club, key):
    anyone = Client(sqlite_server, key)
    assert [anyone.get(path) for path in PUBLIC] == [
        {"clientMaxFileSize": 50 * 2**20, "clientMaxBodySize": 75 * 2**20},
        {
            "status": "OK",
            "dbIsInconsistent": False,
            "demoFaceCollectionIsInconsistent": False,
            "saveImagesToDB": True,
        },
    ]
    for path in PUBLIC:
        assert ok(anyone.request("HEAD", path)) is None
        assert fault(anyone.request("POST", path)) == (404, 0)


@pytest.mark.full
def test_the_health_check_fails_without_the_database_and_names_no_place(tmp_path):
    with Server(tmp_path / "data") as server:
        (server.data_dir / "facespace.db").unlink()
        answer = Client(server, None).request("GET", "/consistence/status")
        assert fault(answer) == (503, 41)
        assert "facespace.db" not in answer.text


def test_logs_and_metrics_hold_templates_but_no_name_id_or_key(sqlite_server, gallery):
    admin, name = Client.with_new_key(sqlite_server, "admin", gallery), "Zebediah"
    start, secrets = len(sqlite_server.log), [name, admin.key]
    for route in ROUTES:
        secrets += admin.add(name, face(0))
        call(admin, route, secrets[-1], name)
    assert fault(admin.request("GET", f"/static/{admin.key}/images/{secrets[-1]}")) == (404, 0)

    eventually(lambda: '"/api/v1/*"' in sqlite_server.log[start:])
    entries = [json.loads(line) for line in sqlite_server.log[start:].splitlines()]
    logged = {(entry.get("method"), entry.get("route")) for entry in entries}
    assert {(method, f"/api/v1{path}") for method, path in ROUTES} <= logged
    written = sqlite_server.log + sqlite_server.client.get("/metrics").text
    assert [secret for secret in secrets if secret in written] == []
