"""Facespace over HTTP against OpenCV and OpenVINO in process, in turn on the same files."""

import io
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from PIL import Image

from benchmarks import harness
from benchmarks.harness import Identifier, enlarged, seconds
from benchmarks.openvino_peer import OpenVinoPipeline
from benchmarks.peer import OpenCvPipeline
from facespace.vision import core_count
from tests.support.api import Gallery
from tests.support.assets import DATA_SETS, networks_dir
from tests.support.photos import encoded

ROUNDS = 7
THROUGHPUT_SECONDS = 3
CLIENTS, PEER_WORKERS = 4, 2
SOLVAY_FACES = 29


@dataclass
class Case:
    work: str
    probes: list
    """Each is a photo, with the names that its faces must be given."""
    options: dict = field(default_factory=dict)


def cases():
    own = [([name], each) for name, all in harness.georgia_tech().items() for each in all[3:]]
    smooth, grainy = ([(n, enlarged(p, grain=g)) for n, p in own[::4]] for g in (0, 0.06))
    landscape = Image.open(DATA_SETS / "formats/exif/Landscape_1.jpg").resize((1920, 1080))
    solvay = (DATA_SETS / "formats/groups/solvay_1927.jpg").read_bytes()
    return [
        Case("640×480", own),
        Case("640×480, `min_face_size=80`", own, {"min_face_size": 80}),
        Case(f"12 MP, smooth, {megabytes(smooth):.1f} MB", smooth),
        Case(f"12 MP, grainy, {megabytes(grainy):.1f} MB", grainy),
        Case("1080p with nobody in it", [([], encoded(landscape, "JPEG", quality=90))] * 5),
        Case(f"the {SOLVAY_FACES} faces of Solvay 1927", [([None] * SOLVAY_FACES, solvay)] * 2),
    ]


def megabytes(probes):
    return median(len(photo) for _, photo in probes) / 1e6


def race(*runners):
    """Each runner's median milliseconds. A runner is a list of calls, and they take turns."""
    times = [[] for _ in runners]
    for _ in range(ROUNDS):
        for own, calls in zip(times, runners, strict=True):
            own += map(seconds, calls)
    return [1000 * median(own) for own in times]


def row(work, ours, *theirs):
    return [work, f"{ours:.1f} ms", *(f"{each / ours:.2f} ×" for each in theirs)]


def identifying(case, identify, peers):
    def ours(names, photo):
        assert [face["subject"] for face in identify(photo, **case.options)] == names

    def theirs(peer, names, photo):
        # To say that nobody is there, a peer has to search the frame at its full size.
        found = peer.read(photo) if names else peer.detect_at_its_size(peer.decode(photo))
        assert len(found) == len(names)

    runners = [ours, *(partial(theirs, peer) for peer in peers)]
    calls = ([partial(runner, *probe) for probe in case.probes] for runner in runners)
    return row(f"Identify {case.work}", *race(*calls))


def enrolling(server, peers):
    """Facespace also checks for mistakes and stores the photos. The peers only embed them."""
    name, originals = next(iter(harness.georgia_tech().items()))
    images = [Image.open(io.BytesIO(photo)) for photo in originals]
    photos = [encoded(each.rotate(angle), "JPEG") for each in images for angle in (-2, 0, 2)]
    galleries = iter([Gallery.create(server.client) for _ in range(ROUNDS)])

    def ours():
        assert len(next(galleries).add(name, *photos)) == len(photos)

    def theirs(peer):
        assert all(peer.read(photo) for photo in photos)

    times = race([ours], *([partial(theirs, peer)] for peer in peers))
    return row(f"Enroll {len(photos)} photos", *times)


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
        assert work(photos[done % len(photos)])
        done += 1
    return done / spent


def peer_worker(pipeline, photos, start, rates):
    peer = pipeline(networks_dir())
    peer.read(photos[0])
    start.wait()
    rates.put(rate(peer.read, photos))


def peers_rate(pipeline, photos):
    context = multiprocessing.get_context("spawn")
    shared = (pipeline, photos, context.Barrier(PEER_WORKERS), rates := context.Queue())
    workers = [context.Process(target=peer_worker, args=shared) for _ in range(PEER_WORKERS)]
    for worker in workers:
        worker.start()
    total = sum(rates.get(timeout=120) for _ in workers)
    for worker in workers:
        worker.join()
    return total


def throughput(clients, photos):
    def one_round():
        with ThreadPoolExecutor(len(clients)) as pool:
            ours = sum(pool.map(lambda client: rate(client, photos), clients))
        pipelines = OpenCvPipeline, partial(OpenVinoPipeline, threads=1)
        return ours, *(peers_rate(pipeline, photos) for pipeline in pipelines)

    ours, *theirs = map(median, zip(*(one_round() for _ in range(3)), strict=True))
    return [
        f"Throughput: {CLIENTS} clients, against {PEER_WORKERS} workers",
        f"{ours:.0f} /s",
        *(f"{ours / each:.2f} ×" for each in theirs),
    ]


def start_seconds(server):
    def restart():
        server.stop()
        spent = seconds(server.start)
        assert server.client.get("/readyz").json()["networks"]
        return spent

    return median(restart() for _ in range(5))


def rows():
    peers = OpenCvPipeline(networks_dir()), OpenVinoPipeline(networks_dir(), core_count())
    with harness.fresh_server() as server:
        gallery, key = harness.small_gallery(server), server.new_key("write")
        identify, *clients = (Identifier(server, gallery.name, key) for _ in range(1 + CLIENTS))
        every_case = cases()
        photos = [photo for _, photo in every_case[0].probes]
        yield from (identifying(case, identify, peers) for case in every_case)
        yield enrolling(server, peers)
        outside = overhead(server, identify, photos)
        yield throughput(clients, photos)
        yield ["Time outside decoding and the networks", f"{outside:.1f} ms", "", ""]
        yield ["Memory after these runs", f"{harness.resident_megabytes(server):.0f} MB", "", ""]
        yield ["Start to ready", f"{start_seconds(server):.2f} s", "", ""]


def against_peers():
    harness.print_table(["Work", "Facespace", "Against OpenCV", "Against OpenVINO"], rows())
