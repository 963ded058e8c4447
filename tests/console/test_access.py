import pytest
from playwright.sync_api import expect

from tests.support.api import Gallery, ok
from tests.support.keeping import door_of, visit
from tests.support.photos import face
from tests.support.server import ADMIN_KEY, Server


def menu(tab):
    return tab.page.get_by_role("navigation").get_by_role("link")


@pytest.mark.parametrize("key", ["not-a-key", "열쇠"])
def test_a_wrong_key_is_refused_and_the_page_says_where_the_first_one_is(tab, key):
    tab.expect_refusals(401)
    tab.page.goto(tab.url)
    tab.sign_in(key)
    expect(tab.page.get_by_role("alert")).to_contain_text("not accepted")
    tab.sees("admin.key")
    assert tab.page.evaluate("sessionStorage.length") == 0


def test_the_key_outlasts_a_reload_but_not_signing_out(tab, gallery):
    tab.open(gallery.name, "people")
    tab.page.reload()
    tab.heading("People")
    assert tab.page.evaluate("Object.values(sessionStorage)") == [ADMIN_KEY]
    assert tab.page.context.storage_state() == {"cookies": [], "origins": []}
    tab.click("Sign out")
    tab.heading("Sign in to Facespace")
    assert tab.page.evaluate("sessionStorage.length") == 0


def test_a_revoked_key_returns_to_signing_in(tab, server, club):
    created = server.run_json("keys", "create", "--scope", "identify")
    tab.expect_refusals(401)
    tab.open(club.name, "identify", key=created["key"])
    server.run_json("keys", "revoke", created["id"])
    tab.identify(face(0, 4))
    tab.sees("may have been revoked")
    tab.sees("facespace keys create --scope identify")
    tab.sign_in(created["key"])
    expect(tab.page.get_by_role("alert")).to_contain_text("facespace keys create")
    assert tab.page.evaluate("sessionStorage.length") == 0


def test_a_write_key_sees_no_settings_and_creates_no_gallery(tab, server, club):
    tab.open(key=server.new_key("write"))
    tab.heading("Galleries")
    expect(tab.button("New gallery")).to_have_count(0)
    tab.page.goto(f"{tab.url}/#/{club.name}/settings")
    tab.sees("This page needs a key of scope admin, and yours is of scope write")
    daily = ["Identify", "Visits", "Attendance", "People", "Enroll", "Cameras"]
    expect(menu(tab)).to_have_text([*daily, "Mix-ups", "Evaluate", "Models"])


def test_a_read_key_is_offered_only_what_it_can_use(tab, server):
    """A refusal that the tab doesn't expect fails the test, so no page asks for too much either."""
    door = door_of(server.client, keep_visits_days=30, keep_unknown_days=7)
    visit(door, 0)
    visit(door, 9)
    buttons = tab.page.get_by_role("main").locator("button, a.button, .tabs a")
    tab.open(door.name, key=server.new_key("read"))
    expect(menu(tab)).to_have_text(["Identify", "Visits", "Attendance", "People", "Cameras"])
    tab.go("Visits")
    tab.sees("2 visits")
    expect(buttons.filter(visible=True)).to_have_text(["One person", "Download as CSV", "Timeline"])
    tab.go("Cameras")
    tab.go("People")
    expect(buttons.filter(visible=True)).to_have_count(0)
    tab.follow("Ada")
    tab.heading("Ada")
    expect(buttons.filter(visible=True)).to_have_text(["Visits", "", "", ""])
    tab.click("View photo-1.img")
    expect(tab.page.get_by_role("dialog").get_by_role("button")).to_have_text(["Close"])
    tab.page.goto(f"{tab.url}/#/{door.name}/visits/unknown")
    tab.sees("This page needs a key of scope write, and yours is of scope read")


def test_a_tied_key_follows_its_gallery_through_renames(new_tab, server):
    club = door_of(server.client, keep_visits_days=30)
    tab = new_tab(server.url, permissions=["camera"])

    def rename():
        ok(club.request("PATCH", json={"name": f"{club.name}+"}))
        club.name += "+"

    tab.expect_refusals(403)
    tab.open(club.name, "identify", key=server.new_key("write", club.name))
    rename()
    tab.identify(face(0, 4))
    tab.heading("Ada")
    rename()
    tab.follow("Ada")
    tab.sees("3 photos")
    rename()
    tab.page.reload()
    expect(tab.page.locator(".current-gallery")).to_contain_text(club.name)
    tab.sees("3 photos")

    tab.go("Identify")
    tab.click("Use the camera")
    tab.heading("Ada")
    rename()
    tab.page.get_by_label("Log these visits").check()  # which opens the stream anew
    tab.until(lambda: club.get("visits")["total"] > 0)


@pytest.mark.parametrize("tied", [True, False])
def test_an_identify_key_can_only_identify(tab, server, club, tied):
    tab.open(key=server.new_key("identify", club.name if tied else None))
    if not tied:
        tab.fill("Gallery name", club.name)
        tab.click("Open")
    tab.identify(face(0, 4))
    tab.heading("Ada")
    expect(menu(tab)).to_have_text(["Identify"])
    expect(tab.page.get_by_role("article").get_by_role("button")).to_have_accessible_name(
        "Show in the photo"
    )
    expect(tab.page.get_by_text("Grace")).to_have_count(0)


def test_an_address_that_leads_nowhere_says_so(tab):
    tab.expect_refusals(404)
    tab.open("no such gallery")
    tab.sees("There is no gallery of that name")
    tab.follow("Start page")
    tab.heading("Galleries")


def test_a_mistyped_gallery_is_known_before_a_photo_is_sent(tab, server):
    tab.expect_refusals(404)
    tab.open(key=server.new_key("identify"))
    tab.fill("Gallery name", "clbu")
    tab.click("Open")
    expect(tab.page.get_by_role("alert")).to_contain_text("There is no gallery of that name")
    tab.page.goto(f"{tab.url}/#/clbu/identify")
    tab.heading("Not found")


def test_missing_networks_are_named_where_they_are_needed(new_tab, tmp_path):
    with Server(tmp_path / "data", networks_dir=tmp_path) as server:
        tab, warning = new_tab(server.url), ".notice.warning"
        tab.open(Gallery.create(server.client).name, "enroll")
        expect(tab.page.locator(warning)).to_contain_text(".onnx")
        tab.page.goto(f"{tab.url}/#/{Gallery.of_patterns(server.client).name}/identify")
        tab.heading("Identify")
        expect(tab.page.locator(warning)).to_have_count(0)
