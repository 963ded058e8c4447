"""A correction changes the answer, and a page that has gone stale brings nobody back."""

import pytest
from playwright.sync_api import expect

from tests.support.api import Gallery, ok
from tests.support.photos import face, faces, group


@pytest.fixture(autouse=True)
def questions_are_expected(tab):
    tab.expect_refusals(404, 409, 422)


def counts(gallery):
    return {each["name"]: each["image_count"] for each in gallery.get("subjects")["items"]}


def rename(gallery, old, new):
    ok(gallery.request("PATCH", "subjects", old, json={"name": new}))


def add_as(tab, button, name):
    tab.click(button)
    tab.fill("Name", name)
    tab.page.get_by_role("radio", name=name).check()
    tab.click("Add the photo")


def test_a_face_that_was_marked_as_a_stranger_can_become_a_person(tab, club):
    for shot in (0, 1):
        ok(club.send("strangers", face(5, shot)), 201)
    tab.open(club.name, "identify")
    tab.identify(face(5, 0))
    add_as(tab, "Add as a person", "Alan")
    tab.heading("Alan")
    assert (counts(club)["Alan"], club.get()["stranger_count"]) == (1, 1)

    # Another photo of him, which only looks like the one that is still marked.
    tab.identify(face(5, 1) + b" ")
    add_as(tab, "Add as a person", "Alan")
    tab.click("Same person: add both photos")
    tab.heading("Alan")
    assert (counts(club)["Alan"], club.get()["stranger_count"]) == (3, 0)


def test_a_display_name_means_its_person_and_a_new_name_is_asked_about(tab, club):
    ok(club.request("PATCH", "subjects", "Ada", json={"display_name": "Countess"}))
    tab.open(club.name, "identify")
    tab.identify(face(0, 4))
    tab.click("Someone else")
    tab.fill("Name", "Contess")
    tab.page.keyboard.press("Enter")
    tab.sees("Nobody called “Contess” is enrolled")
    tab.page.keyboard.press("Escape")
    tab.fill("Name", "countess")
    tab.page.keyboard.press("Enter")
    tab.sees("Added to Ada")
    assert counts(club) == {"Ada": 4, "Grace": 3}


def test_someone_else_moves_the_stored_face_and_no_other_of_its_photo(tab, club):
    pair = group((face(5), 2), (face(6), 1.6))
    club.add("Alan", pair, face="0")
    club.add("Edsger", pair, face="1")
    tab.open(club.name, "identify")
    tab.identify(pair)
    add_as(tab, "Someone else", "Donald")
    expect(tab.page.locator(".box")).to_have_text(["1Donald", "2Edsger"])
    assert counts(club) == {"Ada": 3, "Grace": 3, "Alan": 0, "Edsger": 1, "Donald": 1}


def test_marking_a_stored_face_as_a_strangers_takes_it_from_the_member(tab, club):
    club.add("Alan", face(5))
    tab.open(club.name, "identify")
    tab.identify(face(5))
    tab.click("This is a stranger")
    tab.click("Mark as a stranger")
    tab.click("Mark anyway")
    tab.sees("This face was marked as a stranger's")
    assert counts(club)["Alan"] == 0


def test_a_closed_set_says_that_it_has_no_strangers(tab, client):
    gallery = Gallery.create(client, false_match_rate=1)
    gallery.add("Ada", face(0))
    tab.open(gallery.name, "identify")
    tab.identify(face(5))
    tab.click("This is a stranger")
    tab.sees("This gallery is a closed set")
    assert gallery.get()["stranger_count"] == 0


def test_an_old_answer_follows_a_rename_and_does_not_undo_an_erasure(tab, club):
    tab.open(club.name, "identify")
    tab.identify(group((face(0, 4), 2), (face(1, 4), 1.6)))
    tab.heading("Grace")
    rename(club, "Ada", "Ada King")
    tab.click("Add to this person")
    tab.heading("Ada King")
    club.delete("subjects", "Grace")
    tab.page.get_by_role("button", name="Add to this person").last.click()
    tab.sees("This person has been erased")
    assert counts(club) == {"Ada King": 4}


@pytest.mark.parametrize("meanwhile", ["erased", "renamed"])
def test_a_leftover_pick_is_for_the_same_person_or_for_nobody(tab, club, meanwhile):
    tab.open(club.name, "enroll")
    tab.choose("Choose photos or a zip", {"pair.png": group((face(0, 4), 2), (face(5), 1.9))})
    tab.fill("Name", "Ada")
    tab.click("Enroll 1 photo")
    tab.tally(refused=1)
    if meanwhile == "erased":
        club.delete("subjects", "Ada")
    else:
        rename(club, "Ada", "Ada King")
    found = club.identify(group((face(0, 4), 2), (face(5), 1.9)))["faces"]
    tab.click("Pick the face")
    tab.click("Face 1" if found[0]["box"]["x"] < 300 else "Face 2")
    tab.click("Enroll this face")
    if meanwhile == "erased":
        tab.sees("This person has been erased")
        assert counts(club) == {"Grace": 3}
    else:
        tab.tally(enrolled=1)
        assert counts(club) == {"Ada King": 4, "Grace": 3}


def test_a_persons_page_follows_them_through_a_rename(tab, club):
    tab.open(club.name, "people", "Ada")
    tab.heading("Ada")
    rename(club, "Ada", "Ada King")
    tab.choose("Add photos", {"new.pgm": face(0, 5)})
    tab.tally(enrolled=1)
    assert counts(club) == {"Ada King": 4, "Grace": 3}


def test_compare_still_asks_if_the_look_alike_has_been_erased(tab, club):
    tab.open(club.name, "enroll")
    tab.choose("Choose photos or a zip", {"1.pgm": face(0, 4)})
    tab.fill("Name", "Lovelace")
    tab.click("Enroll 1 photo")
    tab.tally(refused=1)
    club.delete("subjects", "Ada")
    tab.click("Compare")
    tab.sees("a photo that has been erased since")
    assert counts(club) == {"Grace": 3}

    # The answer overrules the doubt that was shown, and not one that has arisen since.
    club.add("Augusta", *faces(0))
    tab.click("Enroll anyway")
    tab.sees("This face looks like Augusta")
    tab.click("Add it to them instead")
    tab.tally(enrolled=1)
    assert counts(club) == {"Grace": 3, "Augusta": 4}


def test_a_correction_renews_the_answers_to_the_other_photos(tab, club):
    tab.open(club.name, "identify")
    tab.choose("Choose a photo", {"1.pgm": face(5, 0), "2.pgm": face(5, 0) + b" "})
    expect(tab.page.locator(".box")).to_have_text(["Unknown", "Unknown"])
    add_as(tab, "Add as a person", "Alan")
    expect(tab.page.locator(".box")).to_have_text(["Alan", "Alan"])


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("Enroll anyway", {"Ada": 3, "Lovelace": 1}), ("Add it to them instead", {"Ada": 4})],
)
def test_a_questioned_photo_is_shown_beside_the_evidence(tab, club, answer, expected):
    tab.open(club.name, "enroll")
    tab.choose("Choose photos or a zip", {"1.pgm": face(0, 4)})
    tab.fill("Name", "Lovelace")
    tab.click("Enroll 1 photo")
    tab.tally(refused=1)
    tab.sees("This face looks like Ada")
    tab.click("Compare")
    expect(tab.page.locator(".evidence :is(canvas, img)")).to_have_count(2)
    tab.click(answer)
    tab.tally(enrolled=1)
    assert counts(club) == {"Grace": 3, **expected}


def test_the_audit_moves_two_misfiled_photos_and_leaves_the_real_one(tab, gallery):
    gallery.add("Bob", *faces(1))
    gallery.add("Ada", face(0), face(1, 4), face(1, 5), force="true")
    tab.open(gallery.name, "audit")
    rows = tab.page.locator(".row")
    expect(rows).to_contain_text(["Looks like Bob"] * 2)
    expect(rows).to_have_count(2)
    tab.click("Move to them")
    expect(rows.filter(has_text="Looks like Bob")).to_have_count(1)
    tab.click("Move to them")
    tab.heading("Nothing looks wrong")
    assert (counts(gallery), gallery.who(face(0))) == ({"Bob": 5, "Ada": 1}, "Ada")


def test_a_dismissed_finding_stays_away_until_it_is_asked_for(tab, club):
    club.add("Ada", face(7), force="true")
    club.add("Twin", face(1, 4), face(1, 5), force="true")
    tab.open(club.name, "audit")
    tab.click("It is right")
    tab.sees("not listed: 1 finding")
    tab.click("They are two people")
    tab.heading("Nothing looks wrong")
    tab.page.reload()
    tab.sees("not listed: 2 findings")
    tab.click("List again")
    expect(tab.page.locator(".row")).to_have_count(2)


@pytest.mark.parametrize("meanwhile", ["erased", "renamed"])
def test_a_merge_on_a_stale_audit_never_renames(tab, club, meanwhile):
    club.add("Lovelace", face(0, 4), face(0, 5), force="true")
    tab.open(club.name, "audit")
    tab.click("Merge")
    tab.page.get_by_label("Name to keep").select_option(label="Ada")
    if meanwhile == "erased":
        club.delete("subjects", "Ada")
    else:
        rename(club, "Ada", "Ada King")
    tab.click("Merge")
    if meanwhile == "erased":
        tab.sees("This person has been erased")
        assert counts(club) == {"Grace": 3, "Lovelace": 2}
    else:
        tab.heading("Nothing looks wrong")
        assert counts(club) == {"Ada King": 5, "Grace": 3}
