"""Photo against photo, by the score that a gallery decides on: verification, and the raw scores."""

import zipfile
from pathlib import Path

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.evaluation import verification
from facespace.core.threshold import Comparator
from facespace.core.threshold.pixels import phases
from facespace.service.evaluation.photos import Photos
from facespace.service.evaluation.records import VerificationFigures
from facespace.service.evaluation.summary import rounded
from facespace.service.runtime.spaces import FeatureSpace
from facespace.store.files import new_file

_FMRS = np.array([round(m * 10.0**e, 6) for e in range(-6, 0) for m in (1, 2, 3, 5, 7)])
# A larger set is sampled by person, since the pairs grow with the square of the photos.
_MOST_PHOTOS = 15_000


def verification_figures(
    features: Floats, labels: Integers, comparator: Comparator, embedder: str | None
) -> list[VerificationFigures]:
    """The figures as a list of one. It is empty if there are no genuine or no impostor pairs."""
    if len(labels) > _MOST_PHOTOS:
        people, classes = np.unique(labels, return_inverse=True)
        drawn = np.random.default_rng(0).permutation(len(people))[classes].argsort()[:_MOST_PHOTOS]
        features, labels = features[drawn], labels[drawn]
    genuine, impostors = verification.pair_counts(_scored_rows(features, comparator), labels)
    if not (genuine.any() and impostors.any()):
        return []
    curve = verification.error_rates(genuine, impostors)
    measurable = _FMRS[impostors.sum() * _FMRS >= 1]
    figures = VerificationFigures(
        embedder=embedder,
        equal_error_rate=rounded(verification.equal_error_rate(*curve)),
        genuine_pairs=int(genuine.sum()),
        impostor_pairs=int(impostors.sum()),
        fmr=rounded(measurable),
        fnmr=rounded(verification.fnmr_at_fmr(*curve, measurable)),
    )
    return [figures]


def write_scores(file: Path, readings: list[tuple[FeatureSpace, Photos]]) -> None:
    """An npz file. It holds one table in memory at a time, which `numpy.savez` would not."""
    photos = readings[0][1]
    file.unlink(missing_ok=True)
    with new_file(file) as stream, zipfile.ZipFile(stream, "w") as archive:

        def add(name: str, array: np.ndarray) -> None:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array)

        add("files", np.array(photos.files))
        add("labels", np.array(photos.names)[photos.labels])
        for space, own in readings:
            rows = _scored_rows(own.features, space.comparator)
            add(space.embedder or "pixels", rows @ rows.T)


def _scored_rows(features: Floats, comparator: Comparator) -> Floats:
    """Unit rows whose dot products are the scores of single photos."""
    return phases(features) if comparator.kind == "pixels" else comparator.project(features)
