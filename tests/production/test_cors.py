import base64
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from facespace.errors import InvalidRequest
from facespace.service.text.origins import parse_origins
from tests.support.api import Gallery
from tests.support.needs import need
from tests.support.photos import pattern
from tests.support.server import ADMIN_KEY, Server

KIOSK = "https://kiosk.example.org"
ALLOWED = "access-control-allow-origin"
IDENTIFY = """async ([url, key, photo]) => {
    const body = await (await fetch(`data:image/png;base64,${photo}`)).blob();
    const options = {method: "POST", headers: {Authorization: `Bearer ${key}`}, body};
    const reply = await fetch(url, options).catch(() => null);
    return reply && [reply.headers.has("x-request-id"), await reply.json()];
}"""


@contextmanager
def site(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as pages:
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{pages.server_port}"
        finally:
            pages.shutdown()


@pytest.fixture(scope="module")
def listed_site(tmp_path_factory):
    with site(tmp_path_factory.mktemp("site")) as origin:
        yield origin


@pytest.fixture(scope="module")
def shared(tmp_path_factory, listed_site):
    origins = f"{KIOSK}/, {listed_site}"
    with Server(tmp_path_factory.mktemp("cors") / "data", cors_origins=origins) as running:
        yield running


def preflight(server, path, origin, method="POST"):
    headers = {
        "Origin": origin,
        "Access-Control-Request-Method": method,
        "Access-Control-Request-Headers": "authorization,content-type,x-api-key",
    }
    return server.client_with(None).options(path, headers=headers)


def test_by_default_no_origin_is_allowed(sqlite_server):
    assert ALLOWED not in preflight(sqlite_server, "/v1/galleries", KIOSK).headers
    assert ALLOWED not in sqlite_server.client.get("/v1/key", headers={"Origin": KIOSK}).headers


def test_a_listed_origin_may_use_every_method_that_there_is(shared):
    paths = shared.client.get("/openapi.json").json()["paths"]
    for method in {method.upper() for methods in paths.values() for method in methods}:
        answer = preflight(shared, "/v1/galleries/club", KIOSK, method)
        assert (answer.status_code, answer.headers[ALLOWED]) == (200, KIOSK)
        assert "access-control-allow-credentials" not in answer.headers


@pytest.mark.parametrize(
    "origin", [f"{KIOSK}.test", f"{KIOSK}:8443", "http://kiosk.example.org", "null"]
)
def test_no_other_origin_is_allowed(shared, origin):
    assert ALLOWED not in preflight(shared, "/v1/galleries", origin).headers
    assert ALLOWED not in shared.client.get("/v1/key", headers={"Origin": origin}).headers


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/v1/key", KIOSK),
        ("/v1/galleries/a%2Fb", KIOSK),
        ("/metrics", None),
        ("/", None),
        ("/api/v1/config", "*"),
    ],
)
def test_the_list_covers_v1_with_its_errors_and_nothing_else(shared, path, allowed):
    answer = shared.client_with(None).get(path, headers={"Origin": KIOSK})
    assert answer.headers.get(ALLOWED) == allowed


@pytest.mark.full
def test_in_a_browser_only_a_listed_page_gets_an_answer(shared, listed_site, tmp_path):
    from tests.console.browser import CHROMIUM, chromium

    need(CHROMIUM, "needs Chromium")
    gallery = Gallery.of_patterns(shared.client, 2)
    url = f"{shared.url}/v1/galleries/{gallery.name}/identify"
    arguments = [url, ADMIN_KEY, base64.b64encode(pattern(1)).decode()]
    with chromium() as browser, site(tmp_path) as other_site:
        page = browser.new_page()
        page.goto(listed_site)
        assert page.evaluate(IDENTIFY, arguments) == [True, gallery.identify(pattern(1))]
        page.goto(other_site)
        assert page.evaluate(IDENTIFY, arguments) is None


@pytest.mark.parametrize(
    "text",
    [
        "https://a.org,http://[::1]:81",
        " HTTPS://A.org:443/ , http://[::1]:81/,\r\n",
        "https://a.org http://[::1]:81",
        "https://a.org;http://[::1]:81",
        '"https://a.org,http://[::1]:81"',
        '["https://a.org", "http://[::1]:81"]',
    ],
)
def test_a_list_means_the_same_however_it_is_typed(text):
    assert parse_origins(text) == ("https://a.org", "http://[::1]:81")


def test_origins_are_spelt_as_browsers_send_them():
    origins = parse_origins("https://bücher.de capacitor://localhost/ *")
    assert origins == ("https://xn--bcher-kva.de", "capacitor://localhost", "*")


@pytest.mark.parametrize(
    "text", ["a.org", "localhost:5173", "https://a.org/app", "https://*.a.org", "null", "file://"]
)
def test_what_no_browser_would_send_as_an_origin_is_refused(text):
    with pytest.raises(InvalidRequest, match="FACESPACE_CORS_ORIGINS"):
        parse_origins(text)


def test_a_bad_list_stops_the_start_with_a_message(tmp_path):
    done = Server(tmp_path / "data", cors_origins="a.org").run("serve", "--port", 0)
    assert done.returncode == 1
    assert done.stderr.startswith("Error (invalid_request): FACESPACE_CORS_ORIGINS holds 'a.org'")
