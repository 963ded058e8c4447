import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support.api import Gallery, refusal
from tests.support.photos import face
from tests.support.proxy import behind_prefix
from tests.support.server import ADMIN_KEY, Server, altered

PREFIX = "/tools/faces"


def test_the_page_needs_no_key_and_forbids_inline_script_and_framing(server):
    with server.client_with(None) as anonymous:
        page = anonymous.get("/")
    assert page.headers["content-type"].startswith("text/html")
    policy = page.headers["content-security-policy"]
    assert {"script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy


@pytest.mark.parametrize("path", ["/nothing", "/console", "/console/", "/console/js/nothing.js"])
def test_unknown_paths_stay_problem_documents(client, path):
    assert refusal(client.get(path)) == (404, "not_found")


def test_the_console_is_not_in_the_api_description(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert [path for path in paths if path == "/" or "console" in path] == []


def test_an_unchanged_file_is_checked_but_not_sent_again(client):
    first = client.get("/console/js/main.js")
    assert first.headers["cache-control"] == "no-cache"
    again = client.get("/console/js/main.js", headers={"If-None-Match": first.headers["etag"]})
    assert again.status_code == 304


@pytest.fixture
def proxy_url(server):
    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.removeprefix(PREFIX)
            reply = upstream.request(self.command, path, headers=dict(self.headers), content=body)
            self.send_response_only(reply.status_code)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = forward  # noqa: N815

    with (
        server.client_with(None) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever).start()
        yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        proxy.shutdown()


def test_the_console_works_under_a_proxys_path_prefix(proxy_url, new_tab, club):
    tab = new_tab(proxy_url)
    tab.open(club.name, "people")
    expect(tab.page.locator(".thumbnail img")).to_have_count(2)
    tab.go("Identify")
    tab.identify(face(1, 4))
    tab.heading("Grace")


def test_the_api_reference_works_offline_and_uploads_real_files(new_tab, server, client):
    with behind_prefix(server.url, "/faces") as url:
        try_the_api_reference(new_tab(url), client)


def try_the_api_reference(tab, client):
    gallery, page = Gallery.create(client), tab.page
    page.goto(f"{tab.url}/docs")
    page.get_by_role("button", name="Authorize").first.click()
    scheme = page.locator(".auth-container").first
    scheme.locator("input").fill(ADMIN_KEY)
    scheme.get_by_role("button", name="Apply credentials").click()
    scheme.get_by_role("button", name="Close").click()

    def try_out(route, photo):
        summary = page.locator(f"[data-path='/v1/galleries/{{gallery}}/{route}']")
        operation = page.locator(".opblock", has=summary)
        summary.click()
        operation.get_by_role("button", name="Try it out").click()
        operation.get_by_placeholder("gallery").fill(gallery.name)
        upload = {"name": "photo.pgm", "mimeType": "", "buffer": photo}
        operation.locator("input[type=file]").set_input_files(upload)
        with page.expect_response(lambda reply: f"{gallery.name}/{route}" in reply.url) as sent:
            operation.get_by_role("button", name="Execute").click()
        expect(operation.locator(".live-responses-table")).to_contain_text("Ada Lovelace")
        return sent.value

    assert try_out("enroll", face(0, 0)).status == 201
    assert try_out("identify", face(0, 0)).json()["faces"][0]["subject"] == "Ada Lovelace"


def test_media_types_do_not_depend_on_the_systems_table(tmp_path):
    """On Windows that table is the registry, where other programs make scripts plain text."""
    spoilt = altered(
        "import mimetypes\n"
        "for suffix in ('.js', '.css', '.svg', '.html'): mimetypes.add_type('text/plain', suffix)"
    )
    expected = {
        "/": "text/html",
        "/console/js/main.js": "text/javascript",
        "/console/css/base.css": "text/css",
        "/console/logo.svg": "image/svg+xml",
    }
    with Server(tmp_path / "data", command=spoilt) as server:
        for path, media_type in expected.items():
            assert server.client.get(path).headers["content-type"].startswith(media_type)
