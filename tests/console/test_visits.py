"""The log of visits, unknown visitors, and the settings for both."""

import csv
import re
from datetime import UTC, datetime, timedelta

import pytest
from PIL import ImageFilter
from playwright.sync_api import expect

from tests.support.api import Gallery, ok
from tests.support.films import post_frames, standing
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
    tab.heading("<i>front</i>")
    expect(tab.page.locator("#announcement")).to_have_text("Just seen: Ada.")
    ada = tab.page.get_by_role("link", name="Ada")
    ada.focus()
    visit(door, 9)
    expect(rows(tab).locator("strong")).to_have_text(["Who is this?", "Ada"])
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
        for number in range(49):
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
    tab.fill("From", f"{datetime.now(UTC) - timedelta(days=6):%Y-%m-%d}")
    expect(rows(tab)).to_have_count(1)
    ok(door.request("PATCH", "subjects", "Ada", json={"name": "Ada King"}))
    tab.page.reload()
    tab.heading("Visits of Ada King")
    expect(rows(tab)).to_have_count(1)
    with tab.page.expect_download() as saved:
        tab.click("Download as CSV")
    lines = saved.value.path().read_text("utf-8-sig").splitlines()
    assert [row["subject"] for row in csv.DictReader(lines)] == ["Ada King"]


def before_anyone_was_enrolled(client, *people):
    """Nameless visits, of which the last is the newest."""
    door = Gallery.create(client, keep_visits_days=30, keep_unknown_days=30)
    for shot, person in enumerate(people):
        visit(door, person, 3 + shot % 3, source=f"door {shot}")
    door.add("Ada", *faces(0)), door.add("Grace", *faces(1))
    return door


def test_a_day_is_reviewed_with_the_keyboard(tab, client):
    door, press = before_anyone_was_enrolled(client, 5, 7, 9, 0), tab.page.keyboard.press
    tab.open(door.name, "visits")
    expect(rows(tab).locator("strong").first).to_have_text("Is this Ada?")
    expect(tab.page.get_by_role("main")).not_to_contain_text(API_WORDS)
    press("y")  # the first key only shows which visit is meant
    expect(rows(tab).first).to_be_focused()
    assert door.get()["image_count"] == 6
    press("y")
    expect(rows(tab).nth(1)).to_be_focused()
    expect(rows(tab).first).to_contain_text("Learned")
    press("n")
    tab.page.keyboard.type("Yes Sense\n")
    expect(tab.button("Add the person")).to_be_focused()
    press("Enter")
    expect(rows(tab).nth(2)).to_be_focused()
    press("s")
    expect(rows(tab).nth(3)).to_be_focused()
    press("e")
    expect(tab.button("Erase")).to_be_focused()
    press("Enter")
    expect(rows(tab)).to_have_count(3)
    logged = [
        (v["subject"] or v["reason"], bool(v["image_id"])) for v in door.get("visits")["items"]
    ]
    assert logged == [("Ada", True), ("Yes Sense", True), ("known_stranger", True)]

    tab.click("Correct this visit")
    tab.click("Forget this face")
    tab.sees("no longer one of their photos")
    assert door.get("subjects", "Ada")["image_count"] == 3


def test_a_yes_that_the_server_questions_is_never_forced(tab, client):
    door = before_anyone_was_enrolled(client, 0)
    tab.expect_refusals(409)
    tab.open(door.name, "visits")
    tab.sees("Is this Ada?")
    door.add("Twin", face(0, 3), force="true")
    tab.click("Yes")
    tab.sees("This face looks like Twin")
    expect(tab.front.get_by_role("button")).to_have_text(["Cancel", "Name the visit only"])
    tab.click("Name the visit only")
    expect(rows(tab).locator("strong")).to_have_text(["Ada"])
    assert door.get("subjects", "Ada")["image_count"] == 3


def test_the_timeline_has_local_days_and_filters_and_folds_unclear_faces(new_tab, server, door):
    day = (datetime.now(UTC) - timedelta(days=5)).date()
    # In Tokyo, the next day begins at 15:00 UTC.
    visit(door, 0, source="gate", recorded_at=f"{day}T15:30:00Z")
    visit(door, 9, source="desk", recorded_at=f"{day}T14:30:00Z")
    blurred = standing(7, 1)[0].filter(ImageFilter.GaussianBlur(5))
    ok(post_frames(door, [blurred], source="desk", recorded_at=f"{day}T14:00:00Z"))
    tab = new_tab(server.url, timezone_id="Asia/Tokyo", locale="en-GB")
    tab.open(door.name, "visits")
    days = [f"{each.day} {each:%B}" for each in (day + timedelta(days=1), day)]
    expect(tab.page.locator(".day h2")).to_contain_text(days)
    expect(rows(tab)).to_contain_text(["00:30", "23:30"])
    tab.page.get_by_label("Time zone").select_option("UTC")
    expect(rows(tab)).to_contain_text(["15:30", "14:30"])
    expect(tab.page.locator(".day h2")).to_contain_text(days[1:])
    tab.page.get_by_text("1 unclear face").click()
    expect(rows(tab)).to_have_count(3)
    tab.page.get_by_label("Who", exact=True).select_option("Without a name")
    expect(rows(tab)).to_have_count(2)
    tab.page.get_by_label("Source").select_option("gate")
    tab.page.reload()
    tab.heading("No such visits")
    tab.click("Check someone in")
    tab.page.get_by_role("radio", name="Grace").check()
    tab.click("Check in")
    tab.click("One person")
    tab.fill("Name", "grace")
    tab.click("Show their visits")
    expect(rows(tab)).to_contain_text(["Logged by hand"])


def test_pages_about_what_is_not_kept_say_who_can_turn_it_on(tab, server, gallery):
    tab.open(gallery.name, "visits", key=server.new_key("write"))
    tab.sees("Turning it on needs a key of scope admin")
    tab.follow("Unknown visitors")
    tab.heading("No faces are kept")


def test_a_visitor_becomes_a_new_person_with_the_chosen_faces(tab, door):
    comes(door, 9, 0, 1, 2)
    comes(door, 5, 0)
    tab.open(door.name, "visits", "unknown")
    expect(visitors(tab).get_by_role("heading")).to_have_text(["3 visits", "1 visit"])
    expect(visitors(tab).locator("img")).to_have_count(4)
    expect(tab.page.get_by_role("main")).not_to_contain_text(API_WORDS)
    tab.click("Name")
    tab.page.get_by_role("checkbox", name="Face 3").uncheck()
    tab.fill("Name", "<b>Alan")
    tab.page.keyboard.press("Enter")
    tab.click("Add the person")
    tab.sees("Added 2 photos to <b>Alan")
    expect(tab.page.get_by_role("article", name="Visitor 1: 1 visit")).to_be_focused()
    assert door.who(face(9, 4)) == "<b>Alan"


def test_a_visitor_goes_to_the_chosen_person_after_a_rename_and_the_evidence(tab, door):
    comes(door, 9, 0)
    tab.expect_refusals(409)
    tab.open(door.name, "visits", "unknown")
    tab.click("Name")
    tab.fill("Name", "gra")
    tab.page.get_by_role("radio", name="Grace").check()
    ok(door.request("PATCH", "subjects", "Grace", json={"name": "Hopper"}))
    tab.click("Enroll")
    tab.sees("unlike the person's other photos")
    tab.page.get_by_role("button", name="Enroll anyway").click()
    tab.sees("Added 1 photo to Hopper")
    assert door.names() == ["Ada", "Hopper"]


def test_part_of_a_name_is_not_guessed_at(tab, door):
    comes(door, 9, 0)
    tab.open(door.name, "visits", "unknown")
    tab.click("Name")
    tab.fill("Name", "Gra")
    tab.click("Enroll")
    tab.sees("choose who is meant")
    expect(tab.page.get_by_role("radio")).to_have_count(2)


@pytest.mark.parametrize("gone", ["person", "visitor"])
def test_a_dialog_that_was_opened_earlier_brings_nobody_back(tab, door, gone):
    comes(door, 9, 0)
    tab.expect_refusals(404)
    tab.open(door.name, "visits", "unknown")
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
    tab.open(door.name, "visits", "unknown")
    tab.click("A stranger")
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
    tab.sees("erases all faces at once: every face of 1 unknown visitor, besides")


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
