"""The pages of a club whose log holds 90 days of visits, and as many accesses.

python -m benchmarks.front_desk [small] [large] [tenfold]

Times are the server's CPU time. The console's rows need Chromium, and `tenfold` 5 GB of disk.
"""

import random
import time
import uuid
from itertools import chain

import numpy as np
import psutil
from PIL import Image
from sqlalchemy import select

from benchmarks import harness
from benchmarks.scale import add_synthetic_subjects
from facespace.core.arrays import unit_rows
from facespace.service import access_log, galleries
from facespace.service.features.stored import encode
from facespace.service.monitoring.access_entry import Entry
from facespace.service.visits.keeping import MAX_KEPT
from facespace.store import hours, pictures, subjects, tables
from tests.console.browser import Tab, chromium
from tests.support.api import Gallery, ok
from tests.support.films import standing
from tests.support.keeping import beside
from tests.support.photos import encoded, faces
from tests.support.server import path_of
from tests.support.streams import answer_to, opened_stream

DAYS, NAMELESS_SHARE, VISITS_OF_A_STRANGER, BATCH = 90, 0.05, 4, 10_000
BOX = {"x": 1, "y": 1, "width": 90, "height": 110}
EVIDENCE = {"score": 0.7, "stranger_chance": 1e-6, "reason": None, "live": None}
EVIDENCE |= {"first_frame": 0, "last_frame": 9, "best_frame": 4, "box": BOX}
G = path_of("club")
PAGES = {
    "Attendance": f"{G}/attendance?tz=Europe/Berlin&limit=50",
    "Attendance, by visits": f"{G}/attendance?order=visits&limit=50",
    "Attendance at one door": f"{G}/attendance?source=side&limit=50",
    "Attendance, by last visit": f"{G}/attendance?order=last_seen_at&limit=50",
    "Attendance by day": f"{G}/attendance/summary?tz=Europe/Berlin",
    "Attendance as CSV": f"{G}/attendance.csv",
    "The visits as logged": f"{G}/visits?limit=48",
    "The latest visits": f"{G}/visits?order=time&limit=48",
    "The nameless visits, with suggestions": f"{G}/visits?order=time&named=false&limit=48",
    "The named visits": f"{G}/visits?order=time&named=true&limit=48",
    "The visits at one door": f"{G}/visits?order=time&source=side&limit=48",
    "The visits' sources": f"{G}/visits/sources",
    "The visits as CSV": f"{G}/visits.csv",
    "The unknown visitors": f"{G}/unknown?limit=12",
    "The access log": "/v1/access-log?limit=50",
    "The access log of one key": "/v1/access-log?limit=50&key_id=2",
    "The access log as CSV": "/v1/access-log.csv",
}


def fill(server, members, visits):
    draw, now = random.Random(0), time.time()
    club = Gallery.create(server.client, "club", keep_visits_days=DAYS, keep_unknown_days=DAYS)
    club.add("Ada", *faces(0))
    add_synthetic_subjects(server.data_dir, club.name, members - 1)
    starts = sorted(now - draw.uniform(600, (DAYS - 1) * hours.DAY) for _ in range(visits))
    with beside(server) as service:
        gallery = galleries.find(service, club.name)
        with service.read() as connection:
            ids = subjects.ids(connection, gallery.id)

        def visit(start):
            who = None if draw.random() < NAMELESS_SHARE else draw.choice(ids)
            whose = {"gallery_id": gallery.id, "subject_id": who, "evidence": EVIDENCE}
            place = {"source": draw.choice(["front", "side"])}
            return whose | place | hours.times(start, start + 5)

        def access(at):
            request = uuid.uuid4().hex
            return Entry("get_subject", 2, "desk", gallery.id, request, {draw.choice(ids)}, at)

        for first in range(0, visits, BATCH):
            some = starts[first : first + BATCH]
            with service.write() as connection:
                connection.execute(tables.visits.insert(), list(map(visit, some)))
            access_log.write(service, list(map(access, some)))
        with service.write() as connection:
            add_pictures(connection, gallery)
            blank = tables.images.update().where(tables.images.c.filename == "")
            connection.execute(
                blank.values(content=encoded(Image.new("L", (92, 112)), "JPEG"), box=BOX)
            )
        service.scrub()


def add_pictures(connection, gallery):
    """The newest nameless visits get a clear face each, as many as a gallery keeps."""
    visits, draw = tables.visits.c, np.random.default_rng(1)
    query = select(visits.id, visits.started_at, visits.ended_at).where(visits.subject_id.is_(None))
    nameless = connection.execute(query.order_by(visits.id.desc()).limit(MAX_KEPT)).all()
    strangers = draw.normal(size=(1 + len(nameless) // VISITS_OF_A_STRANGER, 128))
    picture = {"gallery_id": gallery.id, "space": gallery.space, "shows": "unknown", "box": BOX}
    picture |= {"grade": pictures.Grade.CLEAR.value, "embedding_length": 12, "content": faces(5)[0]}
    for visit_id, *span in nameless:
        vector = encode(unit_rows(draw.choice(strangers) + draw.normal(0, 0.6, 128)), "embedding")
        own = {"visit_id": visit_id, "vector": vector}
        pictures.add(connection, picture | own | hours.times(*span))


def cpu_seconds(server):
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def cpu_milliseconds(server, work, *arguments):
    """The mean of as many runs as fit in a second. A first, unmeasured run fills the caches."""
    work(*arguments)
    runs, before, deadline = 0, cpu_seconds(server), time.monotonic() + 1
    while not runs or time.monotonic() < deadline:
        work(*arguments)
        runs += 1
    return f"{1000 * (cpu_seconds(server) - before) / runs:,.0f} ms"


def timings(server):
    club = Gallery(server.client, "club")

    def read(path):
        server.client.get(path).raise_for_status()

    for title, path in PAGES.items():
        yield title, cpu_milliseconds(server, read, path)
    newest = club.get("visits", named=False, limit=1)["items"][0]["id"]

    def name_and_unname():
        for name in ("Ada", None):
            ok(club.request("PATCH", "visits", newest, json={"subject": name}))

    yield "Naming a visit, and taking the name off", cpu_milliseconds(server, name_and_unname)
    frame = encoded(standing(0, 1)[0], "JPEG")
    with opened_stream(server.url, club.name, source="desk", rotate=0) as stream:
        yield "A kiosk's frame", cpu_milliseconds(server, answer_to, stream, frame)


def console_timings(server):
    with chromium() as browser:
        tab, asked = Tab(browser, server.url), []
        tab.open("club", "cameras")
        tab.page.on("request", lambda request: "/v1/" in request.url and asked.append(request))

        def cost(action, *arguments):
            asked.clear()
            before = spent = cpu_seconds(server)
            action(*arguments)
            while True:  # until the server has come to rest
                tab.page.wait_for_timeout(1000)
                earlier, spent = spent, cpu_seconds(server)
                if spent - earlier < 0.03:
                    return f"{1000 * (spent - before):,.0f} ms, {len(asked)} requests"

        yield "Console: Visits", cost(tab.go, "Visits")
        yield "Console: Attendance", cost(tab.go, "Attendance")
        tab.page.get_by_label("Search by name").focus()
        yield (
            "Console: typing five letters there",
            cost(lambda: tab.page.keyboard.type("tic 7", delay=150)),
        )
        yield "Console: Access log", cost(tab.go, "Access log")


def measure(members, visits):
    with harness.fresh_server() as server:
        fill(server, members, visits)
        rows = chain(timings(server), console_timings(server))
        harness.print_table([f"{members:,} members, {visits:,} visits", "CPU"], rows)


def small():
    measure(100, 1000)


def large():
    measure(10_000, 100_000)


def tenfold():
    measure(10_000, 1_000_000)


if __name__ == "__main__":
    harness.run_parts(small, large, tenfold)
