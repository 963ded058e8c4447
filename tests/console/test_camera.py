"""The live camera, with real faces played through Chromium's fake device."""

import pytest
from PIL import ImageFilter
from playwright.sync_api import expect

from tests.support.api import Gallery
from tests.support.films import LEFT, MIDDLE, RIGHT, frame
from tests.support.keeping import door_of
from tests.support.photos import encoded, faces
from tests.support.server import Server

# Notes the name of every card that is drawn, and "gone" for each that is removed.
NOTE_CARDS = """() => {
    window.cards = [];
    const isCard = (node) => node.matches?.("article");
    new MutationObserver((changes) => changes.forEach(({ addedNodes, removedNodes }) => {
        cards.push(...[...removedNodes].filter(isCard).map(() => "gone"));
        cards.push(...[...addedNodes].filter(isCard).map((card) => card.ariaLabel));
    })).observe(document.body, { childList: true, subtree: true });
}"""


@pytest.fixture
def watch(new_tab, server, film):
    """Opens the camera on these frames."""

    def start(gallery, frames, url=server.url, **signing_in):
        film.unlink()  # the last test's camera may still be reading it
        film.write_bytes(b"".join(encoded(each, "JPEG", quality=90) for each in frames))
        tab = new_tab(url, permissions=["camera"])
        tab.open(gallery.name, "identify", **signing_in)
        tab.page.evaluate(NOTE_CARDS)
        tab.answers = []
        tab.page.on(
            "websocket",
            lambda socket: socket.on("framereceived", lambda text: tab.answers.append(text)),
        )
        tab.click("Use the camera")
        return tab

    return start


def pass_answers(tab, count):
    enough = len(tab.answers) + count
    tab.until(lambda: len(tab.answers) >= enough)


def swaying(*shown):
    """Each one shown is (person, x). The camera's 30 frames a second are no multiple of 7."""
    return [frame(*((person, 4, x + step) for person, x in shown)) for step in range(7)]


def names(tab):
    return tab.page.get_by_role("article").get_by_role("heading")


def test_a_member_keeps_one_answer_through_frames_that_alone_get_no_name(watch, club):
    # She drifts, since a face that is exactly as in the first frame is taken for a portrait.
    frames = []
    for x in range(MIDDLE, MIDDLE + 21, 3):
        clear = [frame((0, shot, x + shot)) for shot in (3, 4, 5)]
        blurred = clear[1].filter(ImageFilter.GaussianBlur(4))
        assert club.who(encoded(blurred, "JPEG", quality=90)) is None
        frames += 2 * clear + 3 * [blurred] + clear[:1]
    tab = watch(club, frames)
    expect(names(tab)).to_have_text(["Ada"])
    pass_answers(tab, 30)
    assert tab.page.evaluate("cards") == ["Ada"]
    expect(tab.page.locator("#announcement")).to_have_text("Ada.")


def test_each_person_gets_a_box_and_is_logged_once_and_only_when_asked(watch, client):
    door = door_of(client, keep_visits_days=1)
    tab = watch(door, swaying((0, LEFT), (9, RIGHT)))
    expect(names(tab)).to_have_count(2)
    ada, unknown = (tab.page.locator(f".box.{tone}") for tone in ("named", "unknown"))
    expect(ada).to_have_text("Ada")
    lefts = tab.page.evaluate(
        "['.named', '.unknown'].map((tone) => document.querySelector('.box' + tone).offsetLeft)"
    )
    assert lefts == sorted(lefts)
    expect(unknown).to_have_text("Unknown")
    assert door.get("visits")["total"] == 0

    tab.page.get_by_role("checkbox", name="Log these visits").check()
    tab.until(lambda: door.get("visits")["total"] == 2)
    for _ in range(14):  # over a minute, after which a repeat would be another visit
        pass_answers(tab, 25)
    assert {each["subject"] for each in door.get("visits")["items"]} == {"Ada", None}
    assert door.get("visits")["total"] == 2


def test_a_name_goes_when_the_connection_is_lost_or_the_person_is_erased(watch, tmp_path):
    with Server(tmp_path / "data") as server:
        club = door_of(server.client)
        tab = watch(club, swaying((0, MIDDLE)), url=server.url)
        expect(names(tab)).to_have_text(["Ada"])
    tab.sees("Still trying")
    expect(names(tab)).to_have_count(0)
    with Server(tmp_path / "data", arguments=["--port", server.url.rpartition(":")[2]]) as server:
        expect(names(tab)).to_have_text(["Ada"])
        club.through(server.client).delete("subjects", "Ada")
        expect(names(tab)).to_have_text(["Unknown"])
        tab.click("Stop the camera")
    tab.faults[:] = [each for each in tab.faults if "WebSocket connection to" not in each]


def test_a_revoked_key_ends_the_camera(watch, server, club):
    key = server.new_key("identify")
    tab = watch(club, swaying((0, MIDDLE)), key=key)
    expect(names(tab)).to_have_text(["Ada"])
    assert server.run("keys", "revoke", key).returncode == 0
    tab.sees("Your key is no longer accepted")


def test_the_camera_of_a_pixels_gallery_is_steady_too(watch, server, client):
    preparation = {"align": True}
    gallery = Gallery.create(client, features="pixels", false_match_rate=1, preparation=preparation)
    gallery.add("Ada", *faces(0, 5))
    gallery.add("Grace", *faces(1, 5))
    tab = watch(gallery, 2 * [frame((0, 4, MIDDLE))], key=server.new_key("identify"))
    expect(names(tab)).to_have_text(["Ada"])
