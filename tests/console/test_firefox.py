"""The main path, in a second browser."""

import pytest

from tests.console.firefox import FIREFOX, firefox
from tests.support.api import Gallery
from tests.support.films import clip, standing
from tests.support.keeping import visit
from tests.support.needs import need
from tests.support.photos import face, group, write_folder, zipped
from tests.support.server import ADMIN_KEY, eventually

# Counts the stream's answers that list who is in view.
COUNT_ANSWERS = """() => {
    window.answers = 0;
    window.WebSocket = class extends WebSocket {
        constructor(address) {
            super(address);
            this.addEventListener("message", ({ data }) => (answers += data.includes("faces")));
        }
    };
}"""


@pytest.fixture
def window(tmp_path):
    need(FIREFOX, "needs Debian's firefox-esr")
    with firefox(tmp_path / "profile") as running:
        yield running
    assert running.faults == []


def test_from_a_zip_to_names_the_camera_and_visits(window, server, tmp_path):
    photos = {f"Member {p}/{shot}.pgm": face(p, shot) for p in range(2) for shot in range(3)}
    files = {"club.zip": zipped(photos)}  # WebDriver can't choose a folder in Firefox
    files["two.png"] = group((face(0, 4), 2), (face(9), 1.6))
    files["door.webm"] = clip(standing(1, 5), "webm", "libvpx-vp9")
    folder, club = write_folder(tmp_path / "files", files), Gallery(server.client, "In Firefox")
    window.open(server.url)
    window.fill("API key", ADMIN_KEY)
    window.click("Sign in")
    window.click("New gallery")
    window.fill("Name", club.name)
    window.click("Create")
    window.choose("[accept$='.zip']", folder / "club.zip")
    window.click("Enroll the zip")
    window.click("Identify a photo")

    window.sees("Identify", "h1")
    window.choose("[accept^=image]", folder / "two.png")
    window.sees("1Member 0", ".box")
    window.sees("2Unknown", ".box")
    window.choose("[accept^=video]", folder / "door.webm")
    window.click("Show in the clip")
    window.sees("Member 1", "article h2")
    window.call(COUNT_ANSWERS)
    window.click("Use the camera")
    eventually(lambda: window.call("() => answers")["value"] >= 2)

    window.click("Settings")
    for what in ["visits", "faces"]:
        window.fill(f"Days to keep {what}", "1")
        window.click(f"Save for {what}")
        window.sees(f"{what} are kept for 1 day")
    window.click("Visits")
    window.sees("No visits yet")
    visit(club, 9)
    window.sees("Not like enough to anyone")
    window.click("Unknown visitors")
    window.sees("Unknown visitors", "[aria-current]")
    window.click("Name")
    window.sees("Who is meant?")  # the dialog moves as its list is drawn
    window.fill("Name", "Alan")
    window.sees("AlanA new person")
    window.click("Enroll")
    window.click("Add the person")
    window.sees("Added 1 photo to Alan")
    assert club.who(face(9, 4)) == "Alan"
