"""The soak's second gallery: its key does its worst, while the first gallery is timed."""

import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle

import httpx
import numpy as np
import psutil

from benchmarks import harness
from benchmarks.large_files import SERVED, large_file
from benchmarks.memory import MB, padded, resident
from tests.support.api import Gallery, ok
from tests.support.photos import pattern
from tests.support.server import path_of

MEMORY_MB = 512
MAX_SLOWDOWN = 5
SUBJECTS, SLOW_UPLOADS = 200, 32


class Neighbour:
    def __init__(self, server):
        self.server, self.stop, self.statuses = server, threading.Event(), Counter()
        self.owner = Gallery.of_patterns(server.client, SUBJECTS, "neighbour")
        self.key = server.new_key("admin", "neighbour")
        self.files = cycle([*(large_file(name).read_bytes() for name in SERVED), padded(0, 24)])
        self.activities = [self.upload_slowly, self.audit, self.train, self.bulk_delete, self.send]

    def repeat(self, activity):
        with self.server.client_with(self.key) as client:
            while not self.stop.is_set():
                try:
                    status = activity(self.owner.through(client))
                except httpx.TransportError:  # refused while its body was still being sent
                    status = 0
                self.statuses[activity.__name__, status] += 1
                self.stop.wait(0.2)

    def upload_slowly(self, gallery):
        address = gallery.client.base_url
        head = (
            f"POST {path_of(gallery.name, 'identify')} HTTP/1.1\r\nHost: {address.host}\r\n"
            f"X-API-Key: {self.key}\r\nContent-Length: {30 * MB}\r\n"
            "Content-Type: multipart/form-data; boundary=slow\r\n\r\n"
            '--slow\r\nContent-Disposition: form-data; name="image"\r\n\r\n'
        ).encode()
        with ExitStack() as stack:
            uploads = [
                stack.enter_context(socket.create_connection((address.host, address.port), 5))
                for _ in range(SLOW_UPLOADS)
            ]
            for piece in [head, *[bytes(8192)] * 20]:
                for upload in uploads:
                    with suppress(OSError):
                        upload.sendall(piece)
                self.stop.wait(0.5)
        return 0

    def audit(self, gallery):
        return gallery.request("GET", "audit").status_code

    def train(self, gallery):
        status = gallery.request("POST", "train", json={"method": "random-subspace"}).status_code
        self.stop.wait(3)
        return status

    def bulk_delete(self, gallery):
        enrolled = gallery.enroll("passing", *(pattern(SUBJECTS, photo) for photo in range(100)))
        if not enrolled.is_success:
            return enrolled.status_code
        ids = [image["id"] for image in enrolled.json()["images"]]
        route, key = "/api/v1/recognition/faces/delete", {"x-api-key": self.key}
        status = gallery.client.post(route, json=ids, headers=key).status_code
        self.stop.wait(3)
        return status

    def send(self, gallery):
        return gallery.send("identify", next(self.files)).status_code


def timed(gallery, seconds):
    """The milliseconds of each of one client's identifications, and those that failed."""
    photos = cycle([photo for own in harness.georgia_tech().values() for photo in own])
    times, failures, end = [], [], time.monotonic() + seconds
    while (started := time.monotonic()) < end:
        response = gallery.send("identify", next(photos))
        times.append(1000 * (time.monotonic() - started))
        if not response.is_success:
            failures.append(f"the first gallery got {response.status_code} {response.text[:200]}")
        time.sleep(0.02)
    return times, failures


def peak_with_children(server, stop):
    """Sampled. A child's libraries are the server's own pages, so they are counted once."""
    process, peak = psutil.Process(server.process.pid), 0
    while not stop.wait(0.05):
        with suppress(psutil.NoSuchProcess):
            children = [child.memory_info() for child in process.children()]
            total = process.memory_info().rss + sum(each.rss - each.shared for each in children)
            peak = max(peak, total)
    return max(peak, resident("VmHWM", server.process.pid))


def beside_a_neighbour(server, seconds):
    first, neighbour = harness.small_gallery(server), Neighbour(server)
    first = first.through(server.client_with(server.new_key("identify", first.name)))
    quiet, faults = timed(first, seconds / 3)
    with ThreadPoolExecutor(len(neighbour.activities) + 1) as pool:
        peak = pool.submit(peak_with_children, server, neighbour.stop)
        running = [pool.submit(neighbour.repeat, each) for each in neighbour.activities]
        try:
            busy, failures = timed(first, seconds)
        finally:
            neighbour.stop.set()
    for each in running:
        each.result()
    ok(server.client.get("/readyz"))

    rows = [
        [name, len(times), *(f"{each:.0f} ms" for each in np.percentile(times, [50, 99]))]
        for name, times in [("Quiet", quiet), ("Beside the second", busy)]
    ]
    harness.print_table(["First gallery", "Requests", "Median", "99th percentile"], rows)
    counts = sorted(neighbour.statuses.items())
    rows = [[name, status or "none", count] for (name, status), count in counts]
    harness.print_table(["Second gallery", "Status", "Times"], rows)
    slowdown = np.percentile(busy, 99) / np.percentile(quiet, 99)
    print(f"Slowdown {slowdown:.1f}×; peak memory {peak.result() // MB} of {MEMORY_MB} MB")

    faults += failures
    faults += [f"{name} got {status}" for (name, status), _ in counts if status == 500]
    for name in ("audit", "train", "bulk_delete", "send"):
        if not (neighbour.statuses[name, 200] or neighbour.statuses[name, 202]):
            faults.append(f"the second gallery's {name} never went through")
    if slowdown > MAX_SLOWDOWN:
        faults.append(f"the first gallery's 99th percentile rose more than {MAX_SLOWDOWN} times")
    if peak.result() > MEMORY_MB * MB:
        faults.append("the server passed its memory budget")
    return faults
