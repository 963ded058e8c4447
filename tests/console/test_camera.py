"""The live camera, with real faces played through Chromium's fake device."""

import pytest
from PIL import ImageFilter
from playwright.sync_api import expect

from tests.support.api import Gallery
from tests.support.films import LEFT, MIDDLE, RIGHT, frame
from tests.support.keeping import door_of
from tests.support.photos import encoded, faces

# Notes the name of every card that is drawn, and "gone" for each that is removed.
NOTE_CARDS = """() => {
    window.cards = [];
    const isCard = (node) => node.matches?.("article");
    new MutationObserver((changes) => changes.forEach(({ addedNodes, removedNodes }) => {
        cards.push(...[...removedNodes].filter(isCard).map(() => "gone"));
        cards.push(...[...addedNodes].filter(isCard).map((card) => card.ariaLabel));
    })).observe(document.body, { childList: true, subtree: true });
}"""
# Each step is a list of [name, reason, x, x in the shared frame]. Gives who is shown where.
REPLAY = """async (steps) => {
    const { nextAudience } = await import("./console/js/identify/audience.js");
    const at = (x) => x !== null && { x, y: 0, width: 100, height: 100 };
    let audience = [];
    return steps.map((step) => {
        audience = nextAudience(audience, step.map(([name, reason, x, before]) =>
            ({ visit: { subject_id: name, reason }, box: at(x), linkBox: at(before) })));
        return audience.filter(({ box }) => box).sort((a, b) => a.box.x - b.box.x)
            .map(({ shown }) => (shown ? (shown.subject_id ?? "Unknown") : "…")).join(" ");
    });
}"""


@pytest.fixture
def watch(new_tab, server, film):
    """Opens the camera on these frames."""

    def start(gallery, frames, **signing_in):
        film.unlink()  # the last test's camera may still be reading it
        film.write_bytes(b"".join(encoded(each, "JPEG", quality=90) for each in frames))
        tab = new_tab(server.url, permissions=["camera"])
        tab.open(gallery.name, "identify", **signing_in)
        tab.page.evaluate(NOTE_CARDS)
        tab.click("Use the camera")
        return tab

    return start


def pass_answers(tab, count):
    for _ in range(count):
        tab.page.wait_for_event("response", lambda reply: "keep=false" in reply.url)


def names(tab):
    return tab.page.get_by_role("article").get_by_role("heading")


def test_a_member_keeps_one_answer_through_frames_that_alone_get_no_name(watch, club):
    clear = [frame((0, shot, MIDDLE + shot)) for shot in (3, 4, 5)]
    blurred = clear[1].filter(ImageFilter.GaussianBlur(4))
    assert club.who(encoded(blurred, "JPEG", quality=90)) is None
    tab = watch(club, 2 * clear + 3 * [blurred] + clear[:1])
    expect(names(tab)).to_have_text(["Ada"])
    pass_answers(tab, 12)
    assert tab.page.evaluate("cards") == ["Ada"]
    expect(tab.page.locator("#announcement")).to_have_text("Ada.")


def test_each_person_gets_a_box_and_is_logged_once_and_only_when_asked(watch, client):
    door = door_of(client, keep_visits_days=1)
    tab = watch(door, [frame((0, 4, LEFT + sway), (9, 4, RIGHT - sway)) for sway in range(4)])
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
    pass_answers(tab, 5)
    assert {each["subject"] for each in door.get("visits")["items"]} == {"Ada", None}
    assert door.get("visits")["total"] == 2


def test_a_name_goes_when_the_connection_is_lost_or_the_person_is_erased(watch, club):
    tab = watch(club, 2 * [frame((0, 4, MIDDLE))])
    tab.expect_refusals("net::ERR_FAILED")
    expect(names(tab)).to_have_text(["Ada"])
    tab.page.route("**/v1/**/visits?*", lambda route: route.abort())
    tab.sees("Still trying")
    expect(names(tab)).to_have_count(0)
    tab.page.unroute("**/v1/**/visits?*")
    expect(names(tab)).to_have_text(["Ada"])
    club.delete("subjects", "Ada")
    expect(names(tab)).to_have_text(["Unknown"])


def test_the_camera_of_a_pixels_gallery_is_steady_too(watch, server, client):
    preparation = {"align": True}
    gallery = Gallery.create(client, features="pixels", false_match_rate=1, preparation=preparation)
    gallery.add("Ada", *faces(0, 5))
    gallery.add("Grace", *faces(1, 5))
    tab = watch(gallery, 2 * [frame((0, 4, MIDDLE))], key=server.new_key("identify"))
    expect(names(tab)).to_have_text(["Ada"])


def test_a_name_is_held_only_for_its_own_face_and_only_through_passing_doubt(tab):
    def shown(*steps):
        return tab.page.evaluate(REPLAY, list(steps))

    def says(name, reason=None, x=0, before=0):
        return [[name, None if name else reason or "below_threshold", x, before]]

    tab.page.goto(tab.url)
    ada, doubt = says("Ada"), says(None)
    assert shown(doubt, doubt, ada, doubt) == ["…", *3 * ["Unknown"]]
    assert shown(ada, ada, *4 * [doubt]) == ["…", *4 * ["Ada"], "Unknown"]
    assert shown(ada, ada, says(None, "not_live"))[-1] == "…"
    assert shown(ada, ada, says("Grace"), says("Grace"))[2:] == ["…", "Grace"]
    # Someone else has stepped into her place.
    assert shown(ada, ada, says(None, before=None))[-1] == "…"
    # Missed in one frame, and found elsewhere in the next.
    assert shown(ada, ada, [], says("Ada", x=300, before=None))[2:] == ["", "Ada"]
    apart = ada + says(None, x=300, before=300)
    crossed = says(None, x=0, before=300) + says(None, "poor_quality", x=300, before=0)
    assert shown(apart, apart, crossed)[1:] == ["Ada Unknown", "Unknown Ada"]
