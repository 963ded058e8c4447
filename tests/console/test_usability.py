from functools import partial

import pytest
from playwright.sync_api import expect

from tests.console.browser import PHONE
from tests.support.api import Gallery
from tests.support.films import clip, standing
from tests.support.keeping import door_of, visit
from tests.support.photos import face, faces, group
from tests.support.server import ADMIN_KEY

SECTIONS = ["Enroll", "People", "Visits", "Models", "Evaluate", "Mix-ups", "Settings", "Identify"]
UNLABELLED = """() => [...document.querySelectorAll("input, select, button, a")]
    .filter((each) => each.checkVisibility())
    .filter((each) => !each.ariaLabel && !each.labels?.length)
    .filter((each) => !(each.matches("a, button") && each.innerText))
    .map((each) => each.outerHTML)"""
# WCAG's ratio between each piece of text and the nearest background behind it.
LOWEST_CONTRAST = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const light = (colour) => [0.2126, 0.7152, 0.0722]
        .reduce((sum, weight, at) => sum + weight * linear(channels(colour)[at] / 255), 0.05);
    const behind = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return channels(colour).length === 3 ? colour : behind(element.parentElement);
    };
    return Math.min(...[...document.querySelectorAll("#app *")]
        .filter((each) => [...each.childNodes].some((node) => node instanceof Text))
        .map((each) => light(getComputedStyle(each).color) / light(behind(each)))
        .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def check_usable(tab, place):
    assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], place
    assert tab.page.evaluate(UNLABELLED) == [], place
    assert tab.page.evaluate(LOWEST_CONTRAST) >= 4.5, place


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_fits_a_phone_and_is_labelled_and_legible(new_tab, server, scheme):
    gallery = Gallery.create(server.client, scheme + 190 * "W")
    gallery.add(200 * "M", *faces(0))
    gallery.add("Grace", *faces(1))
    gallery.train()
    tab = new_tab(server.url, viewport=PHONE, color_scheme=scheme, reduced_motion="reduce")

    check = partial(check_usable, tab)
    tab.open()
    check("galleries")
    tab.page.goto(f"{tab.url}/#/{gallery.name}")
    for section in SECTIONS:
        tab.go(section)
        check(section)
    tab.identify(group((face(0, 4), 2), (face(9), 1.6)))
    tab.heading("Unknown")
    check("an identified photo")
    tab.follow(200 * "M")
    tab.sees("3 photos")
    check("a person")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_so_do_the_pages_of_visits_and_keys(new_tab, server, scheme):
    door = door_of(server.client, keep_visits_days=30, keep_unknown_days=7)
    door.add(200 * "M", *faces(2))
    visit(door, 2, source=100 * "W")
    visit(door, 9, source=100 * "W")
    server.client.post("/v1/keys", json={"label": 200 * "W", "gallery": door.name})
    options = {"color_scheme": scheme, "reduced_motion": "reduce", "permissions": ["camera"]}
    tab = new_tab(server.url, viewport=PHONE, **options)
    tab.open(door.name, "identify")
    tab.choose("Choose a clip", {"clip.mp4": clip(standing(2, 3))})
    tab.heading(200 * "M")
    check_usable(tab, "a clip")
    tab.click("Use the camera")
    tab.heading("Ada")
    check_usable(tab, "the camera")
    tab.go("Visits")
    check_usable(tab, "Visits")
    for place in ["Unknown visitors", "Known strangers"]:
        tab.follow(place)
        expect(tab.page.get_by_role("link", name=place)).to_have_attribute("aria-current", "page")
        check_usable(tab, place)
    for section in ["Attendance", "Access log", "Keys"]:
        tab.go(section)
        check_usable(tab, section)


def test_the_keyboard_alone_signs_in_and_creates_a_gallery(tab):
    keyboard = tab.page.keyboard
    tab.page.goto(tab.url)
    expect(tab.page.get_by_label("API key")).to_be_focused()
    keyboard.type(f"{ADMIN_KEY}\n")
    expect(tab.page.get_by_role("heading", name="Galleries", exact=True)).to_be_focused()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(tab.page.get_by_label("Name", exact=True)).to_be_focused()
    keyboard.press("Escape")
    expect(tab.button("New gallery")).to_be_focused()
    keyboard.press("Enter")
    keyboard.type("By keyboard\n")
    expect(tab.page.get_by_role("heading", name="Enroll", exact=True)).to_be_focused()


def test_every_page_of_an_empty_gallery_points_the_way(tab, gallery):
    tab.open(gallery.name)
    tab.heading("Enroll")
    for section in ["Identify", "People", "Models", "Evaluate", "Mix-ups"]:
        tab.go(section)
        expect(tab.page.get_by_role("link", name="Enroll people")).to_be_visible()
