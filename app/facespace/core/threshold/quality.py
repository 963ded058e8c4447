"""How poor a face is, by the length of its embedding, and what follows from that.

A network gives a small, dim or noisy face a short embedding. Less of it is about the person, and
part of it is about the camera, so poor faces of different people resemble each other.
"""

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.rows import run_lengths, run_starts

# As shares of a good face's length. Between the two, faces come to resemble other poor ones.
_GOOD, _POOR = 0.98, 0.8
# However many poor photos a subject has, they count as about this many.
_POOR_PHOTOS = 4
# As shares of the length of a subject's worst photo. Between the two, a probe loses the detail by
# which a stranger could look like the subject.
_AS_DETAILED, _FEATURELESS = 0.9, 0.75


def relative_lengths(embeddings: Floats, good_length: float) -> Floats:
    """NaN for an embedding that was scaled to unit length, and so says nothing of its quality."""
    lengths = np.sqrt(np.einsum("...i,...i->...", embeddings, embeddings))
    return np.where(np.abs(lengths - 1) < 1e-3, np.nan, lengths / good_length)


def poorness(lengths: Floats | float) -> Floats:
    """From 0 for a good face, or one of unknown quality, to 1 for a poor one."""
    return np.minimum(np.fmax((_GOOD - lengths) / (_GOOD - _POOR), 0), 1)


def photo_weights(poor: Floats, owners: Integers) -> Floats:
    """A column of what each photo counts, so that many poor ones don't drown a subject's others."""
    if poor.sum() <= _POOR_PHOTOS:
        return np.ones((len(poor), 1), poor.dtype)
    excess = np.maximum(np.add.reduceat(poor, run_starts(owners)) / _POOR_PHOTOS - 1, 0)
    weights: Floats = 1 / (1 + poor * np.repeat(excess, run_lengths(owners)))[:, None]
    return weights


def lost_detail(length: float, shortest: float) -> float:
    """From 0 for a probe that is as good as a subject's worst photo, to 1 for a much poorer one."""
    lost = (_AS_DETAILED - length / shortest) / (_AS_DETAILED - _FEATURELESS) if shortest else 0
    return min(lost, 1) if lost > 0 else 0  # NaN, for an unknown length, gives 0
