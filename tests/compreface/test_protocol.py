"""What holds for every reply under the prefix, and for requests that are wrong."""

import base64
import json
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from facespace.api.workload import MIN_QUEUE_LENGTH
from tests.compreface.clients import DETECT, FACES, RECOGNIZE, SUBJECTS, Client, fault, in_base64
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, group, pattern
from tests.support.server import ADMIN_KEY, Server, altered, eventually

JSON = {"content-type": "application/json"}


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", ""),
        ("GET", "/"),
        ("GET", "/no/such%0Aroute"),
        ("GET", RECOGNIZE),
        ("PATCH", f"{SUBJECTS}/Ada"),
        ("DELETE", f"{SUBJECTS}/Ada%2F"),
        ("POST", "/migrate"),
    ],
)
def test_an_unknown_route_or_method_is_code_0(club, method, path):
    assert fault(club.writer.request(method, path)) == (404, 0)


def test_a_trailing_slash_is_served_without_a_redirect(club):
    assert club.writer.get(f"{SUBJECTS}/") == {"subjects": ["Ada", "Grace", "Edsger"]}


def test_our_own_api_is_left_as_it_is(sqlite_server):
    client = sqlite_server.client
    assert not [path for path in ok(client.get("/openapi.json"))["paths"] if "/api/" in path]
    response = client.get("/v1/galleries/a%2Fb", headers={"origin": "http://page.example"})
    assert refusal(response) == (404, "not_found")
    assert "access-control-allow-origin" not in response.headers


def test_any_page_may_call_but_never_with_cookies(sqlite_server):
    keyless = Client(sqlite_server, None)
    preflight, refused = (keyless.request(method, SUBJECTS) for method in ("OPTIONS", "GET"))
    assert preflight.status_code == 204
    assert "x-api-key" in preflight.headers["access-control-allow-headers"]
    for response in (preflight, refused):
        assert response.headers["access-control-allow-origin"] == "*"
        assert "access-control-allow-credentials" not in response.headers


def test_base64_and_forms_give_one_answer(club):
    photo, path = face(0, 4), f"{RECOGNIZE}?&prediction_count=2&status=FALSE&limit="
    expected = ok(club.writer.send(RECOGNIZE, photo, prediction_count=2))
    wrapped = json.dumps({"file": base64.encodebytes(photo).decode(), "camera": "front"})
    requests = [
        (path, {"json": {"file": in_base64(photo)}}),
        *(
            (path, {"json": {"file": f"{kind},{in_base64(photo)}"}})
            for kind in ["data:image/png;base64", "data:;base64", "DATA:image/jpeg;name=a;BASE64"]
        ),
        (path, {"content": wrapped.encode("utf-8-sig"), "headers": JSON}),
        (path, {"files": {"file": ("notes.txt", photo, "text/plain")}}),
        (RECOGNIZE, {"files": {"file": photo}, "data": {"prediction_count": "2"}}),
    ]
    for url, options in requests:
        assert ok(club.writer.request("POST", url, **options)) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"json": {}}, (400, 5)),
        ({"json": {"file": ""}}, (400, 5)),
        ({"json": ["file"]}, (400, 5)),
        ({"json": {"file": "data:image/png;base64,AAAA"}}, (400, 21)),
        ({"json": {"file": "data:,"}}, (400, 21)),
        ({"json": {"file": "data:image/png;base64,"}}, (400, 21)),
        ({"json": {"file": "é"}}, (400, 21)),
        ({"json": {"file": "AAAA"}}, (400, 21)),
        ({"json": {"file": [0] * 2000}}, (400, 26)),
        ({"content": b'{"file": ', "headers": JSON}, (400, 26)),
        ({"content": b"[" * 100_000, "headers": JSON}, (400, 26)),
        ({"files": {"file": b""}}, (400, 21)),
        ({"files": {"image": b"x"}}, (400, 34)),
        ({"files": {"limit": (None, "1")}}, (400, 34)),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, (400, 34)),
        ({"content": b"x", "headers": {"content-type": "image/jpeg"}}, (415, 0)),
    ],
)
def test_a_bad_body_gets_its_code(club, options, expected):
    assert fault(club.door.request("POST", RECOGNIZE, **options)) == expected


def test_a_damaged_photo_is_not_reported_as_an_empty_one(club):
    assert fault(club.door.send(RECOGNIZE, group((face(0), 2))[:2000])) == (400, 21)


@pytest.mark.full
def test_a_file_over_the_limit_is_refused_in_both_forms(club):
    photo = bytes(50 * 2**20 + 1)
    assert fault(club.door.send(DETECT, photo)) == (413, 0)
    assert fault(club.door.request("POST", DETECT, json={"file": in_base64(photo)})) == (413, 0)


@pytest.mark.parametrize(
    "query",
    [
        "limit=-1",
        "limit=many",
        "prediction_count=0",
        "det_prob_threshold=1.5",
        "det_prob_threshold=nan",
        "status=perhaps",
        "face_plugins=%E9",
    ],
)
def test_a_bad_parameter_is_code_26(club, query):
    response = club.door.request("POST", f"{RECOGNIZE}?{query}", files={"file": face(0)})
    assert fault(response) == (400, 26)


@pytest.mark.full
def test_a_full_queue_is_refused_with_retry_after_and_recovers(tmp_path):
    with Server(tmp_path / "data", arguments=["--workers", "1"]) as server:
        client, address = Client(server, ADMIN_KEY), urlsplit(server.url)
        with ExitStack() as waiting:
            for _ in range(MIN_QUEUE_LENGTH):
                connection = socket.create_connection((address.hostname, address.port), 20)
                waiting.enter_context(connection).sendall(
                    f"POST /api/v1{DETECT} HTTP/1.1\r\nHost: test\r\nx-api-key: {ADMIN_KEY}\r\n"
                    "Content-Type: application/json\r\nContent-Length: 9\r\n"
                    "Expect: 100-continue\r\n\r\n".encode()
                )
                assert b" 100 " in connection.recv(100)  # it has its place
            refused = client.send(DETECT, face(0))
            assert fault(refused) == (503, 41)
            assert int(refused.headers["retry-after"]) > 0
            native = Gallery.create(server.client).send("identify", face(0))
            assert refusal(native) == (503, "overloaded")
        eventually(lambda: client.send(DETECT, face(0)).status_code == 200)


@pytest.mark.full
def test_a_server_in_trouble_still_answers_in_comprefaces_form(tmp_path):
    broken = altered(
        "from facespace.service import subjects\n"
        "def names(*_): raise RuntimeError('Zebe' + 'diah')\n"
        "subjects.names = names"
    )
    (tmp_path / "none").mkdir()
    with Server(tmp_path / "data", command=broken, networks_dir=tmp_path / "none") as server:
        client = Client.with_new_key(server, "write", Gallery.of_patterns(server.client, 2))
        failed = client.request("GET", SUBJECTS)
        assert fault(failed) == (500, 0)
        assert "RuntimeError" in server.log
        assert "Zebediah" not in failed.text + server.log
        assert fault(client.send(DETECT, face(0))) == (503, 41)
        assert client.candidates(pattern(1, 5))[0]["subject"] == "p1"
        assert client.get(FACES)["total_elements"] == 6
