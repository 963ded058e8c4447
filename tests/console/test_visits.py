"""The log of visits, unknown visitors, and the settings for both."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.support.api import Gallery, ok
from tests.support.keeping import DAY, beside, decided, door_of, visit
from tests.support.liveness import printed, with_stand_in
from tests.support.photos import face, faces
from tests.support.server import Server

API_WORDS = re.compile(r"subject|below_threshold|[0-9a-f]{8}-[0-9a-f]{4}|null|undefined")


@pytest.fixture
def door(client):
    return door_of(client, keep_visits_days=30, keep_unknown_days=30)


def rows(tab):
    return tab.page.get_by_role("list", name="Visits").get_by_role("listitem")


def visitors(tab):
    return tab.page.get_by_role("article")


def comes(door, person, *shots):
    """At another door each time, or the visits would be one."""
    for shot in shots:
        visit(door, person, shot, source=f"door {shot}")


def test_visits_appear_as_they_happen_and_leave_the_focus_alone(tab, door):
    tab.open(door.name, "visits")
    tab.heading("No visits yet")
    visit(door, 0, source="<i>front</i>")
    expect(rows(tab)).to_contain_text(["<i>front</i>"])
    expect(tab.page.locator("#announcement")).to_have_text("Just seen: Ada.")
    ada = tab.page.get_by_role("link", name="Ada")
    ada.focus()
    visit(door, 9)
    expect(rows(tab).locator("strong")).to_have_text(["Unknown", "Ada"])
    expect(ada).to_be_focused()
    expect(tab.page.get_by_role("main")).not_to_contain_text(API_WORDS)


def test_the_log_outlasts_a_lost_connection(tab, door):
    tab.expect_refusals("net::ERR_FAILED")
    tab.page.route("**/visits?after=*", lambda route: route.abort())
    tab.open(door.name, "visits")
    tab.sees("Still trying")
    visit(door, 1)
    tab.page.unroute("**/visits?after=*")
    expect(rows(tab)).to_contain_text(["Grace"])
    expect(tab.page.get_by_text("Still trying")).to_have_count(0)


def test_an_older_page_keeps_still_and_counts_the_new_visits(tab, server, door):
    with beside(server) as service:
        report = decided(service, door.name, 0)
        for number in range(26):
            report(source=f"door {number}")
    tab.open(door.name, "visits")
    tab.click("Next page")
    expect(rows(tab)).to_have_count(1)
    visit(door, 1)
    tab.sees("1 new visit.")
    expect(rows(tab)).to_have_count(1)
    tab.click("Show the newest")
    expect(rows(tab).first).to_contain_text("Grace")


def test_one_persons_recent_visits_are_listed_and_downloaded(tab, server, door):
    with beside(server) as service:
        decided(service, door.name, 0)(ago=10 * DAY)
    comes(door, 0, 4)
    comes(door, 1, 4)
    tab.open(door.name, "people", "Ada")
    tab.follow("Visits")
    expect(rows(tab)).to_have_count(2)
    tab.page.get_by_label("Period").select_option("Last 7 days")
    expect(rows(tab)).to_have_count(1)
    ok(door.request("PATCH", "subjects", "Ada", json={"name": "Ada King"}))
    tab.page.reload()
    tab.heading("Visits of Ada King")
    expect(rows(tab)).to_have_count(1)
    with tab.page.expect_download() as saved:
        tab.click("Download as CSV")
    lines = saved.value.path().read_text("utf-8-sig").splitlines()
    assert [row["subject"] for row in csv.DictReader(lines)] == ["Ada King"]


def test_pages_about_what_is_not_kept_say_who_can_turn_it_on(tab, server, gallery):
    tab.open(gallery.name, "visits", key=server.new_key("write"))
    tab.sees("Turning it on needs a key of scope admin")
    tab.go("Unknown visitors")
    tab.heading("No faces are kept")


def test_a_visitor_becomes_a_new_person_with_the_chosen_faces(tab, door):
    comes(door, 9, 0, 1, 2)
    comes(door, 5, 0)
    tab.open(door.name, "unknown")
    expect(visitors(tab).get_by_role("heading")).to_have_text(["3 visits", "1 visit"])
    expect(visitors(tab).locator("img")).to_have_count(4)
    expect(tab.page.get_by_role("main")).not_to_contain_text(API_WORDS)
    tab.click("Name")
    tab.page.get_by_role("checkbox", name="Face 3").uncheck()
    tab.fill("Name", "<b>Alan")
    tab.page.keyboard.press("Enter")
    tab.sees("Added 2 photos to <b>Alan")
    expect(tab.page.get_by_role("article", name="Visitor 1: 1 visit")).to_be_focused()
    assert door.who(face(9, 4)) == "<b>Alan"


def test_a_visitor_goes_to_the_chosen_person_after_a_rename_and_the_evidence(tab, door):
    comes(door, 9, 0)
    tab.expect_refusals(409)
    tab.open(door.name, "unknown")
    tab.click("Name")
    tab.fill("Name", "gra")
    tab.page.get_by_role("radio", name="Grace").check()
    ok(door.request("PATCH", "subjects", "Grace", json={"name": "Hopper"}))
    tab.click("Enroll")
    tab.sees("unlike the person's other photos")
    tab.page.get_by_role("button", name="Enroll anyway").click()
    tab.sees("Added 1 photo to Hopper")
    assert door.names() == ["Ada", "Hopper"]


@pytest.mark.parametrize("typed", ["amazing", "Gra"])
def test_a_display_name_or_part_of_a_name_is_not_guessed_at(tab, door, typed):
    comes(door, 9, 0)
    ok(door.request("PATCH", "subjects", "Grace", json={"display_name": "Amazing"}))
    tab.open(door.name, "unknown")
    tab.click("Name")
    tab.fill("Name", typed)
    tab.click("Enroll")
    tab.sees("choose who is meant")
    expect(tab.page.get_by_role("radio")).to_have_count(2)


@pytest.mark.parametrize("gone", ["person", "visitor"])
def test_a_dialog_that_was_opened_earlier_brings_nobody_back(tab, door, gone):
    comes(door, 9, 0)
    tab.expect_refusals(404)
    tab.open(door.name, "unknown")
    tab.click("Name")
    tab.fill("Name", "Grace")
    expect(tab.page.get_by_role("radio", name="Grace Enrolled")).to_be_checked()
    if gone == "person":
        door.delete("subjects", "Grace")
    else:
        door.delete("unknown", door.get("unknown")["items"][0]["id"])
    before = door.get()
    tab.click("Enroll")
    tab.sees(f"Nothing was changed. This {gone} has been")
    assert door.get() == before


def test_visitors_become_a_known_stranger_or_are_erased(tab, door):
    comes(door, 9, 0, 1)
    comes(door, 5, 0)
    tab.open(door.name, "unknown")
    tab.click("This is a stranger")
    tab.fill("Note (optional)", "courier")
    tab.click("Mark as a stranger")
    expect(visitors(tab)).to_have_count(1)
    tab.click("Erase")
    tab.click("Erase")
    expect(tab.page.get_by_role("heading", name="Nobody to name")).to_be_focused()
    assert [each["label"] for each in door.get("strangers")["items"]] == ["courier"]
    assert door.get("visits")["total"] == 2


def test_a_shorter_retention_says_what_it_erases_even_on_a_stale_page(tab, server, client):
    door = door_of(client)
    tab.open(door.name, "settings")
    tab.fill("Days to keep visits", "2")
    tab.click("Save for visits")
    tab.sees("visits are kept for 2 days")
    ok(door.request("PATCH", json={"keep_visits_days": 30, "keep_unknown_days": 30}))
    with beside(server) as service:
        for person, days in [(0, 10), (5, 10), (9, 10), (9, 1)]:
            decided(service, door.name, person)(ago=days * DAY)

    tab.fill("Days to keep visits", "7")
    tab.click("Save for visits")
    tab.sees("older than 7 days at once: 3 of the log's 4 visits")
    tab.click("Cancel")
    assert door.get("visits")["total"] == 4
    tab.click("Save for visits")
    tab.click("Erase and save")
    tab.sees("visits are kept for 7 days")
    assert (door.get("visits")["total"], door.get()["keep_unknown_days"]) == (1, 30)

    tab.fill("Days to keep faces", "7")
    tab.click("Save for faces")
    tab.sees("every face of 1 unknown visitor, and the older faces of 1 more")
    tab.click("Erase and save")
    tab.sees("faces are kept for 7 days")
    assert [each["visit_count"] for each in door.get("unknown")["items"]] == [1]
    tab.fill("Days to keep faces", "0")
    tab.click("Save for faces")
    tab.sees("erases all faces at once: every face of 1 unknown visitor.")


def test_liveness_is_turned_on_and_a_print_is_explained(new_tab, tmp_path):
    with Server(tmp_path / "data", **with_stand_in(tmp_path / "networks")) as server:
        gallery, tab = Gallery.create(server.client), new_tab(server.url)
        gallery.add("Ada", *faces(0))
        tab.open(gallery.name, "settings")
        tab.page.get_by_role("checkbox", name="Name only live faces").check()
        tab.click("Save liveness")
        tab.sees("Only live faces are named")
        tab.go("Identify")
        tab.identify(printed(face(0, 4)))
        tab.sees("looks like a picture of a face")


def test_missing_liveness_networks_are_named_when_it_is_turned_on(tab, gallery):
    tab.open(gallery.name, "settings")
    tab.page.get_by_role("checkbox", name="Name only live faces").check()
    tab.click("Save liveness")
    tab.sees("Nobody can be named")
    tab.go("Identify")
    expect(tab.page.locator(".notice.warning")).to_contain_text(".onnx")
