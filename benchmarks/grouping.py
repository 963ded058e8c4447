"""Grouping unlabelled faces: how well, and at what cost."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from benchmarks.harness import print_table
from benchmarks.memory import resident
from facespace.core.matching.grouping import group_faces
from facespace.service.runtime.spaces import SFACE
from tests.matching.pairs import precision_and_recall
from tests.matching.sets import CHILDREN, TODDLERS, faces_of
from tests.matching.synthetic import EMBEDDINGS, Crowd

ARCHIVE_FACES = 100_000


def peers(features, given):
    """scikit-learn's clusterings. What they call noise is a group of one."""
    from sklearn.cluster import DBSCAN, HDBSCAN

    distances = (1 - features @ features.T).clip(0).astype(float)
    np.fill_diagonal(distances, 0)

    def alone_if_noise(labels):
        return np.where(labels < 0, -1 - np.arange(len(labels)), labels)

    for eps in (0.5, 0.4):
        clusters = DBSCAN(eps, min_samples=2, metric="precomputed").fit_predict(distances)
        yield f"DBSCAN at a cosine of {1 - eps:g}, {given}", alone_if_noise(clusters)
    hdbscan = HDBSCAN(min_cluster_size=2, metric="precomputed", copy=True)
    yield f"HDBSCAN, {given}", alone_if_noise(hdbscan.fit_predict(distances))


def accuracy():
    adults = [faces_of("LFW"), faces_of("LFW, fitting half")]
    children, toddlers = faces_of(CHILDREN), faces_of(TODDLERS)
    mixtures = {
        "LFW and children of 4 to 12": [*adults, children],
        "The same, and toddlers": [*adults, children, toddlers],
        "The children alone": [children],
    }
    # FG-NET's toddlers and children are the same people, under the same numbers.
    first_person = {id(faces): 10**6 * number for number, faces in enumerate(adults, 1)}
    rows = {}
    for sets in mixtures.values():
        features = np.vstack([faces.features for faces in sets])
        good = np.concatenate([faces.enrollable for faces in sets])
        who = np.concatenate([faces.person + first_person.get(id(faces), 0) for faces in sets])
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


def _grouped(count):
    faces, _, photos = _archive(Crowd(), count)
    began = time.process_time()
    group_faces(faces, EMBEDDINGS.population, photos)
    megabytes = resident("VmHWM") / 1e6
    return [f"{count:,}", f"{time.process_time() - began:.0f} s", f"{megabytes:.0f} MB"]


def cost():
    """It runs in a new process, whose peak includes Python and the making of the faces."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        row = pool.submit(_grouped, ARCHIVE_FACES).result()
    print_table(["Faces grouped", "CPU time", "Peak memory"], [row])
