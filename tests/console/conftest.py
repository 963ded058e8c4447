import io

import pytest
from PIL import Image

from tests.console.browser import CHROMIUM, Tab, chromium
from tests.support.api import Gallery
from tests.support.needs import need
from tests.support.photos import encoded, face, faces, group


@pytest.fixture
def server(sqlite_server):
    """The console can't tell the databases apart, so one is enough."""
    return sqlite_server


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """The file that the camera plays in a loop, at 30 frames a second. At first it shows Ada."""
    file = tmp_path_factory.mktemp("camera") / "film.mjpeg"
    frame = Image.open(io.BytesIO(group((face(0, 4), 2)))).convert("RGB")
    swaying = [frame.rotate(0, translate=(step, 0)) for step in range(7)]
    file.write_bytes(b"".join(encoded(each, "JPEG", quality=90) for each in swaying))
    return file


# Not for the whole session: while it is open, no other test in this thread can start Playwright.
@pytest.fixture(scope="module")
def browser(film):
    need(CHROMIUM, "needs Chromium")
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"]
    with chromium(*camera) as running:
        yield running


@pytest.fixture
def new_tab(browser):
    """Every test fails on a console error, or on a request that leaves the server's address."""
    tabs = []

    def make(url, **options):
        tabs.append(Tab(browser, url, **options))
        return tabs[-1]

    yield make
    for tab in tabs:
        tab.page.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def tab(new_tab, server):
    return new_tab(server.url)


@pytest.fixture
def gallery(client):
    return Gallery.create(client)


@pytest.fixture
def club(gallery):
    for person, name in enumerate(["Ada", "Grace"]):
        gallery.add(name, *faces(person))
    return gallery
