import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.console.browser import PHONE
from tests.support.api import Gallery
from tests.support.photos import encoded, face, group

ROWS, COLUMNS = 3, 6
# For each box: the labels that lie on it, and whether a click at its middle would reach it.
INSPECT = """() => [...document.querySelectorAll(".box")].map((box) => {
    box.scrollIntoView({ block: "center", inline: "center" });
    const own = box.getBoundingClientRect();
    const covering = [...document.querySelectorAll(".box-label")].filter((label) => {
        const { left, right, top, bottom } = label.getBoundingClientRect();
        return left < own.right && own.left < right && top < own.bottom && own.top < bottom;
    });
    const hit = document.elementFromPoint(own.x + own.width / 2, own.y + own.height / 2);
    return [covering.map((label) => label.textContent), hit === box];
})"""


def crowd():
    """Rows of faces, so close that a name under one would lie on the next."""
    photo = Image.new("L", (96 * COLUMNS + 400, 116 * ROWS), 70)
    for person in range(ROWS * COLUMNS):
        row, column = divmod(person, COLUMNS)
        photo.paste(Image.open(io.BytesIO(face(person, 1))), (96 * column, 116 * row))
    return encoded(photo)


@pytest.fixture(scope="module")
def society(sqlite_server):
    gallery = Gallery.create(sqlite_server.client)
    for person in range(12):
        gallery.add(f"Professor Doctor Number {person}", face(person, 1))
    return gallery


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 720}], ids=["phone", "desk"])
def test_every_face_of_a_crowd_is_seen_and_leads_to_its_own_card(
    new_tab, server, society, viewport
):
    tab = new_tab(server.url, viewport=viewport)
    boxes, cards = tab.page.locator(".box"), tab.page.get_by_role("article")
    tab.open(society.name, "identify")
    tab.identify(crowd())
    tab.sees("18 faces, 12 named")
    expect(tab.page.locator(".box-label:not([data-place])")).to_have_count(0)
    assert tab.page.evaluate(INSPECT) == [[[], True]] * 18

    boxes.nth(7).click()
    expect(cards.nth(7)).to_be_focused()
    cards.nth(3).get_by_role("button", name="Show in the photo").click()
    expect(boxes.nth(3)).to_be_in_viewport()
    expect(boxes.nth(3)).to_contain_class("pointed")

    if viewport == PHONE:
        tab.click("Zoom in")
        assert min(box.bounding_box()["width"] for box in boxes.all()) >= 38
        assert tab.page.evaluate(INSPECT) == [[[], True]] * 18
        assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

        viewport = tab.page.locator(".viewport")
        scrolled = viewport.evaluate("view => (view.scrollLeft = 120, view.scrollLeft)")
        tab.click("Add to this person")
        tab.sees("Added to Professor")
        expect(tab.button("Zoom out")).to_be_visible()
        assert viewport.evaluate("view => view.scrollLeft") == scrolled > 0


def test_far_faces_beside_a_near_one_are_found_unasked(tab, club):
    photo = Image.new("L", (4000, 3000), 70)
    photo.paste(Image.open(io.BytesIO(face(0, 4))).resize((920, 1120)), (200, 900))
    for place in range(4):
        far = Image.open(io.BytesIO(face(place + 3))).resize((55, 67))
        photo.paste(far, (2000 + 400 * place, 1400))
    file = encoded(photo, "JPEG", quality=90)
    assert len(club.identify(file)["faces"]) == 1
    tab.open(club.name, "identify")
    tab.identify(file)
    tab.sees("5 faces, 1 named")
    tab.click("Add to this person")
    tab.sees("Added to Ada")
    assert club.get("subjects", "Ada")["images"][-1]["box"]["width"] > 500


def test_a_picked_face_is_shown_before_it_is_enrolled(new_tab, server, gallery):
    tab = new_tab(server.url, viewport=PHONE)
    tab.expect_refusals(404, 422)
    tab.open(gallery.name, "enroll")
    tab.choose("Choose photos or a zip", {"all.png": crowd()})
    tab.fill("Name", "Ada")
    tab.click("Enroll 1 photo")
    tab.sees("No photo was enrolled")
    tab.click("Pick the face")
    expect(tab.page.locator(".crops canvas")).to_have_count(18)
    assert tab.page.evaluate(INSPECT) == [[[], True]] * 18
    tab.click("Box 11")
    expect(tab.page.locator(".picked canvas")).to_be_in_viewport()
    tab.click("Enroll this face")
    tab.tally(enrolled=1)
    tab.sees("Enrolled photos count at once")
    names = [each["subject"] for each in gallery.identify(crowd())["faces"]]
    assert names.index("Ada") == 10


def test_the_row_shows_which_of_two_faces_was_enrolled(tab, gallery):
    tab.open(gallery.name, "enroll")
    tab.choose("Choose photos or a zip", {"two.png": group((face(1), 1.1), (face(0), 2.4))})
    tab.fill("Name", "Ada")
    tab.click("Enroll 1 photo")
    picture = tab.page.locator(".row .thumbnail img")
    expect(picture).to_be_visible()
    picture.evaluate("image => Object.assign(image.parentNode.style, { width: '200px' })")
    assert gallery.who(picture.screenshot()) == "Ada"
