"""The check-in page, with real faces played through Chromium's fake camera."""

import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.console.browser import INSECURE_HOST
from tests.support.api import ok
from tests.support.films import LEFT, MIDDLE, RIGHT, frame
from tests.support.keeping import door_of
from tests.support.photos import encoded
from tests.support.server import ADMIN_KEY, Server

OUT_OF_ORDER = "Can't check you in. Please see the staff."
SET_HIDDEN = "(value) => Object.defineProperty(document, 'hidden', { value, configurable: true })"


@pytest.fixture
def door(client):
    return door_of(client, keep_visits_days=1)


@pytest.fixture
def show(film):
    """The camera plays these from the next time that it is opened."""

    def write(frames):
        film.unlink()  # the last camera may still be reading it
        film.write_bytes(b"".join(encoded(each, "JPEG", quality=90) for each in frames))

    return write


def swaying(*shown):
    return [frame(*((person, 4, x + step) for person, x in shown)) for step in range(7)]


def key_of(door):
    return ok(door.client.post("/v1/keys", json={"gallery": door.name}), 201)


def pair(tab, key):
    tab.fill("Kiosk key", key)
    tab.click("Pair")


def paired(tab, door):
    tab.key = key_of(door)
    tab.page.goto(f"{tab.url}/kiosk")
    pair(tab, tab.key["key"])
    return tab


def cannot_check_in(tab, why):
    tab.sees(why)
    tab.heading(OUT_OF_ORDER)


def test_a_member_is_greeted_and_logged_once_through_a_reload_and_a_rename(
    new_tab, server, door, show
):
    ok(door.request("PATCH", "subjects", "Ada", json={"display_name": "<b>Countess"}))
    show(swaying((0, MIDDLE)))
    tab, addresses = new_tab(server.url, permissions=["camera"]), []
    tab.page.on("request", lambda request: addresses.append(request.url))
    tab.page.on("websocket", lambda socket: addresses.append(socket.url))
    tab.page.on("framenavigated", lambda place: addresses.append(place.url))
    tab.open("", "keys")
    tab.click("Pair a kiosk")
    tab.fill("Place", "side door")
    tab.page.get_by_label("Gallery", exact=True).select_option(door.name)
    tab.click("Make its key")
    key = tab.page.locator(".secret").inner_text()
    tab.click("Sign out, and make this device the kiosk")
    tab.heading("Welcome, <b>Countess")
    tab.sees("Faces are being recognised")
    assert ADMIN_KEY not in tab.page.evaluate("JSON.stringify([sessionStorage, localStorage])")

    changes = {"name": f"{door.name} renamed", "kiosk_notice": "<i>Wir erkennen Gesichter."}
    door.name = ok(door.request("PATCH", json=changes))["name"]
    tab.sees(changes["kiosk_notice"])
    tab.page.reload()
    tab.heading("Welcome, <b>Countess")
    visits = door.get("visits")["items"]
    assert [(each["subject"], each["source"]) for each in visits] == [("Ada", "side door")]
    assert [each for each in addresses if key in each] == []


def test_a_stranger_reads_no_name_even_with_a_member_in_view(new_tab, server, door, show):
    show(swaying((0, LEFT), (9, RIGHT)))
    tab = paired(new_tab(server.url, permissions=["camera"]), door)
    tab.heading("One at a time, please")
    assert "Ada" not in tab.page.content()
    tab.page.close()

    def one_behind(near, far):
        scene = Image.new("RGB", (640, 480), (70, 70, 70))
        scene.paste(near.resize((816, 408)))
        scene.paste(far, (400, 100))
        return scene

    show(map(one_behind, swaying((9, LEFT)), swaying((0, LEFT))))
    answers = []
    tab = new_tab(server.url, permissions=["camera"])
    tab.page.on("websocket", lambda socket: socket.on("framereceived", lambda a: answers.append(a)))
    paired(tab, door)
    tab.until(lambda: any('"Ada"' in each for each in answers))
    tab.heading("Please see the staff")
    assert "Ada" not in tab.page.content()


def test_it_says_why_it_cannot_check_in_and_recovers_by_itself(new_tab, server, door, show):
    show(swaying((0, MIDDLE)))
    tab = paired(new_tab(server.url, permissions=["camera"]), door)
    tab.expect_refusals(401, 403)
    tab.heading("Welcome, Ada")

    tab.page.evaluate(SET_HIDDEN, True)
    cannot_check_in(tab, "This tab is hidden")
    expect(tab.page).to_have_title("Check-in is not working")
    tab.page.evaluate(SET_HIDDEN, False)
    tab.heading("Welcome, Ada")

    tab.page.evaluate("document.querySelector('video').srcObject.getTracks()[0].stop()")
    cannot_check_in(tab, "turned off or unplugged")
    tab.heading("Welcome, Ada")

    ok(door.request("PATCH", json={"keep_visits_days": 0}))
    cannot_check_in(tab, "The log of visits is off")
    ok(door.request("PATCH", json={"keep_visits_days": 1}))
    tab.heading("Welcome, Ada")
    assert door.get("visits")["total"] == 1

    door.client.delete(f"/v1/keys/{tab.key['id']}")
    cannot_check_in(tab, "has been revoked")
    tab.click("Pair again")
    pair(tab, ADMIN_KEY)
    tab.sees("takes only a key of scope identify")
    pair(tab, key_of(door)["key"])
    tab.heading("Welcome, Ada")


def test_nobody_is_told_that_they_are_checked_in_while_nothing_is_stored(
    new_tab, server, door, show
):
    def with_trouble(page):
        def pass_on(text):
            page.send(json.dumps(json.loads(text) | {"log_trouble": "The disk is full."}))

        page.connect_to_server().on_message(pass_on)

    show(swaying((0, MIDDLE)))
    tab = new_tab(server.url, permissions=["camera"])
    tab.page.route_web_socket("**/stream?*", with_trouble)
    paired(tab, door)
    tab.until(lambda: door.get("visits")["total"])
    cannot_check_in(tab, "The disk is full")


def test_without_a_camera_it_says_so(new_tab, server, door):
    tab = paired(new_tab(server.url.replace("127.0.0.1", INSECURE_HOST)), door)
    cannot_check_in(tab, "over HTTPS")


def test_it_outlasts_a_restart_of_the_server(new_tab, show, tmp_path):
    show(swaying((0, MIDDLE)))
    with Server(tmp_path / "data") as server:
        tab = new_tab(server.url, permissions=["camera"])
        tab.expect_refusals(503)
        paired(tab, door_of(server.client, keep_visits_days=1)).heading("Welcome, Ada")
    cannot_check_in(tab, "The server can't be reached")
    with Server(tmp_path / "data", arguments=["--port", server.url.rpartition(":")[2]]):
        tab.heading("Welcome, Ada")
        tab.page.goto("about:blank")
    lost = ("WebSocket connection to", "net::ERR_")
    tab.faults[:] = [each for each in tab.faults if not any(text in each for text in lost)]


def test_a_connection_that_falls_silent_is_replaced(new_tab, server, door, show):
    show(swaying((0, MIDDLE)))
    tab, sockets = new_tab(server.url, permissions=["camera"]), []

    def silence_the_first(socket):
        sockets.append(socket)
        if len(sockets) > 1:
            socket.connect_to_server()

    tab.page.route_web_socket("**/stream?*", silence_the_first)
    paired(tab, door)
    tab.until(lambda: sockets)
    cannot_check_in(tab, "The server can't be reached")
    tab.heading("Welcome, Ada")
