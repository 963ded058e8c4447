"""Which splits an evaluation runs on, and the memory that they take."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from facespace.core.arrays import Integers
from facespace.core.evaluation.protocols import (
    Split,
    at_most,
    draw_split,
    images_needed,
    subjects_needed,
)
from facespace.core.methods import Method
from facespace.core.methods.algebra import BLOCK_BYTES
from facespace.core.methods.ensemble import QUERIES_AT_ONCE, Ensemble
from facespace.core.threshold.pixels import FEWEST_SUBJECTS
from facespace.errors import InvalidRequest
from facespace.kinds import Kind
from facespace.service.evaluation.options import EvaluationOptions

MOST_BY_DEFAULT = 5


class RandomSplits:
    """Splits are drawn when they are needed. Each depends on the seed, K and its number alone."""

    def __init__(self, labels: Integers, kind: Kind, options: EvaluationOptions) -> None:
        self._labels, self._options = labels, options
        self.protocol: str = options.protocol
        self.repeats = options.repeats
        counts = np.unique(labels, return_counts=True)[1]
        sizes = sorted(set(options.train_per_subject or [_default_size(counts, options)]))
        self.sizes: list[int | None] = [*sizes]
        self.images_needed = images_needed(options.protocol, sizes[-1])
        eligible, needed = np.sum(counts >= self.images_needed), subjects_needed(options.protocol)
        if eligible < needed:
            lower = ", or lower train_per_subject" if sizes[-1] > 1 else ""
            raise InvalidRequest(
                f"This evaluation, with {sizes[-1]} enrolled for each person, "
                f"needs {needed} people with at least {self.images_needed} photos, and "
                f"{eligible} of the {len(counts)} have that many. Add photos{lower}."
            )
        self._held_out_share = options.held_out_share or _default_share(
            int(eligible), kind, options
        )

    def splits(self, size: int | None) -> Iterator[Split]:
        assert size is not None
        options = self._options
        for repeat in range(self.repeats):
            random = np.random.default_rng([options.seed, size, repeat])
            split = draw_split(self._labels, options.protocol, size, random, self._held_out_share)
            yield _thinned(split, options.max_probes, random)


class GivenSplit:
    """Training, gallery and probe sets that the user chose."""

    protocol = "given-sets"
    repeats = 1
    images_needed = 1

    def __init__(self, split: Split, options: EvaluationOptions) -> None:
        if len(split.probes) == 0:
            raise InvalidRequest(
                "No probe is of a subject in the gallery. Give a person's subfolder the same "
                "name in both folders."
            )
        self._split = _thinned(split, options.max_probes, np.random.default_rng(options.seed))
        self.sizes: list[int | None] = [None]

    def splits(self, size: int | None) -> Iterator[Split]:
        yield self._split


def trial_bytes(method: Method, split: Split, labels: Integers, n_features: int) -> int:
    """An upper estimate of the memory of one trial, beyond the features."""
    n_subjects = len(np.unique(labels[split.training]))
    sizes = len(split.training), len(split.gallery), n_subjects, n_features
    return sized_trial_bytes(method, *sizes) + block_bytes(len(labels), n_features)


def block_bytes(n_images: int, n_features: int) -> int:
    """The bytes of a block in which probes are projected and scored. Few probes don't fill it."""
    return min(4 * BLOCK_BYTES, 16 * n_images * max(n_images, n_features))


def sized_trial_bytes(
    method: Method, n_training: int, n_gallery: int, n_subjects: int, n_features: int
) -> int:
    fit = method.memory_needed(n_training, n_subjects, n_features)
    # The gallery and its templates are held twice: here, and with room to grow in the index.
    rows = 4 * n_features * (n_training + 8 * n_gallery)
    if isinstance(method, Ensemble):  # the study holds a second model, and whole rows of scores
        fit *= 2
        rows += 4 * 4 * n_gallery * max(QUERIES_AT_ONCE, method.params["members"])
    return int(fit + rows)


def _default_size(counts: Integers, options: EvaluationOptions) -> int:
    several = counts[counts > 1]
    parts = 3 if options.protocol == "separate-images" else 2
    return int(np.clip(np.median(several) // parts, 1, MOST_BY_DEFAULT)) if len(several) else 1


def _default_share(eligible: int, kind: Kind, options: EvaluationOptions) -> float:
    """The share to hold out: half, unless that leaves too few subjects to name anybody."""
    spare = eligible - FEWEST_SUBJECTS
    tests_threshold = options.protocol == "open-set" and options.false_match_rate < 1
    return min(0.5, spare / eligible) if kind == "pixels" and tests_threshold and spare > 0 else 0.5


def _thinned(split: Split, limit: int, random: np.random.Generator) -> Split:
    probes, strangers = (at_most(rows, limit, random) for rows in (split.probes, split.strangers))
    return replace(split, probes=probes, strangers=strangers)
