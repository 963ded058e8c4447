import pytest
from playwright.sync_api import expect

from tests.console.browser import INSECURE_HOST
from tests.support.api import Gallery, ok
from tests.support.server import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its own, so that other tests' keys don't fill the first page."""
    with Server(tmp_path_factory.mktemp("keys") / "data") as running:
        yield running


def test_a_key_is_made_shown_once_and_revoked(new_tab, server):
    gallery, label = Gallery.create(server.client), "<b>front `door`"
    tab = new_tab(server.url, permissions=["clipboard-read", "clipboard-write"])
    tab.open(gallery.name, "people")
    tab.go("Keys")
    tab.sees("FACESPACE_API_KEY")
    tab.click("New key")
    tab.fill("Label", label)
    tab.page.get_by_role("radio", name="Write Also").check()
    tab.page.get_by_label("Gallery", exact=True).select_option(gallery.name)
    tab.click("Make the key")
    tab.heading("Your new key")
    for _ in range(3):
        tab.page.keyboard.press("Escape")
    tab.click("Copy")
    tab.sees("Copied.")
    secret = tab.page.evaluate("navigator.clipboard.readText()")
    with server.client_with(secret) as bearer:
        own = ok(bearer.get("/v1/key"))
        assert (own["scope"], own["gallery"]) == ("write", gallery.name)
        tab.click("Done")
        row = tab.page.get_by_role("listitem").filter(has_text=label)
        expect(row).to_contain_text(f"Write · only {gallery.name}")
        assert secret not in tab.page.content()
        tab.click(f"Revoke “{label}”")
        tab.click("Revoke")
        expect(row).to_have_count(0)
        expect(tab.button("New key")).to_be_focused()
        assert bearer.get("/v1/key").status_code == 401


def test_a_staff_key_reads_until_the_end_of_its_last_day(new_tab, server):
    tab = new_tab(server.url, timezone_id="Asia/Tokyo")
    tab.open("", "keys")
    tab.click("New key")
    tab.fill("Label", "summer help")
    tab.page.get_by_role("radio", name="For staff").check()
    tab.fill("Last day", "2090-08-31")
    tab.click("Make the key")
    tab.click("Done")
    row = tab.page.get_by_role("listitem").filter(has_text="summer help")
    expect(row).to_contain_text("until Aug 31, 2090")
    key = ok(server.client.get("/v1/keys"))["items"][-1]
    assert (key["scope"], key["expires_at"]) == ("read", "2090-08-31T14:59:59Z")


def test_without_a_clipboard_the_new_key_is_selected(new_tab, server):
    tab = new_tab(server.url.replace("127.0.0.1", INSECURE_HOST))
    tab.open("", "keys")
    tab.click("New key")
    tab.click("Make the key")
    tab.click("Copy")
    tab.sees("It is selected")
    with server.client_with(tab.page.evaluate("String(getSelection())").strip()) as bearer:
        assert ok(bearer.get("/v1/key"))["scope"] == "identify"


def test_revoking_ones_own_key_says_that_it_signs_out(tab, server):
    own = ok(server.client.post("/v1/keys", json={"scope": "admin", "label": "mine"}), 201)
    tab.open("", "keys", key=own["key"])
    expect(tab.page.get_by_role("listitem").filter(has_text="Your key")).to_contain_text("mine")
    tab.click("Revoke “mine”")
    tab.click("Revoke and sign out")
    tab.sees("You revoked your key")


@pytest.mark.parametrize(("scope", "is_tied"), [("write", False), ("admin", True)])
def test_other_keys_are_told_which_one_the_page_needs(tab, server, scope, is_tied):
    tie = Gallery.create(server.client).name if is_tied else None
    key = ok(server.client.post("/v1/keys", json={"scope": scope, "gallery": tie}), 201)["key"]
    tab.open("", "keys", key=key)
    tab.sees("needs a key of scope admin that is not tied to a gallery")
    expect(tab.page.get_by_role("link", name="Keys")).to_have_count(0)
