"""Each feature through HTTP: the native routes, CompreFace's, and what a console page asks for.

    python -m benchmarks.interfaces [formats] [routes] [thumbnails] [console] [lists]

Every answer is checked. A time is the median that an httpx client waits. The server's CPU time is
beside it, as that varies less on a busy machine.
"""

import argparse
import base64
import io
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from PIL import Image

import facespace.console
from benchmarks import harness
from benchmarks.harness import enlarged, print_table, seconds
from benchmarks.large_files import heic
from benchmarks.scale import PHOTOS_EACH, add_synthetic_subjects
from facespace.core.arrays import unit_rows
from facespace.service import galleries
from facespace.service.features.stored import encode
from facespace.service.unknown.faces import MAX_KEPT
from facespace.store import unknown_faces, visits
from facespace.vision import Box, thumbnail
from tests.support.api import Gallery, ok
from tests.support.keeping import beside
from tests.support.photos import encoded

WHO = "s01"
SMALL, LARGE = "640×480", "12 MP"
ENCODERS = {
    "PNG": partial(encoded, file_format="PNG", compress_level=1),
    "WebP": partial(encoded, file_format="WEBP", quality=85, method=0),
    # As a phone writes it: a grid of tiles, and about half of a JPEG's bytes.
    "HEIC": partial(heic, quality=45, tile_size=512),
}
LEAST_ROUNDS, LEAST_SECONDS = 3, 0.7
# The console's page of people, and the connections that a browser opens for it.
PAGE, THUMBNAIL_SIDE, CONNECTIONS = 36, 256, 6
PREVIEW_SIDE = 2000
SUBJECTS, VISITS, FACES_EACH = 10_000, 20_000, 4


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float

    def cells(self, base=None):
        ratio = [f"{self.seconds / base.seconds:.2f} ×"] if base else []
        return [f"{1000 * self.seconds:.1f} ms", f"{1000 * self.cpu_seconds:.1f} ms", *ratio]


def timed(server, work, expected, rounds=LEAST_ROUNDS):
    """`work` must give `expected` each time. Its first call, which fills caches, isn't counted."""

    def checked():
        found = work()
        assert found == expected, f"{found!r} is not {expected!r}"

    checked()
    process, times = psutil.Process(server.process.pid), []
    before = sum(process.cpu_times()[:2])
    while len(times) < rounds or sum(times) < LEAST_SECONDS:
        times.append(seconds(checked))
    return Timing(median(times), (sum(process.cpu_times()[:2]) - before) / len(times))


@cache
def probe(size, file_format="JPEG"):
    """A photo of `WHO` that the small gallery doesn't hold."""
    if file_format != "JPEG":
        return ENCODERS[file_format](Image.open(io.BytesIO(probe(size))).copy())
    photo = harness.georgia_tech()[WHO][3]
    return enlarged(photo) if size == LARGE else photo


def long_side(response):
    return max(Image.open(io.BytesIO(response.raise_for_status().content), formats=["JPEG"]).size)


def formats(server, gallery):
    rows = []
    for size in (SMALL, LARGE):
        base = None
        for file_format in ("JPEG", *ENCODERS):
            photo = probe(size, file_format)
            timing = timed(server, partial(gallery.who, photo), WHO)
            base = base or timing
            rows.append(
                [f"{size} {file_format}", f"{len(photo) / 1e6:.2f} MB", *timing.cells(base)]
            )
    print_table(["Identify", "File", "Time", "CPU", "Against JPEG"], rows)


def _photo_routes(gallery, compatible, photo):
    """Each with the answer that it must give."""
    enrolled = gallery.get("subjects", WHO)["first_image"]
    own = gallery.request("GET", "images", enrolled).content
    form, text = {"file": photo}, {"file": base64.b64encode(photo).decode()}
    whole = min(PREVIEW_SIDE, max(Image.open(io.BytesIO(photo)).size))

    def native(route, **fields):
        return ok(gallery.send(route, photo, **fields))

    def as_body():
        headers = {"Content-Type": "image/jpeg"}
        return ok(gallery.request("POST", "identify", content=photo, headers=headers))

    def result(path, **body):
        (only,) = ok(compatible.post(f"/api/v1/{path}", **body))["result"]
        return only

    def recognize(**body):
        return result("recognition/recognize", **body)["subjects"][0]["subject"]

    def compare():
        pair = result("verification/verify", files={"source_image": own, "target_image": photo})
        return pair["face_matches"][0]

    verify = partial(result, f"recognition/faces/{enrolled}/verify", files=form)
    return {
        "`identify`": (partial(gallery.who, photo), WHO),
        "`identify`, the photo as the body": (lambda: as_body()["faces"][0]["subject"], WHO),
        "`verify`": (lambda: native("verify", subject=WHO)["match"], True),
        "`visits`, one frame": (lambda: native("visits")["visits"][0]["subject"], WHO),
        "`preview`": (lambda: long_side(gallery.send("preview", photo, {"size": whole})), whole),
        "CompreFace: recognize": (partial(recognize, files=form), WHO),
        "CompreFace: recognize, in base64": (partial(recognize, json=text), WHO),
        "CompreFace: detect": (lambda: "box" in result("detection/detect", files=form), True),
        "CompreFace: verify a stored face": (lambda: verify()["similarity"] > 0.9, True),
        "CompreFace: compare with a small photo": (lambda: compare()["similarity"] > 0.9, True),
    }


def routes(server, gallery):
    with server.client_with(server.new_key("write", gallery.name)) as compatible:
        for size in (SMALL, LARGE):
            asked = _photo_routes(gallery, compatible, probe(size))
            timings = {name: timed(server, *each) for name, each in asked.items()}
            print_table(
                [f"A {size} JPEG", "Time", "CPU", "Against `identify`"],
                [[name, *each.cells(timings["`identify`"])] for name, each in timings.items()],
            )


def _page_of(server, photo):
    """The timings of an enrollment, and of the page of people who were enrolled so."""
    gallery, numbers = Gallery.create(server.client), count()

    def enroll():
        return len(gallery.add(f"person {next(numbers)}", photo, force="true"))

    def face(person):
        path, size = ("images", person["first_image"], "thumbnail"), {"size": THUMBNAIL_SIDE}
        return long_side(gallery.request("GET", *path, params=size))

    def page():
        people = gallery.get("subjects", limit=PAGE, order="display_name")["items"]
        return list(browser.map(face, people))

    enrolling = timed(server, enroll, 1, rounds=PAGE)
    box = Box(**gallery.get("subjects", "person 0")["images"][0]["box"])
    side = max(Image.open(io.BytesIO(thumbnail(photo, box, THUMBNAIL_SIDE))).size)
    with ThreadPoolExecutor(CONNECTIONS) as browser:
        showing = timed(server, page, [side] * PAGE)
    gallery.delete()
    return enrolling, showing


def thumbnails(server, _):
    rows = []
    for size, file_format in [(SMALL, "JPEG"), (LARGE, "JPEG"), (LARGE, "HEIC")]:
        enrolling, showing = _page_of(server, probe(size, file_format))
        rows.append([f"{size} {file_format}", *enrolling.cells(), *showing.cells()])
    print_table(["Enrolled from", "Enroll one", "CPU", f"A page of {PAGE} people", "CPU"], rows)


def console(server, _):
    """Every file of the page, which a browser checks again on each load."""
    folder = Path(facespace.console.__file__).with_name("static")
    files = {
        f"/console/{file.relative_to(folder).as_posix()}": file.read_bytes()
        for file in folder.rglob("*.*")
    }
    tags = {path: server.client.get(path).headers["etag"] for path in files}

    def first(path):
        return server.client.get(path).content == files[path]

    def again(path):
        return server.client.get(path, headers={"If-None-Match": tags[path]}).status_code == 304

    def load(fetch):
        return sum(browser.map(fetch, files))

    with ThreadPoolExecutor(CONNECTIONS) as browser:
        rows = [
            [name, *timed(server, partial(load, fetch), len(files)).cells()]
            for name, fetch in [("The first time", first), ("Again", again)]
        ]
    print_table([f"The console's {len(files)} files", "Time", "CPU"], rows)


def _fill_log(server, gallery):
    """Copies of one real visit and of one real unknown face, the latter with made-up features."""
    settings = {"keep_visits_days": 30, "keep_unknown_days": 30}
    empty = Gallery.create(server.client, **settings)
    ok(gallery.request("PATCH", json=settings))
    for each in (gallery, empty):
        ok(each.send("visits", probe(SMALL)))
    random, now = np.random.default_rng(1), time.time()
    centres = random.normal(size=(MAX_KEPT // FACES_EACH, 128)).repeat(FACES_EACH, axis=0)
    vectors = unit_rows(centres + 0.5 * random.normal(size=centres.shape))
    with beside(server) as service, service.write() as connection:
        gallery_id = galleries.find(service, gallery.name).id
        visit = visits.get(connection, visits.newest_id(connection, gallery_id))
        same = {"gallery_id": gallery_id, "subject_id": visit.subject_id, "source": "door"}
        for moment in np.linspace(now - 29 * 86_400, now, VISITS - 1).tolist():
            visits.add(connection, moment, moment, evidence=visit.evidence, **same)
        (face,) = unknown_faces.of_gallery(connection, galleries.find(service, empty.name).id)
        same = {
            "gallery_id": gallery_id,
            "space": face.space,
            "box": face.box,
            "merit": face.embedding_length,
        }
        same["content"] = unknown_faces.content(connection, face.id)
        for vector in vectors:
            unknown_faces.add(connection, now, now, vector=encode(vector, "embedding"), **same)


def _listings(gallery, compatible):
    """Each with the answer that it must give."""
    person = gallery.get("subjects", WHO)
    visitor = gallery.get("unknown")["items"][0]["id"]

    def counts(route, **params):
        page = gallery.get(route, **params)
        return len(page["items"]), page["total"]

    def listed(what, **params):
        return len(ok(compatible.get(f"/api/v1/recognition/{what}", params=params))[what])

    def exported():
        response = gallery.client.get(f"/v1/subjects/{person['id']}/export")
        with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
            return sum(path.startswith("images/") for path in archive.namelist())

    def face():
        return long_side(gallery.request("GET", "unknown", visitor, "thumbnail"))

    def csv_rows():
        return gallery.request("GET", "visits.csv").content.count(b"\n") - 1

    people, everyone = partial(counts, "subjects", limit=PAGE), (PAGE, SUBJECTS)
    log, visitors = partial(counts, "visits", limit=25), MAX_KEPT // FACES_EACH
    return {
        "The gallery": (lambda: gallery.get()["subject_count"], SUBJECTS),
        "People, oldest first": (people, everyone),
        "People, the last page": (partial(people, offset=SUBJECTS - PAGE), everyone),
        "People, by name": (partial(people, order="display_name"), everyone),
        "People, searched": (partial(people, search="synth 1234"), (1, 1)),
        "People, all at once": (partial(people, limit=SUBJECTS), (SUBJECTS, SUBJECTS)),
        "One person": (lambda: gallery.get("subjects", WHO)["id"], person["id"]),
        "Known strangers": (partial(counts, "strangers"), (0, 0)),
        "Visits": (log, (25, VISITS)),
        "Visits of one person": (partial(log, subject_id=person["id"]), (25, VISITS)),
        "Visits, all as CSV": (csv_rows, VISITS),
        "Unknown visitors": (partial(counts, "unknown", limit=12), (12, visitors)),
        "An unknown visitor's face": (face, 160),
        "Export one person, who made every visit": (exported, PHOTOS_EACH),
        "Audit": (lambda: gallery.get("audit")["images"], []),
        "CompreFace: subjects": (partial(listed, "subjects"), SUBJECTS),
        "CompreFace: a page of faces": (partial(listed, "faces", size=PAGE), PAGE),
        "CompreFace: one subject's faces": (partial(listed, "faces", subject=WHO), PHOTOS_EACH),
    }


def lists(server, gallery):
    _fill_log(server, gallery)
    add_synthetic_subjects(server.data_dir, gallery.name, SUBJECTS - len(gallery.names()))
    gallery.settled()
    with server.client_with(server.new_key("write", gallery.name)) as compatible:
        print_table(
            [f"{SUBJECTS:,} people, {VISITS:,} visits, {MAX_KEPT:,} unknown faces", "Time", "CPU"],
            (
                [name, *timed(server, *each).cells()]
                for name, each in _listings(gallery, compatible).items()
            ),
        )


if __name__ == "__main__":
    # `lists` comes last, since it makes the gallery large.
    parts = {part.__name__: part for part in (formats, routes, thumbnails, console, lists)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="by default, all of them")
    chosen = parser.parse_args().parts or parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"There is no part called {unknown.pop()}.")
    with harness.fresh_server() as running:
        small = harness.small_gallery(running)
        for name, part in parts.items():
            if name in chosen:
                part(running, small)
