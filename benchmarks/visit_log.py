"""What the log and kept faces cost, and how well an erasure finds a person's kept faces.

python -m benchmarks.visit_log
"""

import socket
import sqlite3
import statistics
import time
from collections import Counter
from contextlib import ExitStack, closing

import numpy as np
import psutil

from benchmarks.harness import Identifier, fresh_server, georgia_tech, print_table, seconds
from facespace.api.connections import connection_limit
from facespace.service import galleries
from facespace.service.features.opening import open_gallery
from facespace.service.unknown.faces import Keepable, keep
from facespace.store import unknown_faces, visits
from facespace.store.tables import SQLITE_PAGE_BYTES
from facespace.vision import Box
from tests.support.api import Gallery, ok
from tests.support.assets import DATA_SETS, people
from tests.support.films import post_frames
from tests.support.keeping import beside
from tests.support.server import path_of

ROUNDS = 100
LOGGED = 20_000
ERASED = 30


def stored_bytes(server):
    with closing(sqlite3.connect(server.data_dir / "facespace.db")) as connection:
        pages, free = (
            connection.execute(f"PRAGMA {count}").fetchone()[0]
            for count in ("page_count", "freelist_count")
        )
    return (pages - free) * SQLITE_PAGE_BYTES


def milliseconds(times):
    return f"{1000 * statistics.median(times):.1f} ms"


def logging_cost(server):
    """The two galleries take turns, so that a busy machine slows both."""
    members, doors = georgia_tech(), {}
    for days in (0, 30):
        doors[days] = Gallery.create(server.client, keep_visits_days=days)
        for name, photos in members.items():
            doors[days].add(name, *photos[:3])
    probes = [photo for photos in members.values() for photo in photos[3:]]
    identifiers = {days: Identifier(server, door.name) for days, door in doors.items()}
    visiting, identifying = {0: [], 30: []}, {0: [], 30: []}
    for number in range(ROUNDS):
        for days, door in doors.items():
            probe, began = probes[number % len(probes)], time.perf_counter()
            ok(post_frames(door, [probe], source=f"door {number}"))
            visiting[days].append(time.perf_counter() - began)
            identifying[days].append(seconds(identifiers[days], probe))
    print_table(
        ["`keep_visits_days`", "A visit of one frame", "The identify after it"],
        [[days, milliseconds(visiting[days]), milliseconds(identifying[days])] for days in doors],
    )
    return doors[30]


def long_log(server, door):
    before, now = stored_bytes(server), time.time()
    with beside(server) as service, service.write() as connection:
        gallery_id = galleries.find(service, door.name).id
        row = visits.get(connection, visits.newest_id(connection, gallery_id))
        same = {"gallery_id": gallery_id, "subject_id": row.subject_id, "evidence": row.evidence}
        for moment in np.linspace(now - 29 * 86_400, now, LOGGED).tolist():
            visits.add(connection, moment, moment, source="front door", **same)
    each = (stored_bytes(server) - before) / LOGGED
    page = milliseconds([seconds(door.get, "visits") for _ in range(9)])
    csv = seconds(lambda: door.request("GET", "visits.csv").raise_for_status())
    print_table(
        ["Logged visits", "Each on disk", "The newest 100", "All as CSV"],
        [[f"{LOGGED:,}", f"{each / 1000:.1f} kB", page, f"{csv:.1f} s"]],
    )


def erasing_kept_faces(server):
    """LFW's people are enrolled from one photo and erased. Two more of each had been kept."""
    door = Gallery.create(server.client, keep_unknown_days=1)
    everyone = people(DATA_SETS / "lfw", at_least=3)
    chosen = dict(list(everyone.items())[: 5 * ERASED])
    with beside(server) as service:
        gallery, now = open_gallery(service, galleries.find(service, door.name)), time.time()
        centre = Box(75, 75, 100, 100)
        faces = [
            (name, face)
            for name, files in chosen.items()
            for file in files[1:3]
            if (face := Keepable.of(gallery, file.read_bytes(), centre))
        ]
        with service.write() as connection:
            for name, face in faces:
                keep(connection, gallery.row.id, face, now, now, source=name)

        def kept():
            with service.read() as connection:
                return Counter(
                    f.source for f in unknown_faces.of_gallery(connection, gallery.row.id)
                )

        own = own_gone = others = others_gone = 0
        for name, files in list(chosen.items())[:ERASED]:
            if door.enroll(name, files[0].read_bytes(), face="0").is_success:
                before = kept()
                door.delete("subjects", name)
                gone = before - kept()
                own, own_gone = own + before[name], own_gone + gone[name]
                others += before.total() - before[name]
                others_gone += gone.total() - gone[name]
    print_table(
        ["At an erasure", "Kept faces", "Erased"],
        [
            ["The person's own", own, f"{own_gone / own:.1%}"],
            ["Other people's", others, f"{others_gone / others:.2%}"],
        ],
    )


def long_polls(server, count=2100):
    """Those beyond a key's limit on open requests are refused."""
    door, process = (
        Gallery.create(server.client, keep_visits_days=1),
        psutil.Process(server.process.pid),
    )
    head = f"GET {path_of(door.name, 'visits')}?wait=60 HTTP/1.1\r\nHost: facespace\r\n"
    request = f"{head}X-API-Key: {server.new_key('write')}\r\n\r\n".encode()

    def cpu_seconds(work):
        before = sum(process.cpu_times()[:2])
        work()
        return sum(process.cpu_times()[:2]) - before

    connection_limit()  # lets this process open as many files
    with ExitStack() as stack:
        address = server.client.base_url.host, server.client.base_url.port
        for each in [stack.enter_context(socket.create_connection(address)) for _ in range(count)]:
            each.sendall(request)
        held_up = cpu_seconds(lambda: door.get("subjects"))
        time.sleep(15)
        idle = cpu_seconds(lambda: time.sleep(5)) / 5
    print_table(
        ["Long polls at once", "Another key waits, CPU s", "Idle, share of a core"],
        [[count, f"{held_up:.1f}", f"{idle:.1%}"]],
    )


if __name__ == "__main__":
    with fresh_server() as running:
        long_log(running, logging_cost(running))
        erasing_kept_faces(running)
        long_polls(running)
