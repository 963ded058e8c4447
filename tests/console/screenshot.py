"""Makes docs/console.png from drawn faces: `python -m tests.console.screenshot`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.console.browser import Tab, chromium
from tests.support.api import Gallery, ok
from tests.support.assets import ROOT
from tests.support.cartoons import HEIGHT, WIDTH, figure, scene
from tests.support.photos import encoded
from tests.support.server import Server

MEMBERS = {"Member 01": 10, "Member 02": 2, "Member 03": 11}
STRANGER = 14


def portrait(person, day):
    return encoded(scene([figure(person, day)], (WIDTH, HEIGHT)))


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch, "data")) as server,
        chromium() as browser,
    ):
        gallery = Gallery.create(server.client, "Chess club")
        for name, person in MEMBERS.items():
            gallery.add(name, *(portrait(person, day) for day in range(2)), force="true")
        # To a network that was trained on photos all drawings look alike, so this one is marked.
        ok(gallery.send("strangers", portrait(STRANGER, 0), force="true"), 201)

        tab = Tab(browser, server.url, viewport={"width": 1360, "height": 640})
        tab.open(gallery.name, "identify")
        together = [figure(MEMBERS["Member 01"], day=7), figure(STRANGER, day=7)]
        tab.identify(encoded(scene(together, (820, 600))))
        tab.sees("2 faces, 1 named")
        tab.page.mouse.move(0, 0)
        picture = Image.open(io.BytesIO(tab.page.screenshot(animations="disabled")))
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        ROOT / "docs" / "console.png", optimize=True
    )


if __name__ == "__main__":
    main()
