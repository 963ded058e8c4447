"""Facespace over HTTP against OpenCV in process, in turn on the same files.

`--all` goes on with search against faiss, the large gallery, and training.
"""

import argparse
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks import harness
from benchmarks.harness import Identifier, enlarged, seconds
from benchmarks.peer import OpenCvPipeline
from tests.support.assets import networks_dir

ROUNDS = 7
THROUGHPUT_SECONDS = 3
CLIENTS, PEER_WORKERS = 4, 2


def latency(identify, peer, probes):
    """Median milliseconds for us and for the peer. Every answer is checked first."""
    for name, photo in probes:
        assert identify(photo)[0]["subject"] == name
        assert peer.read(photo)
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours += [seconds(identify, photo) for _, photo in probes]
        theirs += [seconds(peer.read, photo) for _, photo in probes]
    return 1000 * median(ours), 1000 * median(theirs)


def overhead(server, identify, photos):
    """Mean milliseconds of a request, as its client sees it, outside decoding and the networks."""
    before = harness.stage_seconds(server)
    spent = sum(seconds(identify, photo) for photo in photos * ROUNDS)
    after = harness.stage_seconds(server)
    inside = sum(after[stage] - before[stage] for stage in ("decode", "detect", "embed"))
    return 1000 * (spent - inside) / (ROUNDS * len(photos))


def rate(work, photos):
    started, done = time.perf_counter(), 0
    while (spent := time.perf_counter() - started) < THROUGHPUT_SECONDS:
        work(photos[done % len(photos)])
        done += 1
    return done / spent


def peer_worker(photos, start, rates):
    peer = OpenCvPipeline(networks_dir())
    peer.read(photos[0])
    start.wait()
    rates.put(rate(peer.read, photos))


def throughput(clients, photos):
    """Median photos a second, for us and for the peer."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = [], []
    for _ in range(3):
        with ThreadPoolExecutor(len(clients)) as pool:
            ours.append(sum(pool.map(lambda client: rate(client, photos), clients)))
        shared = (photos, context.Barrier(PEER_WORKERS), rates := context.Queue())
        workers = [context.Process(target=peer_worker, args=shared) for _ in range(PEER_WORKERS)]
        for worker in workers:
            worker.start()
        theirs.append(sum(rates.get(timeout=120) for _ in workers))
        for worker in workers:
            worker.join()
    return median(ours), median(theirs)


def start_seconds(server):
    def restart():
        server.stop()
        spent = seconds(server.start)
        assert server.client.get("/readyz").json()["networks"]
        return spent

    return median(restart() for _ in range(5))


def against_opencv():
    probes = [(name, each) for name, own in harness.georgia_tech().items() for each in own[3:]]
    photos, large = [photo for _, photo in probes], [(n, enlarged(p)) for n, p in probes[::5]]
    peer, rows = OpenCvPipeline(networks_dir()), []
    with harness.fresh_server() as server:
        gallery, key = harness.small_gallery(server), server.new_key("write")
        identify, *clients = (Identifier(server, gallery.name, key) for _ in range(1 + CLIENTS))
        megabytes = median(len(photo) for _, photo in large) / 1e6
        for work, files in [
            ("640×480 JPEG", probes),
            (f"12-megapixel JPEG of {megabytes:.1f} MB", large),
        ]:
            ours, theirs = latency(identify, peer, files)
            rows.append(
                [
                    f"Identify a {work}",
                    f"{ours:.1f} ms",
                    f"{theirs:.1f} ms",
                    f"{theirs / ours:.1f} ×",
                ]
            )
        outside = overhead(server, identify, photos)
        ours, theirs = throughput(clients, photos)
        rows += [
            [
                f"Throughput, {CLIENTS} clients",
                f"{ours:.0f} /s",
                f"{theirs:.0f} /s",
                f"{ours / theirs:.1f} ×",
            ],
            ["Time outside decoding and the networks", f"{outside:.1f} ms", "", ""],
            ["Memory after these runs", f"{harness.resident_megabytes(server):.0f} MB", "", ""],
            ["Start to ready", f"{start_seconds(server):.2f} s", "", ""],
        ]
    harness.print_table(["Work", "Facespace", "OpenCV", "Speed ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true")
    everything = parser.parse_args().all
    against_opencv()
    for other in ["search", "scale", "training"] if everything else []:
        subprocess.run([sys.executable, "-m", f"benchmarks.{other}"], check=True)
