"""What proxies and generic HTTP clients rely on."""

import httpx
import pytest

from tests.support.api import Gallery, ok, refusal
from tests.support.proxy import behind_prefix


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/v1/galleries", {"GET", "POST"}),
        ("/v1/galleries/g", {"GET", "PATCH", "DELETE"}),
        ("/v1/galleries/g/subjects/Ada", {"GET", "PATCH", "DELETE"}),
        ("/v1/galleries/g/identify", {"POST"}),
        ("/docs/files/favicon.png", {"GET", "HEAD"}),
    ],
)
def test_a_405_lists_every_method_of_its_path(sqlite_server, path, allowed):
    response = sqlite_server.client.put(path)
    assert refusal(response) == (405, "method_not_allowed")
    assert set(response.headers["allow"].split(", ")) == allowed


@pytest.mark.parametrize("prefix", ["", "/apps/faces/", "//elsewhere.invalid"])
def test_a_jobs_location_stays_under_a_proxys_prefix(sqlite_server, prefix):
    gallery = Gallery.of_patterns(sqlite_server.client, 3)
    headers = {"Authorization": gallery.client.headers["authorization"]}
    with (
        behind_prefix(sqlite_server.url, "/apps/faces") as url,
        httpx.Client(base_url=url, headers=headers, trust_env=False) as client,
    ):
        response = gallery.through(client).request(
            "POST", "evaluate", params={"wait": 0}, headers={"X-Forwarded-Prefix": prefix}
        )
    job = ok(response, 202)["id"]
    assert response.url.join(response.headers["location"]) == f"{url}/v1/jobs/{job}"
    ok(gallery.client.delete(f"/v1/jobs/{job}"), 204)
