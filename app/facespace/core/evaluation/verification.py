"""Measures of verification, over every pair of photos. FMR and FNMR are ISO 19795's."""

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.methods.algebra import blocks

# Scores run from -1 to 1, and are counted in so many steps.
_STEPS = 40_000


def pair_counts(rows: Floats, labels: Integers) -> tuple[Integers, Integers]:
    """How many genuine pairs of these unit rows have each score, and how many impostor pairs."""
    counts = np.zeros((3, _STEPS + 1), np.intp)
    for block in blocks(len(rows), 32 * len(rows)):
        later = slice(block.start, None)
        steps = np.rint((rows[block] @ rows[later].T + 1) * (_STEPS / 2)).astype(np.intp)
        kinds = (labels[block, None] != labels[later]).astype(np.intp)
        kinds[np.tril_indices(len(kinds))] = 2  # a photo with itself, or a pair for the second time
        places = kinds * (_STEPS + 1) + steps.clip(0, _STEPS)
        counts += np.bincount(places.ravel(), minlength=counts.size).reshape(counts.shape)
    return counts[0], counts[1]


def error_rates(genuine: Integers, impostors: Integers) -> tuple[Floats, Floats]:
    """From `pair_counts`, the FMR and the FNMR of each threshold, the lowest first."""
    refused, rejected = (np.append(0, each.cumsum()) / each.sum() for each in (impostors, genuine))
    return 1 - refused, rejected


def equal_error_rate(fmr: Floats, fnmr: Floats) -> float:
    return float(np.interp(0, fnmr - fmr, fnmr))


def fnmr_at_fmr(fmr: Floats, fnmr: Floats, wanted: Floats) -> Floats:
    """The FNMR at the lowest threshold that keeps the FMR within each wanted rate."""
    return fnmr[np.searchsorted(-fmr, -wanted - 1e-12)]
