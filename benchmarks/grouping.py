"""Grouping unlabelled faces: how well, at what cost, and how fast folders are read.

python -m benchmarks.grouping [accuracy] [scale] [reading] [--faces 100000] [--every 1]
"""

import argparse
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.harness import print_table, seconds
from facespace.core.arrays import unit_rows
from facespace.core.matching.grouping import group_faces
from facespace.service.runtime.spaces import SFACE
from facespace.vision import EmbeddingExtractor, NetworkSource, core_count
from tests.matching.faces import read_folder
from tests.matching.pairs import precision_and_recall
from tests.matching.sets import CHILDREN, TODDLERS, faces_of
from tests.matching.synthetic import EMBEDDINGS, Crowd
from tests.support.assets import DATA_SETS, networks_dir, people
from tests.support.photos import write_folder
from tests.support.server import Server

LFW = DATA_SETS / "lfw"


def peers(features, given):
    """scikit-learn's clusterings. What they call noise is a group of one."""
    from sklearn.cluster import DBSCAN, HDBSCAN

    distances = (1 - features @ features.T).clip(0).astype(float)
    np.fill_diagonal(distances, 0)

    def alone_if_noise(labels):
        return np.where(labels < 0, -1 - np.arange(len(labels)), labels)

    for eps in (0.5, 0.45, 0.4):
        clusters = DBSCAN(eps, min_samples=2, metric="precomputed").fit_predict(distances)
        yield f"DBSCAN at a cosine of {1 - eps:g}, {given}", alone_if_noise(clusters)
    hdbscan = HDBSCAN(min_cluster_size=2, metric="precomputed", copy=True)
    yield f"HDBSCAN, {given}", alone_if_noise(hdbscan.fit_predict(distances))


def accuracy(_):
    lfw, children, toddlers = read_folder(LFW), faces_of(CHILDREN), faces_of(TODDLERS)
    mixtures = {
        "LFW and children of 4 to 12": [lfw, children],
        "The same, and toddlers": [lfw, children, toddlers],
        "The children alone": [children],
    }
    rows = {}
    for sets in mixtures.values():
        features = np.vstack([faces.features for faces in sets])
        good = np.concatenate([faces.enrollable for faces in sets])
        # FG-NET's toddlers and children are the same people, under the same numbers.
        who = np.concatenate([faces.person + 10**6 * (faces is lfw) for faces in sets])
        for method, found in [
            ("Facespace", group_faces(features[good], SFACE.population)),
            *peers(features[good], "plain"),
            *peers(SFACE.project(features[good]), "projected"),
        ]:
            groups = len(who) + np.arange(len(who))  # a poor face's pairs count as missed
            groups[good] = found
            precision, recall = precision_and_recall(groups, who)
            rows.setdefault(method, []).append(f"{100 * precision:.1f} / {100 * recall:.1f}")
        rows.setdefault("Faces", []).append(f"{len(who):,}")
    print_table(["Right / found, % of pairs", *mixtures], ([k, *v] for k, v in rows.items()))


def _archive(crowd, count):
    """A few people in thousands of photos and a long tail, up to four faces to a photo."""
    who = crowd.random.zipf(1.2, count) % count
    return crowd.photos(crowd.people(count)[who]), who, _photos(who, 4)


def _photos(who, most):
    """Neighbours share a photo, unless they are one person."""
    photos = np.arange(len(who)) // most
    firsts = np.unique([photos, who], axis=1, return_index=True)[1]
    return np.where(np.isin(np.arange(len(who)), firsts), photos, -1 - np.arange(len(who)))


def _each(photos_each):
    def faces(crowd, count):
        each = min(photos_each, count)
        return *crowd.labelled(count // each, each), None

    return faces


def _bursts(crowd, count):
    """Five shots of each person, in ten frames and a copy of each frame."""
    shots, who = crowd.labelled(count // 100, 5)
    frames = np.repeat(shots, 10, axis=0)
    frames = unit_rows(frames + 0.015 * crowd.random.standard_normal(frames.shape, np.float32))
    return np.repeat(frames, 2, axis=0), np.repeat(who, 20), None


SHAPES = {
    "A family's archive": _archive,
    "Four photos of each person": _each(4),
    "Bursts and copies": _bursts,
    "One person": _each(10**9),
}


def _grouped(shape, count):
    faces, who, photos = SHAPES[shape](Crowd(), count)
    wall, cpu = time.perf_counter(), time.process_time()
    groups = group_faces(faces, EMBEDDINGS.population, photos)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    shares = " / ".join(f"{100 * share:.1f}" for share in precision_and_recall(groups, who))
    return [shape, f"{wall:.0f} s", f"{cpu:.0f} s", f"{megabytes:.0f} MB", shares]


def scale(options):
    """Each in a new process, whose peak includes Python and the making of the faces."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table(
            [f"{options.faces:,} faces", "Time", "CPU time", "Peak memory", "Right / found, %"],
            (pool.submit(_grouped, shape, options.faces).result() for shape in SHAPES),
        )


def bare_pipeline(files):
    """Read, decode, detect and embed every face, and keep nothing."""
    extractor = EmbeddingExtractor(NetworkSource(networks_dir()).load())
    with threadpool_limits(1), ThreadPoolExecutor(core_count()) as pool:
        return _spent(lambda: list(pool.map(lambda file: extractor.read(file.read_bytes()), files)))


def _spent(work):
    """Wall and CPU seconds, those of finished commands included."""
    before = sum(os.times()[:4])
    return np.array([seconds(work), sum(os.times()[:4]) - before])


def reading(options):
    files = [file for own in list(people(LFW).values())[:: options.every] for file in own]
    with harness.scratch_folder() as scratch:
        photos = {file.relative_to(LFW): file.read_bytes() for file in files}
        folder, commands = write_folder(scratch / "photos", photos), Server(scratch / "data")
        commands.run_json("import", "club", DATA_SETS / "gt")

        def run(*arguments):
            return _spent(lambda: commands.run(*arguments).check_returncode())

        before = bare_pipeline(files)
        ways = {
            "`identify --csv`": run("identify", "club", folder, "--csv", scratch / "faces.csv"),
            "`group`, with its crops": run("group", folder, scratch / "people"),
        }
    bare = (before + bare_pipeline(files)) / 2
    print_table(
        [f"{len(files):,} photos, start included", "Time", "Of the bare speed", "By CPU time"],
        (
            [way, f"{spent[0]:.1f} s", *(f"{share:.0%}" for share in bare / spent)]
            for way, spent in ({"The bare pipeline": bare} | ways).items()
        ),
    )


def main():
    parts = {part.__name__: part for part in (accuracy, scale, reading)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--faces", type=int, default=100_000, help="for scale")
    parser.add_argument("--every", type=int, default=1, help="read only every nth person of LFW")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
