"""Measures of identification. FNIR and FPIR are NIST's, at rank one."""

import numpy as np
from numpy.typing import NDArray

from facespace.core.arrays import Floats, Integers

Flags = NDArray[np.bool_]


def subject_scores(scores: Floats, owners: Integers) -> Floats:
    """(..., T) scores of templates as (..., c): each subject's best. `owners` must be sorted."""
    return np.maximum.reduceat(scores, np.unique(owners, return_index=True)[1], axis=-1)


def mate_ranks(scores: Floats, mates: Integers) -> Integers:
    """Where each probe's own subject comes in its (P, c) scores, from 1. A tie counts against."""
    own = np.take_along_axis(scores, mates[:, None], axis=1)
    ranks: Integers = (scores >= own).sum(axis=1)
    return ranks


def cumulative_match(ranks: Integers, length: int) -> Floats:
    """The CMC curve: the share of probes whose subject is among the best 1, 2, ... `length`."""
    return np.cumsum(np.bincount(ranks, minlength=length + 1)[1 : length + 1]) / len(ranks)


def fnir_at_fpir(ranks: Integers, mated: Floats, strangers: Floats, fpirs: Floats) -> Floats:
    """FNIR at the lowest threshold that keeps FPIR within each given rate.

    FPIR is the share of strangers' searches whose best score reaches the threshold. FNIR is the
    share of members' searches in which their own subject is not first, or is below it.
    `mated` and `strangers` hold the best score of each search.
    """
    allowed = np.floor(fpirs * len(strangers) + 1e-9).astype(int)
    first_refused = np.append(np.sort(strangers)[::-1], [-np.inf])[allowed]
    found = np.sort(mated[ranks == 1])
    hits = len(found) - np.searchsorted(found, first_refused, side="right")
    fnirs: Floats = 1 - hits / len(ranks)
    return fnirs


def confidence_interval(hits: Flags, subjects: Integers, n_distinct: int) -> tuple[float, float]:
    """A 95% interval for the share of hits among people like these.

    Probes of one subject fail together, and repeats try the same `n_distinct` images again, so
    neither counts as fresh evidence. This is Wilson's interval, on the number of independent
    trials that would have the variance seen between subjects.
    """
    from scipy.special import stdtrit

    classes = np.unique(subjects, return_inverse=True)[1]
    n_subjects, share = int(classes.max()) + 1, float(hits.mean())
    if n_subjects < 2:
        return 0.0, 1.0
    residuals = np.bincount(classes, weights=hits - share)
    variance = n_subjects / (n_subjects - 1) * np.sum(residuals**2) / len(hits) ** 2
    trials = min(n_distinct, share * (1 - share) / variance) if variance > 0 else n_distinct
    pull = stdtrit(n_subjects - 1, 0.975) ** 2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return float(np.clip(centre - reach, 0, share)), float(np.clip(centre + reach, share, 1))


def disagreement(choices: Integers) -> float:
    """How often two members name different subjects, from (P, M) choices."""
    n_probes, n_members = choices.shape
    blocs = np.unique(choices * n_probes + np.arange(n_probes)[:, None], return_counts=True)[1]
    return 1 - float(np.sum(blocs * (blocs - 1)) / (n_probes * n_members * (n_members - 1)))


def double_fault(hits: Flags) -> float:
    """How often two members are both wrong, from (P, M) hits."""
    n_members = hits.shape[1]
    wrong = n_members - hits.sum(axis=1)
    return float(np.mean(wrong * (wrong - 1)) / (n_members * (n_members - 1)))
