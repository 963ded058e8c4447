from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import Gallery, ok, refusal
from tests.support.server import eventually


def test_a_key_is_made_listed_used_and_revoked(server, client):
    gallery = Gallery.of_patterns(client)
    body = {"scope": "write", "gallery": gallery.name.upper(), "label": " Tom & <Jerry> "}
    made = ok(client.post("/v1/keys", json=body), 201)
    secret = made.pop("key")
    bearer = server.client_with(secret)
    assert (made["gallery"], made["label"]) == (gallery.name, "Tom & <Jerry>")
    assert ok(bearer.get("/v1/key")).items() >= {"scope": "write", "gallery": gallery.name}.items()

    listed = ok(client.get("/v1/keys", params={"limit": 10_000}))
    assert listed == server.run_json("keys", "list")
    last = ok(client.get("/v1/keys", params={"offset": listed["total"] - 1}))
    assert last == {"items": [made], "total": listed["total"]}

    ok(client.delete(f"/v1/keys/{made['id']}"), 204)
    assert refusal(bearer.get("/v1/key")) == (401, "unauthorized")
    assert refusal(client.delete(f"/v1/keys/{made['id']}")) == (404, "not_found")
    assert ok(client.post("/v1/keys"), 201)["id"] > made["id"]
    assert secret not in server.log


def test_a_key_that_is_in_use_stops_working_when_it_expires(server, client):
    end = datetime.now(UTC) + timedelta(seconds=2)
    made = ok(client.post("/v1/keys", json={"scope": "read", "expires_at": end.isoformat()}), 201)
    assert datetime.fromisoformat(made["expires_at"]) == end
    bearer = server.client_with(made["key"])
    eventually(lambda: bearer.get("/v1/key").status_code != 200)
    assert datetime.now(UTC) >= end
    assert refusal(refused := bearer.get("/v1/key")) == (401, "unauthorized")
    assert "expired" in refused.json()["detail"]


def test_the_command_takes_an_expiry(sqlite_server):
    made = sqlite_server.run_json("keys", "create", "--expires-at", "2999-06-01T18:00+02:00")
    assert made["expires_at"] == "2999-06-01T16:00:00Z"


def test_by_default_a_key_may_only_identify(client):
    made = ok(client.post("/v1/keys", json={}), 201)
    assert (made["scope"], made["gallery"], made["label"]) == ("identify", None, None)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"scope": "root"}, 422),
        ({"galery": "club"}, 422),
        ({"label": "a\0b"}, 422),
        ({"expires_at": "2020-01-01T00:00:00Z"}, 422),
        ({"expires_at": "2999-01-01T00:00:00"}, 422),
        ({"expires_at": "9999-12-31T23:59:59-12:00"}, 422),
        # None of these may give an untied key.
        ({"gallery": "there is none"}, 404),
        ({"gallery": ""}, 404),
        ({"gallery": "a\0b"}, 404),
    ],
)
def test_a_bad_request_makes_no_key(client, body, status):
    before = ok(client.get("/v1/keys"))["total"]
    assert refusal(client.post("/v1/keys", json=body))[0] == status
    assert ok(client.get("/v1/keys"))["total"] == before


def test_a_key_is_not_revoked_by_itself_in_the_address(server, client):
    secret = ok(client.post("/v1/keys"), 201)["key"]
    assert refusal(client.delete(f"/v1/keys/{secret}")) == (422, "invalid_request")
    assert refusal(client.delete(f"/v1/keys/{10**30}")) == (404, "not_found")
    ok(server.client_with(secret).get("/v1/key"))
