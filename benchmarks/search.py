"""Exact search against faiss's IndexFlatIP, and the cost of a change. All vectors are synthetic.

    python -m benchmarks.search [SUBJECTS ...]

Facespace's time is that of a whole answer: candidates, their scores, the threshold and the name.
faiss is given the same template for each subject. They take turns, on one thread as in a server.
"""

import sys
import time
from statistics import median

import faiss
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from facespace.core.arrays import unit_rows
from facespace.core.matching.index import GalleryIndex
from facespace.core.methods import create
from facespace.service.runtime.spaces import SFACE
from facespace.vision import byte_scan

WIDTH, PHOTOS, TOP_K, BATCH, ROUNDS = 128, 3, 3, 50_000, 31


def photos_of(people, random):
    """Unit vectors whose photos of one person agree about as real embeddings do."""
    noise = random.standard_normal((len(people), PHOTOS, WIDTH), np.float32)
    return unit_rows(people[:, None] + 0.7 * noise)


def milliseconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - start)


def resident_megabytes():
    return psutil.Process().memory_info().rss / 1e6


def search(index, probes):
    return index.search(probes, top_k=TOP_K, false_match_rate=0.003)


def build(size, random):
    """Both indexes, and probes of the first subjects."""
    index, peer = GalleryIndex(SFACE, WIDTH, scan=byte_scan), faiss.IndexFlatIP(WIDTH)
    before, loading = resident_megabytes(), 0
    for start in range(0, size, BATCH):
        people = random.standard_normal((min(BATCH, size - start), WIDTH), np.float32)
        # In the half precision that a large index holds, so that faiss is given the same numbers.
        photos = photos_of(people, random).astype(np.float16).astype(np.float32)
        subjects = np.repeat(start + np.arange(len(people)), PHOTOS)
        loading += milliseconds(index.put, photos.reshape(-1, WIDTH), subjects)
        peer.add(unit_rows(SFACE.project(photos).mean(axis=1)))
        if start == 0:
            probes = photos_of(people[:ROUNDS], random)[:, 0]
            training = photos[:2000].reshape(-1, WIDTH).copy(), subjects[: 2000 * PHOTOS]
    del people, photos
    memory = resident_megabytes() - before - 4 * WIDTH * size / 1e6
    model = create("ifface-regularized", {}).fit(*training, kind="embedding")
    return index, peer, probes, model, loading / 1000, memory


def check_agreement(index, peer, probes):
    found = [[c.subject for c in match.candidates] for match in search(index, probes).matches]
    if found != peer.search(SFACE.project(probes), TOP_K)[1].tolist():
        sys.exit("Facespace and faiss found different subjects.")


def race(index, peer, probes, faces):
    ours, theirs = [], []
    for start in range(ROUNDS):
        some = np.roll(probes, start, axis=0)[:faces]
        ours.append(milliseconds(search, index, some))
        theirs.append(milliseconds(peer.search, some, TOP_K))
    return median(ours), median(theirs)


def cost_of_changes(index, size, random):
    """A change, then a search with no face: that leaves out the scan, but not the threshold."""

    def then_search(change, *arguments):
        change(*arguments)
        search(index, np.zeros((0, WIDTH), np.float32))

    times = []
    for subject in range(size, size + 1000):
        [photos] = photos_of(random.standard_normal((1, WIDTH), np.float32), random)
        times.append(milliseconds(then_search, index.put, photos, np.full(PHOTOS, subject)))
        times.append(milliseconds(then_search, index.remove, [subject - size]))
    return median(times), np.quantile(times, 0.999)


def measure(size):
    random = np.random.default_rng(0)
    index, peer, probes, default_model, loading, memory = build(size, random)
    check_agreement(index, peer, probes)
    for name, model in (("none", None), ("default", default_model)):
        index.use_model(model)
        for faces in (1, 8):
            with threadpool_limits(1):
                ours, theirs = race(index, peer, probes, faces)
            times = f"{ours:.2f} | {theirs:.2f} | {theirs / ours:.2f}"
            print(f"| {size:,} | {name} | {faces} | {times} |", flush=True)
    with threadpool_limits(1):
        usual, slow = cost_of_changes(index, size, random)
    vectors = WIDTH * (2 * PHOTOS + 1) * size / 1e6
    return (
        f"| {size:,} | {loading:.2f} | {memory:,.0f} | {vectors:,.0f} | {usual:.2f} | {slow:.2f} |"
    )


def main():
    sizes = [int(size) for size in sys.argv[1:]] or [100_000, 1_000_000]
    print(f"Synthetic vectors: {PHOTOS} of {WIDTH} numbers for each subject.\n")
    print("| Subjects | Model | Faces | Facespace, ms | faiss, ms | Speed ratio |")
    print("|---" * 6 + "|")
    upkeep = [measure(size) for size in sizes]
    print("\n| Subjects | Load, s | Memory, MB | Of which vectors, MB ", end="")
    print("| Change and new threshold, median ms | 99.9th percentile |")
    print("|---" * 6 + "|", *upkeep, sep="\n")


if __name__ == "__main__":
    main()
