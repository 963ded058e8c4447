"""The pages of a large club: 10,000 members, and 100,000 visits and accesses in 90 days.

python -m benchmarks.front_desk
"""

import random
import statistics
import time
import uuid

import psutil

from benchmarks.harness import fresh_server, seconds
from facespace.service import access_log, galleries
from facespace.service.galleries.changes import changing
from facespace.service.monitoring.access_entry import Entry
from facespace.service.subjects.enrollment import subject_for
from facespace.store import hours, tables
from tests.support.api import Gallery
from tests.support.keeping import beside
from tests.support.server import path_of

MEMBERS, VISITS, DAYS = 10_000, 100_000, 90
EVIDENCE = {"score": 0.7, "stranger_chance": 1e-6, "reason": None, "live": None}
EVIDENCE |= {"first_frame": 0, "last_frame": 9, "best_frame": 4}
EVIDENCE |= {"box": {"x": 1, "y": 1, "width": 90, "height": 120}}
G = path_of("club")
PAGES = {
    "Attendance": f"{G}/attendance?tz=Europe/Berlin",
    "Attendance at one door": f"{G}/attendance?source=side",
    "Attendance as CSV": f"{G}/attendance.csv",
    "The latest visits": f"{G}/visits?order=time",
    "The nameless visits": f"{G}/visits?order=time&named=false",
    "The visits' sources": f"{G}/visits/sources",
    "The access log": "/v1/access-log",
}


def fill(server):
    draw, now = random.Random(0), time.time()
    Gallery.create(server.client, "club", keep_visits_days=DAYS + 1)
    starts = sorted(now - draw.uniform(60, (DAYS - 1) * hours.DAY) for _ in range(VISITS))
    with beside(server) as service:
        gallery_id = galleries.find(service, "club").id
        with changing(service, gallery_id) as change:
            ids = [subject_for(change, f"member {number}").id for number in range(MEMBERS)]
            rows = [
                {"gallery_id": gallery_id, "subject_id": draw.choice(ids), "evidence": EVIDENCE}
                | {"source": draw.choice(["front", "side"]), **hours.times(start, start + 5)}
                for start in starts
            ]
            change.connection.execute(tables.visits.insert(), rows)
        entries = [
            Entry("get_subject", 2, "desk", gallery_id, uuid.uuid4().hex, {draw.choice(ids)}, start)
            for start in starts
        ]
        access_log.write(service, entries)
        service.scrub()


def main():
    with fresh_server() as server:
        fill(server)
        process = psutil.Process(server.process.pid)
        for title, path in PAGES.items():
            server.client.get(path).raise_for_status()
            before = sum(process.cpu_times()[:2])
            wall = statistics.median(seconds(server.client.get, path) for _ in range(5))
            cpu = (sum(process.cpu_times()[:2]) - before) / 5
            print(f"{title}: {wall:.2f} s, with {cpu:.2f} s of the server's CPU")


if __name__ == "__main__":
    main()
