"""Principal component analysis, by the smaller of the Gram and the covariance matrix."""

from collections.abc import Callable

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.methods.algebra import NEGLIGIBLE, blocks, class_means, eigen, eigen_bytes
from facespace.core.methods.params import direction_count, share
from facespace.errors import CannotTrain

Axes = slice | Integers
ALL = slice(None)

KEEP = share("keep", 0.6, "Share of the principal axes to keep, largest variance first.")
DROP_FIRST = direction_count(
    "drop_first", 0, "Leading principal axes to drop first; they often hold the lighting.", 0
)


class FaceSpace:
    """The principal axes of (N, d) features, largest variance first, in float64.

    The axes are written out in feature space only on request: all of them together are as
    large as the features. With `complete`, those of no variance are kept, so there are d.
    """

    def __init__(self, features: Floats, *, complete: bool = False) -> None:
        n_images, n_features = features.shape
        self._features = features
        self._by_gram = n_images < n_features and not complete
        self.mean: Floats = features.mean(axis=0, dtype=np.float64)
        values, vectors = eigen(self._scatter())
        rank = n_features if complete else int(np.sum(values > values[0] * NEGLIGIBLE))
        self.variances: Floats = np.maximum(values[:rank], 0) / n_images
        self._vectors = vectors[:, :rank]
        if self._by_gram:
            self._vectors *= np.sqrt(values[:rank])  # now the images' coordinates

    @property
    def rank(self) -> int:
        return len(self.variances)

    def require_variance(self) -> None:
        if self.rank == 0:
            raise CannotTrain(
                "All the photos are the same, so there is nothing to learn. "
                "Add at least two different photos."
            )

    def coordinates(self) -> Floats:
        """(N, rank) positions of the images."""
        return self._vectors if self._by_gram else self._project(self._features)

    def between(self, classes: Integers) -> Floats:
        """(c, rank) weighted class means B, such that BᵀB is the between-class covariance."""
        if self._by_gram:
            means = class_means(self._vectors, classes)
        else:
            means = self._project(class_means(self._features, classes))
        means *= np.sqrt(np.bincount(classes) / len(classes))[:, None]
        return means

    def directions(self, axes: Axes, mix: Callable[[Floats], Floats]) -> Floats:
        """(d, k) float32 directions in feature space. `mix` maps rows of the axes linearly."""
        vectors = self._vectors[:, axes]
        squared_lengths = len(self._features) * self.variances[axes]
        width = mix(np.empty((0, vectors.shape[1]))).shape[1]
        directions = np.empty((len(self.mean), width), np.float32)
        for block in blocks(len(self.mean), 8 * len(vectors)):
            if self._by_gram:
                directions[block] = mix(self._centred_columns(block).T @ vectors / squared_lengths)
            else:
                directions[block] = mix(vectors[block])
        return directions

    def _centred_columns(self, block: slice) -> Floats:
        return self._features[:, block] - self.mean[block]

    def _scatter(self) -> Floats:
        size, length = self._features.shape if self._by_gram else self._features.shape[::-1]
        scatter = np.zeros((size, size))
        for block in blocks(length, 8 * size):
            if self._by_gram:
                part = self._centred_columns(block)
            else:
                part = (self._features[block] - self.mean).T
            scatter += part @ part.T
        return scatter

    def _project(self, rows: Floats) -> Floats:
        projected = np.empty((len(rows), self.rank))
        for block in blocks(len(rows), 8 * rows.shape[1]):
            projected[block] = (rows[block] - self.mean) @ self._vectors
        return projected


def face_space_bytes(n_images: int, n_features: int, then: int) -> int:
    """Peak memory of making a FaceSpace, and of using `then` more bytes while it is held."""
    size = min(n_images, n_features)
    return max(eigen_bytes(size), 8 * size**2 + then)


def kept_axes(rank: int, keep: float, drop_first: int) -> slice:
    """The leading share of the axes that remain after dropping; two at least, if there are."""
    remaining = rank - drop_first
    if remaining < 1:
        raise CannotTrain(
            f"These photos span {rank} directions, and drop_first is {drop_first}, so none is "
            "left. Lower drop_first, or add more different photos."
        )
    return slice(drop_first, drop_first + share_of(remaining, keep))


def share_of(count: int, fraction: float) -> int:
    """A share of a number of directions. A cosine needs two, so never fewer, if there are."""
    return min(count, max(2, round(fraction * count)))
