import io
import itertools
import re

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from tests.console.browser import INSECURE_HOST
from tests.support.api import Gallery
from tests.support.needs import data_set
from tests.support.photos import blank, encoded, face, faces, group
from tests.vision.pictures import STORED_AS


def card(tab, number):
    return tab.page.get_by_role("article", name=f"Face {number}:")


def off_centre():
    """Ada, near the top left corner."""
    image = Image.new("RGB", (600, 450), (70, 70, 70))
    image.paste(Image.open(io.BytesIO(face(0, 4))).resize((184, 224)), (30, 20))
    return image


def assert_box_is_on_the_face(tab, gallery):
    (expected,) = gallery.identify(encoded(off_centre()))["faces"]
    canvas, box = (tab.page.locator(part).bounding_box() for part in (".canvas", ".box"))
    zoom = canvas["width"] / 600
    assert canvas["height"] / zoom == pytest.approx(450, abs=1)
    drawn = {"x": box["x"] - canvas["x"], "y": box["y"] - canvas["y"]}
    drawn = {side: length / zoom for side, length in (box | drawn).items()}
    assert drawn == pytest.approx(expected["box"], abs=8)
    shown = Image.open(io.BytesIO(tab.page.locator(".canvas").screenshot()))
    greys = [np.ravel(each.convert("L").resize((20, 15))) for each in (shown, off_centre())]
    assert np.corrcoef(greys)[0, 1] > 0.8


def test_members_are_named_and_strangers_are_not(tab, club):
    tab.open(club.name, "identify")
    tab.identify(group((face(0, 4), 2), (face(9), 1.6)))
    expect(tab.page.locator(".box")).to_have_text(["1Ada", "2Unknown"])
    expect(card(tab, 1).get_by_role("link")).to_have_text(["Ada", "Grace"])
    tab.page.locator(".box").last.click()
    expect(card(tab, 2)).to_be_focused()


def test_boxes_sit_on_the_faces_of_turned_photos(tab, club):
    by_browser = itertools.product(["JPEG", "PNG", "AVIF"], [3, 6])
    by_server = itertools.product(["WEBP"], STORED_AS)
    tab.open(club.name, "identify")
    for file_format, orientation in [*by_browser, *by_server]:
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        stored = off_centre().transpose(STORED_AS[orientation])
        with tab.page.expect_request("**/identify*"):
            tab.identify(encoded(stored, file_format, exif=exif, quality=95))
        tab.heading("Ada")
        assert_box_is_on_the_face(tab, club)


def test_a_format_that_the_browser_lacks_is_shown_all_the_same(tab, server, club):
    tab.open(club.name, "identify", key=server.new_key("identify"))
    tab.identify(encoded(off_centre(), "TIFF"), "photo.tif")
    tab.heading("Ada")
    assert_box_is_on_the_face(tab, club)


def test_a_heic_photo_shows_its_picture(tab, club):
    photo = data_set("formats") / "heic" / "arrow.heic"
    size = club.identify(photo.read_bytes())
    tab.open(club.name, "identify")
    tab.drop(photo)
    picture = tab.page.get_by_alt_text("The photo")
    shape = picture.evaluate("image => image.naturalWidth / image.naturalHeight")
    assert shape == pytest.approx(size["width"] / size["height"], abs=0.01)


def test_each_photo_gets_its_answer_which_is_announced_and_is_there_after_back(tab, club):
    names = tab.page.get_by_role("article").get_by_role("heading")
    tab.open(club.name, "identify")
    tab.choose("Choose a photo", {"1.pgm": face(0, 4), "2.pgm": face(9), "3.pgm": face(1, 4)})
    expect(names).to_have_text(["Ada", "Unknown", "Grace"])
    expect(tab.page.locator("#announcement")).to_have_text("Ada. 1 unknown face. Grace.")
    expect(tab.page.get_by_role("article", name="Face 1: Ada")).to_be_focused()
    tab.follow("Ada")
    tab.sees("3 photos")
    tab.page.go_back()
    expect(names).to_have_text(["Ada", "Unknown", "Grace"])
    tab.go("People")
    tab.go("Identify")
    tab.heading("Drop photos here")


def test_a_slow_correction_does_not_bring_back_an_older_photo(tab, club):
    tab.open(club.name, "identify")
    held = tab.hold("**/v1/**/enroll")
    tab.identify(face(0, 4))
    tab.click("Add to this person")
    tab.identify(face(1, 4))
    tab.heading("Grace")
    asked = tab.hold("**/v1/**/identify*")
    held[0].continue_()
    tab.sees("Added to Ada")
    tab.heading("Grace")
    assert asked == []


def test_a_gallery_that_can_set_no_threshold_says_so_in_plain_words(tab, client):
    gallery = Gallery.create(client, features="pixels")
    gallery.add("Ada", *faces(0))
    tab.open(gallery.name, "identify")
    tab.identify(face(0, 4))
    tab.sees("needs at least 8 different people")
    expect(tab.page.get_by_role("main")).not_to_contain_text(re.compile(r"2\.00|_|subject"))


def test_a_photo_without_a_face_and_a_file_that_is_no_photo_are_explained(tab, club):
    tab.expect_refusals(415)
    tab.open(club.name, "identify")
    tab.identify(blank())
    tab.heading("No face found")
    tab.identify(b"words")
    expect(tab.page.get_by_role("alert")).to_contain_text("not an image")


def test_faces_can_be_added_to_a_member_or_as_a_new_one(tab, club):
    tab.open(club.name, "identify")
    tab.identify(group((face(9), 2), (face(0, 4), 1.6)))
    tab.click("Add to this person")
    tab.sees("Added to Ada")
    assert club.get("subjects", "Ada")["images"][-1]["box"]["x"] > 300
    expect(card(tab, 2)).to_be_focused()
    tab.click("Add as a person")
    tab.choose_newcomer("Alan")
    tab.click("Add the photo")
    expect(tab.page.locator(".box")).to_have_text(["1Alan", "2Ada"])


def test_a_face_marked_as_a_stranger_stays_unknown_until_the_mark_is_erased(tab, club):
    photo = group((face(0, 4), 2))
    tab.open(club.name, "identify")
    tab.identify(photo)
    tab.click("This is a stranger")
    tab.fill("Note (optional)", "courier")
    tab.expect_refusals(409)
    tab.click("Mark as a stranger")
    tab.sees("This face looks like Ada")
    tab.click("Mark anyway")
    tab.sees("This face was marked as a stranger's")
    tab.go("Visits")
    tab.follow("Known strangers")
    tab.click("Erase courier")
    tab.click("Erase")
    tab.heading("No known strangers")
    assert club.who(photo) == "Ada"


@pytest.mark.parametrize("way_out", ["Take a photo", "Stop the camera", "Sign out", None])
def test_the_camera_names_faces_live_and_is_turned_off_on_leaving(new_tab, server, club, way_out):
    tab = new_tab(server.url, permissions=["camera"])
    tab.open(club.name, "identify")
    tab.click("Use the camera")
    expect(tab.page.locator(".box")).to_have_text("Ada")
    track = tab.page.locator("video").evaluate_handle("video => video.srcObject.getTracks()[0]")
    assert track.evaluate("track => track.readyState") == "live"
    if way_out:
        tab.click(way_out)
    else:
        tab.go("People")
    expect(tab.page.locator("video")).to_have_count(0)
    assert track.evaluate("track => track.readyState") == "ended"
    if way_out == "Take a photo":
        expect(tab.button("Add to this person")).to_be_visible()


def test_an_insecure_address_is_named_as_the_reason_for_no_camera(new_tab, server, club):
    tab = new_tab(server.url.replace("127.0.0.1", INSECURE_HOST))
    tab.open(club.name, "identify")
    tab.click("Use the camera")
    expect(tab.page.get_by_role("alert")).to_contain_text("localhost or over HTTPS")
