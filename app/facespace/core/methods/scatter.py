"""The Gram or the scatter matrix of centred features: the first step of every fit."""

import numpy as np

from facespace.core.arrays import Floats
from facespace.core.methods.algebra import blocks, panels

# Single precision holds every whole number up to this one.
_LARGEST_EXACT = 2**24


def scatter(features: Floats, mean: Floats, *, by_gram: bool) -> Floats:
    """The upper triangle of X Xᵀ, or else of XᵀX, in float64. X is the centred (N, d) features.

    Grey values are whole numbers. About a whole origin they stay so, and their products are
    exact in single precision, which is twice as fast. The result is then moved to the mean.
    """
    whole = _are_whole(features)
    origin = np.rint(mean).astype(np.float32) if whole else mean
    origins = np.broadcast_to(origin, features.shape)
    upper = _products(features, origins) if by_gram else _products(features.T, origins.T)
    if whole and by_gram:
        row_means = (upper.sum(axis=0) + upper.sum(axis=1) - upper.diagonal()) / len(upper)
        shifts = row_means - row_means.mean() / 2
        for place, row in enumerate(upper):
            row[place:] -= shifts[place] + shifts[place:]
    elif whole:
        shifts = (mean - origin) * np.sqrt(len(features))
        for place, row in enumerate(upper):
            row[place:] -= shifts[place] * shifts[place:]
    return upper


def _are_whole(features: Floats) -> bool:
    parts = (features[block] for block in blocks(len(features), 64 * features.shape[1]))
    return all(np.array_equal(part, np.rint(part)) for part in parts)


def _products(rows: Floats, origins: Floats) -> Floats:
    """Each row less its origin, times itself and every later one. The lower triangle is zero."""
    upper = np.zeros((len(rows), len(rows)))
    for columns in panels(rows.shape[1], 2):
        part = rows[:, columns] - origins[:, columns]
        # No sum of products exceeds the largest sum of squares.
        if part.dtype == np.float32 and np.einsum("ij,ij->i", part, part).max() >= _LARGEST_EXACT:
            part = np.subtract(rows[:, columns], origins[:, columns], dtype=np.float64)
        for band in panels(len(rows)):
            upper[band, band] += part[band] @ part[band].T
            upper[band, band.stop :] += part[band] @ part[band.stop :].T
    for band in panels(len(rows)):
        upper[band, band] = np.triu(upper[band, band])
    return upper
