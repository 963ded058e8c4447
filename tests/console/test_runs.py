"""An enrollment that takes a while, and all that can happen meanwhile."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.photos import blank, face, group, zipped

CHOOSE_FILES = "Choose photos or a zip"


def start_six_photos(tab, gallery):
    """The first four uploads are under way, and wait for the test."""
    tab.open(gallery.name, "enroll")
    held = tab.hold("**/v1/**/enroll")
    tab.choose(CHOOSE_FILES, {f"{shot}.pgm": face(0, shot) for shot in range(6)})
    tab.fill("Name", "Ada")
    tab.click("Enroll 6 photos")
    tab.until(lambda: len(held) == 4)
    return held


def release(tab, held):
    tab.page.route("**/v1/**/enroll", lambda route: route.continue_())
    for route in held:
        route.continue_()


def test_a_zips_refusals_are_there_after_a_reload_and_if_it_ended_unseen(tab, gallery):
    ok(gallery.upload(zipped({"Ada/1.pgm": face(0), "Grace/wall.png": blank()})))
    ok(gallery.upload(zipped({"Ada/1.pgm": face(0), "Alan/1.pgm": face(2)})))
    tab.open(gallery.name, "enroll")
    tab.tally(enrolled=1, duplicate=1)
    tab.page.get_by_label("Which report").select_option(index=1)
    tab.tally(enrolled=1, refused=1)
    tab.page.reload()
    expect(tab.page.locator(".row").first).to_contain_text("No face was found")
    tab.heading("A zip of Ada, Grace")

    tab.choose(CHOOSE_FILES, {"spring.zip": zipped({"Edsger/1.pgm": face(3)})})
    tab.click("Enroll the zip")
    tab.follow("Identify a photo")
    tab.heading("Identify")
    tab.page.go_back()
    tab.heading("spring.zip")
    tab.tally(enrolled=1)


def test_a_zip_counts_while_it_runs_and_keeps_its_report_when_stopped(tab, gallery):
    # Bytes after a picture's end make each file a new one.
    files = {f"P{p}/{n}.pgm": face(p, n % 7) + b" " * n for p in range(10) for n in range(150)}
    ok(gallery.upload(zipped(files), {"wait": 0}), 202)
    enrolled = tab.page.locator(".tally.success strong")
    tab.open(gallery.name, "enroll")
    expect(enrolled).not_to_have_text("0")
    tab.click("Stop")
    tab.sees("Stopped.")
    stored = gallery.get()["image_count"]
    assert 0 < stored < len(files)
    expect(enrolled).to_have_text(f"{stored:,}")
    tab.page.reload()
    expect(enrolled).to_have_text(f"{stored:,}")


def test_one_photos_conflict_does_not_stop_the_others(tab, gallery):
    pair = group((face(0), 2.4), (face(0, 1), 1.2))
    gallery.add("Ada", pair, face="1")
    tab.expect_refusals(409)
    tab.open(gallery.name, "enroll")
    tab.choose(CHOOSE_FILES, {"0.png": pair, **{f"{n}.pgm": face(0, n) for n in range(1, 7)}})
    tab.fill("Name", "Ada")
    tab.click("Enroll 7 photos")
    tab.tally(enrolled=6, refused=1)
    expect(tab.page.locator(".row").first).to_contain_text(
        "The person has this photo with another of its faces. To correct"
    )


def test_stopping_counts_the_photos_that_were_on_their_way(tab, gallery):
    held = start_six_photos(tab, gallery)
    tab.click("Stop")
    release(tab, held)
    tab.sees("Stopped.")
    expect(tab.page.locator(".tally.success strong")).to_have_text("4")
    assert gallery.get()["image_count"] == 4
    tab.click("Carry on")
    tab.tally(enrolled=6)


def test_an_enrollment_follows_its_gallery_through_a_rename(tab, gallery):
    held = start_six_photos(tab, gallery)
    tab.go("Settings")
    gallery.name += " 2"
    tab.fill("Gallery name", gallery.name)
    tab.click("Rename")
    release(tab, held)
    tab.sees("The gallery was renamed")
    expect(tab.page.locator(".current-gallery")).to_contain_text(gallery.name)
    tab.go("Enroll")
    tab.tally(enrolled=6)


@pytest.mark.parametrize("choice", ["Cancel", "Stop and sign out"])
def test_signing_out_asks_before_it_cuts_an_enrollment_off(tab, gallery, choice):
    held = start_six_photos(tab, gallery)
    tab.click("Sign out")
    tab.click(choice)
    if choice == "Cancel":
        release(tab, held)
        tab.tally(enrolled=6)
    else:
        tab.sees("An enrollment was cut off")
