import pytest
from playwright.sync_api import expect

from tests.support.api import Gallery, ok
from tests.support.photos import face, faces, pattern
from tests.support.server import IMPATIENT, Server, long_read, path_of


def test_people_are_paged_and_searched_and_back_returns_to_the_same_page(tab, client):
    gallery = Gallery.of_patterns(client)
    for person in range(40):
        gallery.add(f"Member {person:02}", pattern(person))
    tiles = tab.page.locator(".tile strong")
    tab.open(gallery.name, "people")
    expect(tiles).to_have_count(36)
    tab.click("Next page")
    tab.sees("37–40 of 40")
    tab.follow("Member 38")
    tab.heading("Member 38")
    tab.page.go_back()
    tab.sees("37–40 of 40")
    tab.fill("Search by name", "ber 07")
    expect(tiles).to_have_text(["Member 07"])
    tab.follow("Member 07")
    tab.follow("All people")
    expect(tiles).to_have_text(["Member 07"])
    tab.fill("Search by name", "nobody")
    tab.heading("Nobody matches")


def test_thumbnails_are_shown_and_their_blobs_given_back(tab, club):
    tab.page.add_init_script(
        """const { createObjectURL, revokeObjectURL } = URL;
        window.held = 0;
        URL.createObjectURL = (blob) => (held++, createObjectURL(blob));
        URL.revokeObjectURL = (url) => (held--, revokeObjectURL(url));"""
    )
    tab.open(club.name, "people", "Ada")
    images = tab.page.locator(".thumbnail img")
    expect(images).to_have_count(3)
    assert images.evaluate_all("images => images.every((image) => image.naturalWidth > 0)")
    assert tab.page.evaluate("held") == 0


def test_a_person_is_renamed_given_photos_and_erased(tab, club):
    tab.expect_refusals(409)
    tab.open(club.name, "people", "Ada")
    tab.click("Edit")
    tab.fill("Name", "grace")
    tab.click("Save")
    expect(tab.page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    tab.fill("Name", "Ada King")
    tab.click("Save")
    tab.heading("Ada King")

    club.train()
    tab.click("Erase photo-0.img")
    tab.sees("Trained versions that learned from this face are erased too: version 1.")
    tab.click("Erase")
    tab.sees("2 photos")
    tab.choose("Add photos", {"new.pgm": face(0, 5)})
    tab.tally(enrolled=1)
    assert len(club.get("subjects", "Ada King")["images"]) == 3

    tab.follow("Back to Ada King")
    tab.click("Erase person")
    tab.click("Cancel")
    assert "Ada King" in club.names()
    tab.click("Erase person")
    tab.click("Erase")
    tab.heading("People")
    assert club.names() == ["Grace"]


def test_the_original_of_a_photo_can_be_downloaded(tab, club):
    tab.open(club.name, "people", "Ada")
    tab.click("View photo-1.img")
    with tab.page.expect_download() as saved:
        tab.click("Download the original")
    assert saved.value.path().read_bytes() == face(0, 1)


@pytest.mark.parametrize("name", ["<img src=x onerror=alert(1)>", "50% #1? a&b `c` \\ 김"])
def test_odd_names_stay_text_everywhere(tab, client, name):
    gallery = Gallery.create(client, name)
    tab.open(name, "enroll")
    tab.choose("Choose photos or a zip", {"<img src=x>.pgm": face(0, 0), "2.pgm": face(0, 4)})
    tab.fill("Name", name)
    tab.click("Enroll 2 photos")
    tab.tally(enrolled=2)
    tab.sees("<img src=x>.pgm")
    gallery.add("Twin", *faces(0), force="true")
    tab.go("Identify")
    tab.identify(face(0, 4))
    expect(tab.page.locator(".box")).to_have_text(name)
    tab.go("Mix-ups")
    tab.sees("Probably one person")
    tab.follow(name)
    tab.heading(name)
    tab.click("Erase person")
    tab.heading(f"Erase {name}?")
    expect(tab.page.locator("img[src=x]")).to_have_count(0)
    tab.click("Erase")
    tab.heading("People")
    assert gallery.names() == ["Twin"]


def test_the_audit_finds_a_misfiled_photo_and_erases_it(tab, club):
    club.add("Ada", face(1, 4), force="true")
    tab.open(club.name, "audit")
    expect(tab.page.locator(".row")).to_contain_text("Looks like Grace")
    tab.click("Erase photo")
    tab.click("Erase")
    tab.heading("Nothing looks wrong")
    assert club.get()["image_count"] == 6


def describe(gallery, name, **details):
    ok(gallery.request("PATCH", "subjects", name, json=details))


def test_a_merge_shows_what_clashes_and_keeps_both_peoples_details(tab, club):
    club.add("A. Lovelace", face(0, 4), face(0, 5), force="true")
    describe(club, "Ada", display_name="Countess", metadata={"phone": "1", "team": "Red", "a": 1})
    describe(club, "A. Lovelace", metadata={"phone": "2", "team": "Blue", "b": [2]})
    tab.open(club.name, "audit")
    tab.click("Merge")
    tab.page.get_by_label("Name to keep").select_option(label="A. Lovelace")
    expect(tab.page.get_by_role("group", name="Display name")).to_contain_text("Countess")
    describe(club, "Ada", metadata={"phone": "3", "team": "Red", "a": 1})
    tab.click("Merge")
    tab.sees("Their details have changed meanwhile")
    tab.page.get_by_role("radio", name="Red").check()
    tab.click("Merge")
    tab.heading("Nothing looks wrong")
    counts = {each["name"]: each["image_count"] for each in club.get("subjects")["items"]}
    assert counts == {"A. Lovelace": 5, "Grace": 3}
    merged = club.get("subjects", "A. Lovelace")
    assert merged["metadata"] == {"phone": "2", "phone 2": "3", "team": "Red", "a": 1, "b": [2]}
    assert merged["display_name"] is None

    # The audit has no doubt about these two, and a person's page merges them all the same.
    describe(club, "Grace", display_name="Admiral")
    tab.go("People")
    tab.follow("A. Lovelace")
    tab.click("Merge")
    tab.page.get_by_role("radio", name="Grace").check()
    tab.click("Next")
    tab.page.get_by_role("radio", name="Admiral As Grace has it").check()
    tab.click("Merge")
    tab.heading("Admiral")
    assert club.names() == ["A. Lovelace"]


def test_the_false_match_rate_is_changed_and_a_closed_set_needs_confirming(tab, gallery):
    tab.expect_refusals(422)
    tab.open(gallery.name, "settings")
    tab.fill("Rate, in percent", "0.000000001")
    tab.click("Save the rate")
    expect(tab.page.get_by_role("alert")).to_contain_text("% and 100%")
    tab.fill("Rate, in percent", "10")
    tab.click("Save the rate")
    tab.heading("Name up to 10% of strangers?")
    tab.click("Cancel")
    tab.page.get_by_label("Closed set").check()
    tab.click("Save the rate")
    tab.heading("Give every face a name?")
    tab.click("Cancel")
    assert gallery.get()["false_match_rate"] == 0.003
    tab.fill("Rate, in percent", "0.1")
    expect(tab.page.get_by_label("Strict")).to_be_checked()
    tab.fill("Days to keep visits", "12")
    tab.page.get_by_label("Name only live faces").check()
    old_page = tab.page.get_by_role("main").element_handle()
    tab.click("Save the rate")
    old_page.wait_for_element_state("hidden")
    assert gallery.get()["false_match_rate"] == 0.001
    expect(tab.page.get_by_label("Days to keep visits")).to_have_value("12")
    expect(tab.page.get_by_label("Name only live faces")).to_be_checked()


def test_a_gallery_is_renamed_and_is_erased_only_once_its_name_is_typed(tab, client, club):
    tab.open(club.name, "settings")
    club.name += " 2"
    tab.fill("Gallery name", club.name)
    tab.fill("Days to keep visits", "12")
    tab.click("Rename")
    expect(tab.page.locator(".current-gallery")).to_contain_text(club.name)
    expect(tab.page.get_by_label("Days to keep visits")).to_have_value("12")

    confirmation = f"Type “{club.name}” to confirm"
    tab.click("Empty the gallery")
    tab.fill(confirmation, "yes")
    tab.click("Empty the gallery")
    tab.sees("That is not the gallery's name")
    assert club.get()["subject_count"] == 2
    tab.fill(confirmation, club.name)
    tab.click("Empty the gallery")
    tab.sees("The gallery was emptied")
    assert club.get()["subject_count"] == 0

    tab.click("Delete the gallery")
    tab.fill(confirmation, club.name)
    tab.click("Delete the gallery")
    tab.heading("Galleries")
    assert client.get(path_of(club.name)).status_code == 404


def test_a_deletion_whose_bytes_are_still_on_disk_shows_its_warning(new_tab, tmp_path):
    with Server(tmp_path / "data", command=IMPATIENT) as server:
        gallery, tab = Gallery.of_patterns(server.client, 2), new_tab(server.url)
        tab.expect_refusals(503)
        tab.open(gallery.name, "people", "p0")
        with long_read(server):
            tab.click("Erase person")
            tab.click("Erase")
            tab.heading("Deleted, but still on disk")
        tab.page.get_by_role("button", name="OK").click()
        tab.heading("People")
        assert gallery.names() == ["p1"]


def test_emptying_asks_about_what_is_there_now_and_cannot_be_cancelled_once_sent(tab, client):
    gallery = Gallery.of_patterns(client)
    tab.open(gallery.name, "settings")
    gallery.add("Ada", pattern(0))
    tab.click("Empty the gallery")
    tab.sees("Erases 1 person, 1 photo and 0 known strangers")
    gallery.add("Grace", pattern(1))
    tab.sees("Erases 2 people, 2 photos")

    held = tab.hold("**/v1/**/empty")
    tab.fill(f"Type “{gallery.name}” to confirm", gallery.name)
    tab.click("Empty the gallery")
    expect(tab.button("Cancel")).to_be_disabled()
    tab.button("Cancel").click(force=True)
    for _ in range(3):
        tab.page.keyboard.press("Escape")
    expect(tab.page.get_by_role("dialog")).to_be_visible()
    held[0].continue_()
    tab.sees("The gallery was emptied")
