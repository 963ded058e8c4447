"""Time and memory of the methods, on one thread.

    python -m benchmarks.training            about three minutes; needs ORL and the bench extra
    python -m benchmarks.training --large    10,000 pixel images; two minutes for each method

Memory is read from /proc, so this runs on Linux.
"""

import argparse
import multiprocessing
import re
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import scipy.linalg  # noqa: F401  (its own BLAS can be held to one thread only once loaded)
from threadpoolctl import threadpool_limits

from facespace.core.arrays import unit_rows
from facespace.core.methods import DEFAULT_METHOD, METHODS, create
from facespace.service.evaluation.photos import read_folders
from facespace.vision import PixelExtractor, Preparation
from tests.support.assets import DATA_SETS

PIXELS = 92 * 112
# Images, subjects, features.
SHAPES = [(2000, 200, PIXELS), (2000, 1900, 2576), (20_000, 2000, 1024), (4000, 100, 2576)]
MANY_EMBEDDINGS = (300_000, 100_000, 128)
# Chance names 0.01. MahCosine names few too, as it makes its own training images nearly orthogonal.
LEAST_NAMED = 0.2
LARGE = (10_000, 1000, PIXELS)
LARGE_METHODS = ["ifface", "random-subspace", DEFAULT_METHOD]


def best_seconds(work, rounds):
    """CPU time of the whole process, so that a second thread would count too."""
    times = []
    for _ in range(rounds):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def against_opencv():
    import cv2

    cv2.setNumThreads(1)
    orl = read_folders([DATA_SETS / "orl"], PixelExtractor(Preparation()))
    images = list(orl.features.astype(np.uint8).reshape(-1, 112, 92))
    labels = orl.labels.astype(np.int32)
    ours = best_seconds(lambda: create("ifface", {}).fit(orl.features, labels), 5)
    peer = best_seconds(lambda: cv2.face.FisherFaceRecognizer.create().train(images, labels), 5)
    return "Train `ifface` on all of ORL", ours, f"OpenCV {cv2.__version__} Fisherfaces", peer


def against_loops():
    """A model of random numbers, in the shape that 10,000 images give: values don't cost time."""
    random, n_images, n_axes = np.random.default_rng(0), 10_000, 6000
    mask = random.permuted(np.tile(np.arange(n_axes) < n_axes // 4, (100, 1)), axis=1)
    projection = random.standard_normal((PIXELS, n_axes), np.float32)
    model = create("random-subspace", {})
    model.restore({"mean": np.zeros(PIXELS, np.float32), "projection": projection, "mask": mask})
    points = random.standard_normal((n_images, n_axes), np.float32)
    inverse_lengths = 1 / np.sqrt(np.square(points) @ mask.T.astype(np.float32))
    templates, owners = np.hstack([points, inverse_lengths]), np.arange(n_images) // 10
    probe = random.standard_normal((1, PIXELS), np.float32)

    def loop(cosines):
        # The loop is given the gallery's lengths ready made, as the model has them.
        [point] = model.transform(probe)
        members = zip(mask, inverse_lengths.T, strict=True)
        return np.mean([cosines(point, axes) * inverse for axes, inverse in members], axis=0)

    def by_columns(point, axes):
        return points.compress(axes, axis=1) @ unit_rows(point[axes])

    def by_zeros(point, axes):
        return points @ unit_rows(point * axes)

    [scores] = model.compare(probe, templates, owners)
    for way in (by_columns, by_zeros):
        np.testing.assert_allclose(scores, loop(way), atol=1e-5)
    ours = best_seconds(lambda: model.compare(probe, templates, owners), 5)
    work = "Score a probe: 100 members, 10,000 synthetic images"
    for way, name in ((by_columns, "taking each member's axes"), (by_zeros, "zeroing the others")):
        yield work, ours, f"A loop, {name}", best_seconds(lambda way=way: loop(way), 2)


def evaluation_seconds():
    command = [Path(sys.executable).with_name("facespace"), "evaluate", DATA_SETS / "orl"]
    options = ["--features=pixels", "--train-per-subject=5", "--repeats=20"]
    started = time.perf_counter()
    subprocess.run([*command, *options], check=True, capture_output=True)
    return time.perf_counter() - started


def synthetic(n_images, n_subjects, n_features, kind):
    """Subjects' means with noise, of full rank, fading along the features as faces do.

    Pixels are whole grey values from 0 to 255, as those of every gallery are.
    """
    random = np.random.default_rng(0)
    labels = np.arange(n_images) % n_subjects
    features = random.standard_normal((n_subjects, n_features), np.float32)[labels]
    for rows in np.array_split(features, 100):
        rows += 0.5 * random.standard_normal(rows.shape, np.float32)
        rows *= np.arange(1, n_features + 1) ** -0.5
        if kind == "pixels":
            rows[:] = np.rint(128 + 100 * rows).clip(0, 255)
    return features, labels


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_fit(name, params, shape, all_cores):
    kind = "embedding" if shape[2] == 128 else "pixels"
    features, labels = synthetic(*shape, kind)
    method = create(name, params)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of making the data
    before = resident("VmRSS")
    started = time.perf_counter()
    with threadpool_limits(None if all_cores else 1):
        cpu_seconds = best_seconds(lambda: method.fit(features, labels, kind=kind), 1)
    seconds = time.perf_counter() - started if all_cores else cpu_seconds
    peak = resident("VmHWM")
    # A hundred subjects' first images are searched for among their second ones.
    gallery = method.enroll(features[shape[1] :][:100], labels[:100])
    named = np.mean(method.predict(features[:100], *gallery) == labels[:100])
    return seconds, named, peak - before, method.memory_needed(*shape), peak


def print_fits(cases, all_cores=False):
    print(
        "| Method | Images × features, subjects | Seconds | Named | Fit, MB | Estimate | Process |"
    )
    print("|---|---|---|---|---|---|---|")
    spawn = multiprocessing.get_context("spawn")
    for name, params, shape in cases:
        with ProcessPoolExecutor(1, spawn) as fresh:
            fit = fresh.submit(measure_fit, name, params, shape, all_cores)
            seconds, named, *sizes = fit.result()
        settings = "".join(f", `{key}` {value}" for key, value in params.items())
        megabytes = " | ".join(f"{size / 1e6:,.0f}" for size in sizes)
        data = "{0:,} × {2:,}, {1:,}".format(*shape)
        figures = f"{seconds:.1f} | {named:.0%} | {megabytes}"
        print(f"| `{name}`{settings} | {data} | {figures} |", flush=True)
        if named < LEAST_NAMED:
            sys.exit(f"The {name} model doesn't tell its own subjects apart.")
        if sizes[0] > sizes[1]:
            sys.exit(f"{name} took more memory than it said it would.")


def main():
    parser = argparse.ArgumentParser(description="Time and memory of the methods.")
    parser.add_argument("--large", nargs="*", choices=METHODS, metavar="METHOD")
    parser.add_argument("--all-cores", action="store_true", help="with --large: time by the clock")
    asked = parser.parse_args()
    if asked.large is not None:
        print_fits([(name, {}, LARGE) for name in asked.large or LARGE_METHODS], asked.all_cores)
        return
    print("| Work | Seconds | Peer | Seconds | Times as fast |\n|---|---|---|---|---|")
    with threadpool_limits(1):
        for work, ours, name, peer in (against_opencv(), *against_loops()):
            print(f"| {work} | {ours:.2f} | {name} | {peer:.2f} | {peer / ours:.1f} |")
    print(f"| Evaluate every method on ORL, on all cores | {evaluation_seconds():.0f} | | | |\n")
    variants = [(name, {}) for name in METHODS]
    variants.append(("random-subspace", {"subsample": 0.3, "members": 20}))
    cases = [(*variant, shape) for shape in SHAPES for variant in variants]
    print_fits([(DEFAULT_METHOD, {}, MANY_EMBEDDINGS), *cases])


if __name__ == "__main__":
    main()
