"""The memory that large files take. It reads /proc, and so runs only on Linux.

`estimates` compares each decode's estimate with its peak, and `server` sends the largest files to
real servers. Either ends with status 1 if a peak passes its bound.
"""

import argparse
import io
import multiprocessing
import re
import sys
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from benchmarks import harness
from benchmarks.large_files import KINDS, SERVED, large_file
from facespace.vision import MemoryBudget, keep_heap_small
from facespace.vision.images.decode import DecodedPhoto
from tests.support.api import Gallery
from tests.support.server import ADMIN_KEY, eventually
from tests.vision.pictures import saved, scene

MB = 2**20


def resident(field, pid="self"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def forget_peak(pid="self"):
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def decode(path):
    keep_heap_small()
    data, memory = path.read_bytes(), MemoryBudget()
    forget_peak()
    before = resident("VmRSS")
    with DecodedPhoto(data, 10**6, memory) as photo:
        return photo.reserved_bytes, resident("VmHWM") - before


def estimates(size):
    rows, passed = [], []
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for name, (usual, _) in KINDS.items():
            estimate, peak = pool.submit(decode, large_file(name, usual or size)).result()
            rows.append([name, estimate // MB, peak // MB, f"{peak / estimate:.0%}"])
            passed += [name] * (peak > estimate)
    harness.print_table(["File", "Estimate, MB", "Peak, MB", "Share used"], rows)
    return passed


def loads(server):
    """Each is a name and a function that sends something and gives the outcome."""
    gallery = Gallery.create(server.client, "large")
    files = {name: large_file(name).read_bytes() for name in SERVED}

    def enroll(*photos):
        own = gallery.through(server.client_with(ADMIN_KEY))
        return own.enroll("Ada", *photos, force="true").status_code

    def together(*requests):
        with ThreadPoolExecutor(len(requests)) as pool:
            return ", ".join(map(str, pool.map(lambda photos: enroll(*photos), requests)))

    def zipped():
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
            for name, data in files.items():
                writer.writestr(f"Grace/{name}", data)
            for number in range(8):
                writer.writestr(f"Grace/padded-{number}.jpg", padded(number, 49))
        job = gallery.upload(archive.getvalue()).json()["id"]

        def ended():
            found = server.client.get(f"/v1/jobs/{job}").json()
            return found["result"] or found["error"]

        result = eventually(ended, 90)
        return f"{result.get('enrolled')} enrolled, {result.get('refused')} refused"

    def downloads():
        images = gallery.get("subjects", "Grace")["images"] * 2

        def download(image):
            own = gallery.through(server.client_with(ADMIN_KEY))
            return own.request("GET", "images", image["id"]).status_code

        with ThreadPoolExecutor(len(images)) as pool:
            return ", ".join(map(str, sorted(set(pool.map(download, images)))))

    for name, data in files.items():
        yield name, lambda data=data: enroll(data)
    yield "All of these at once", lambda: together(*([data] for data in files.values()))
    yield "Two enrollments of 172 MB", lambda: together(*[[padded(n, 43) for n in range(4)]] * 2)
    yield "Four enrollments of 24 MB", lambda: together(*([padded(n, 24)] for n in range(4)))
    yield "A zip of them, and 8 files of 49 MB", zipped
    yield "Its images downloaded at once", downloads


def padded(number, megabytes):
    return saved(scene(), "JPEG") + bytes([number]) * (megabytes * MB)


def served(megabytes):
    rows, passed = [], []
    with harness.fresh_server(memory_mb=megabytes) as server:
        for name, send in loads(server):
            forget_peak(server.process.pid)
            started, outcome = time.monotonic(), send()
            peak = resident("VmHWM", server.process.pid)
            rows.append([name, outcome, f"{time.monotonic() - started:.2f}", peak // MB])
            passed += [name] * (peak > megabytes * MB)
    harness.print_table(["Sent", "Answer", "Seconds", "Server's peak, MB"], rows)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["estimates", "server"])
    parser.add_argument("--memory-mb", type=int, default=512, help="the server's budget")
    parser.add_argument("--size", type=int, nargs=2, default=(4000, 3000), help="of rarer kinds")
    asked = parser.parse_args()
    over = served(asked.memory_mb) if asked.part == "server" else estimates(tuple(asked.size))
    sys.exit(f"Past the bound: {', '.join(over)}" if over else 0)
