"""5,000 mixed requests from 16 clients on loopback, with training and deletion going on.

Ends with status 1 if a request fails, anything acknowledged is lost, or a deleted name comes back.

With --neighbour, one gallery is timed beside a second that does its worst, within 512 MB. That ends
with status 1 if the first fails or slows down five times, or if the memory is passed.
"""

import argparse
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median

from benchmarks import harness
from benchmarks.harness import enlarged
from benchmarks.neighbour import MEMORY_MB, beside_a_neighbour
from tests.support.api import Gallery
from tests.support.assets import DATA_SETS, people
from tests.support.photos import blank
from tests.support.postgres import Postgres
from tests.support.server import ADMIN_KEY

CLIENTS, MAX_SECONDS = 16, 1800
SUBJECTS_EACH = 6
MIX = {"identify": 60, "verify": 5, "enroll": 15, "delete": 7, "train": 2, "read": 8, "junk": 3}


class Client:
    """Owns its subjects, and so knows what the gallery must hold of them."""

    def __init__(self, number, gallery, portraits, probes, deleted):
        self.number, self.gallery, self.portraits, self.probes = number, gallery, portraits, probes
        self.draw, self.deleted = random.Random(number), deleted
        self.subjects, self.faults, self.statuses = {}, [], Counter()

    def step(self, serial):
        action = self.draw.choices(list(MIX), list(MIX.values()))[0]
        if action in ("verify", "delete", "read") and not self.subjects:
            action = "enroll"
        response, expected = getattr(self, action)(serial)
        self.statuses[response.status_code] += 1
        if response.status_code not in expected:
            self.faults.append(f"{action}: {response.status_code} {response.text[:200]}")

    def own_name(self):
        return self.draw.choice(list(self.subjects))

    def identify(self, _):
        gone = set(self.deleted)
        response = self.gallery.send("identify", self.draw.choice(self.probes), {"top_k": 10})
        seen = {
            each["subject"]
            for face in response.json().get("faces", [])
            for each in face["candidates"]
        }
        self.faults += [f"{name} matched after its deletion" for name in seen & gone]
        return response, [200]

    def verify(self, _):
        return self.gallery.send(
            "verify", self.draw.choice(self.probes), subject=self.own_name()
        ), [200]

    def enroll(self, serial):
        room = len(self.subjects) < SUBJECTS_EACH
        name = f"subject {self.number}-{serial}" if room else self.own_name()
        photo = self.draw.choice(self.portraits)
        response = self.gallery.enroll(name, photo)
        if response.status_code == 409:  # the clients share a few faces
            response = self.gallery.enroll(name, photo, force="true")
        if response.is_success:
            self.subjects.setdefault(name, {})[response.json()["images"][0]["id"]] = photo
        return response, [201]

    def delete(self, _):
        name = self.own_name()
        response = self.gallery.request("DELETE", "subjects", name)
        if response.is_success:
            del self.subjects[name]
            self.deleted.append(name)
        return response, [204]

    def train(self, _):
        method = self.draw.choice(["ifface-regularized", "random-subspace", "eigenfaces"])
        return self.gallery.request("POST", "train", json={"method": method}), [200, 202]

    def read(self, _):
        image = self.draw.choice(list(self.subjects[self.own_name()]))
        return self.gallery.request("GET", "images", image, "thumbnail"), [200]

    def junk(self, _):
        junk = self.draw.choice([b"", blank(), self.probes[0][:2000]])
        return self.gallery.enroll("never", junk), [415, 422]

    def losses(self):
        for name, images in self.subjects.items():
            if {each["id"] for each in self.gallery.get("subjects", name)["images"]} != set(images):
                yield f"{name} has other images than were acknowledged"
            for image, photo in images.items():
                if self.gallery.request("GET", "images", image).content != photo:
                    yield f"an image of {name} has other bytes"


def photos():
    """From 92×112 to 12 megapixels, and a group of 29."""
    medium = [photo for own in harness.georgia_tech().values() for photo in own]
    small = [files[0].read_bytes() for files in people(DATA_SETS / "orl").values()]
    sizes = [(1000 + 300 * step, 750 + 225 * step) for step in range(11)]
    portraits = (
        medium
        + small
        + [enlarged(photo, size) for photo, size in zip(medium[::4], sizes, strict=False)]
    )
    return portraits, [*portraits, (DATA_SETS / "formats/groups/solvay_1927.jpg").read_bytes()]


def soak(server, requests):
    gallery, deleted, (portraits, probes) = harness.small_gallery(server), [], photos()
    residents = set(gallery.names())
    clients = [
        Client(number, gallery.through(server.client_with(ADMIN_KEY)), portraits, probes, deleted)
        for number in range(CLIENTS)
    ]
    serials, taking, memory = iter(range(requests)), threading.Lock(), []
    started = time.monotonic()

    def work(client):
        while time.monotonic() < started + MAX_SECONDS:
            with taking:
                if (serial := next(serials, None)) is None:
                    return
                if serial % 25 == 0:
                    memory.append(harness.resident_megabytes(server))
            client.step(serial)

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(work, clients))
    spent = time.monotonic() - started

    faults = [fault for client in clients for fault in [*client.faults, *client.losses()]]
    if set(gallery.names()) != residents.union(*(client.subjects for client in clients)):
        faults.append("the gallery has other subjects than were acknowledged")
    if Gallery(server.client, gallery.name).settled()["needs_refit"]:
        faults.append("the model was not refitted")
    statuses = sum((client.statuses for client in clients), Counter())
    if statuses.total() < requests or '"level": "error"' in server.log:
        faults.append("the run was cut short, or the server logged an error")
    fifth = len(memory) // 5
    fifths = [
        f"{median(memory[start : start + fifth]):.0f}" for start in range(0, 5 * fifth, fifth)
    ]
    row = [
        f"{statuses.total():,} in {spent:.0f} s",
        ", ".join(f"{status}: {count:,}" for status, count in sorted(statuses.items())),
        f"{len(deleted)} / {gallery.get('models')['total']}",
        len(faults),
        f"{', '.join(fifths)} MB",
    ]
    headings = [
        "Requests",
        "Statuses",
        "Deletions / models",
        "Faults",
        "Median memory in each fifth",
    ]
    harness.print_table(headings, [row])
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="on a private PostgreSQL server")
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--neighbour", action="store_true", help="beside a second gallery")
    parser.add_argument("--seconds", type=int, default=60, help="of the second gallery's work")
    asked = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(Postgres()).new_database() if asked.postgres else None
        memory_mb = MEMORY_MB if asked.neighbour else None
        server = stack.enter_context(harness.fresh_server(database_url=url, memory_mb=memory_mb))
        if asked.neighbour:
            found = beside_a_neighbour(server, asked.seconds)
        else:
            found = soak(server, asked.requests)
    sys.exit("\n".join(found[:20]) or 0)
