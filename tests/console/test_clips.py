"""Clips on the Identify page, and asking again about a photo."""

import io
import os
import time
from datetime import datetime

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.api import Gallery
from tests.support.films import clip, empty, standing
from tests.support.keeping import door_of
from tests.support.photos import blank, encoded, face, group


def names(tab):
    return tab.page.get_by_role("article").get_by_role("heading")


@pytest.fixture(scope="module")
def ada_then_a_stranger():
    return {"door.webm": clip(standing(0, 20) + standing(9, 15), "webm", "libvpx-vp9")}


def test_a_clip_gives_each_person_one_card_and_is_logged_only_when_asked(
    tab, client, ada_then_a_stranger
):
    door = door_of(client, keep_visits_days=1, keep_unknown_days=1)
    tab.open(door.name, "identify")
    tab.choose("Choose a clip", ada_then_a_stranger)
    expect(names(tab)).to_have_text(["Ada", "Unknown"])
    expect(tab.page.locator("#announcement")).to_have_text("Ada and 1 unknown face.")
    expect(tab.page.get_by_role("article", name="Ada")).to_be_focused()
    stranger = tab.page.get_by_role("article", name="Unknown")
    expect(stranger).to_contain_text("Seen at 0:02 – 0:03")
    stranger.get_by_role("button", name="Show in the clip").click()
    assert 2 <= tab.page.locator("video").evaluate("video => video.currentTime") < 3.5
    assert door.get("visits")["total"] == door.get("unknown")["total"] == 0

    tab.click("Log these visits")
    expect(tab.page.get_by_role("link", name="Review them")).to_be_focused()
    expect(tab.page.get_by_role("main")).to_contain_text("Logged 2 visits of this clip")
    expect(tab.page.get_by_role("main")).not_to_contain_text("Nothing was stored")
    expect(tab.button("Log these visits")).to_have_count(0)
    assert (door.get("visits")["total"], door.get("unknown")["total"]) == (2, 1)


def test_a_clip_is_logged_at_its_files_time_if_the_log_goes_back_so_far(tab, client, tmp_path):
    door, file = door_of(client, keep_visits_days=1), tmp_path / "door.webm"
    file.write_bytes(clip(standing(0, 20), "webm", "libvpx-vp9"))
    tab.open(door.name, "identify")
    for hours, outcome in (48, "Nothing was logged"), (3, "Logged 1 visit"):
        ended = int(time.time()) - 3600 * hours
        os.utime(file, (ended, ended))
        tab.drop(file)
        tab.click("Log these visits")
        tab.sees(outcome)
    tab.go("People")
    tab.go("Identify")
    tab.drop(file)
    tab.sees("Review them")
    (logged,) = door.get("visits")["items"]
    assert datetime.fromisoformat(logged["ended_at"]).timestamp() == pytest.approx(ended, abs=0.5)


def test_with_the_log_off_a_clip_says_that_there_is_one_and_claims_no_success(tab, client):
    door = door_of(client, keep_unknown_days=1)
    tab.open(door.name, "identify")
    tab.choose("Choose a clip", {"ada.mp4": clip(standing(0, 5))})
    tab.sees("The gallery can keep a log")
    tab.click("Log these visits")
    tab.sees("Nothing was logged")


def test_someone_in_a_clip_is_enrolled_from_their_best_frame(tab, club, ada_then_a_stranger):
    tab.open(club.name, "identify")
    tab.choose("Choose a clip", ada_then_a_stranger)
    stranger = tab.page.get_by_role("article", name="Unknown")
    stranger.get_by_role("button", name="Correct or enroll").click()
    tab.click("Add as a person")
    tab.page.get_by_label("Name", exact=True).fill("Alan")
    tab.page.keyboard.press("Enter")
    tab.click("Add the person")
    tab.heading("Alan")
    tab.click("Close")
    expect(names(tab)).to_have_text(["Ada", "Alan"])


def test_a_clip_that_the_browser_cannot_play_still_shows_its_faces(tab, server, club):
    tab.open(club.name, "identify", key=server.new_key("identify"))
    tab.choose("Choose a clip", {"old.MPG": clip(standing(1, 5), "mpeg", "mpeg2video", rate=25)})
    expect(names(tab)).to_have_text(["Grace"])
    tab.sees("can't play the clip")
    card = tab.page.get_by_role("article")
    assert card.locator("img").evaluate("image => image.naturalWidth") > 100
    expect(card.locator("a, button")).to_have_count(0)


def test_clips_that_give_no_answer_say_why(tab, client, club, tmp_path):
    tab.expect_refusals(415, 422)
    alert = tab.page.get_by_role("alert")
    tab.open(club.name, "identify")
    tab.choose("Choose a clip", {"empty.mp4": clip(empty(3))})
    tab.sees("No face was found")
    tab.choose("Choose a clip", {"words.mp4": b"words"})
    expect(alert).to_contain_text("not a video")
    with (tmp_path / "long.mp4").open("wb") as file:
        file.truncate(201 * 2**20)
    tab.drop(tmp_path / "long.mp4")
    expect(alert).to_contain_text("200 MB at most")
    tab.page.goto(f"{tab.url}/#/{Gallery.of_patterns(client).name}/identify")
    tab.heading("Drop photos here")
    tab.choose("Choose a clip", {"empty.mp4": clip(empty(3))})
    expect(alert).to_contain_text("A clip needs a gallery of ordinary photos")


def test_a_slow_clip_does_not_replace_a_newer_photo(tab, club, ada_then_a_stranger):
    tab.open(club.name, "identify")
    held = tab.hold("**/v1/**/visits?*")
    tab.choose("Choose a clip", ada_then_a_stranger)
    tab.until(lambda: held)
    with tab.page.expect_event("requestfailed"):
        tab.identify(face(1, 4))
    expect(names(tab)).to_have_text(["Grace"])


def test_no_face_says_what_was_searched_for_and_offers_smaller_ones(tab, club):
    wide = Image.new("L", (1200, 900), 70)
    wide.paste(Image.open(io.BytesIO(face(0, 4))).resize((18, 22)), (600, 400))
    searched = club.identify(encoded(wide))["min_face_size"]
    tab.open(club.name, "identify")
    tab.identify(encoded(wide))
    while searched > 10:
        tab.sees(f"searched for faces {searched} pixels wide")
        tab.click("Look for smaller faces")
        searched //= 2
    expect(tab.page.get_by_role("article")).to_be_focused()
    tab.sees("crop the photo")

    tab.identify(blank())
    tab.click("Look for smaller faces")
    tab.sees("searched for faces 10 pixels wide")
    expect(tab.button("Look for smaller faces")).to_have_count(0)


def test_a_collage_may_name_one_person_twice(tab, club):
    tab.open(club.name, "identify")
    tab.identify(group((face(0, 4), 2), (face(0, 5), 1.6)))
    tab.click("Allow repeats")
    expect(names(tab)).to_have_text(["Ada", "Ada"])
