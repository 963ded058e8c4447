"""Principal component analysis, by the smaller of the Gram and the covariance matrix."""

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.methods.algebra import (
    NEGLIGIBLE,
    PANEL,
    class_means,
    eigen_bytes,
    panels,
    weighted,
)
from facespace.core.methods.params import direction_count, share
from facespace.core.methods.scatter import scatter
from facespace.core.methods.spectrum import Spectrum, spectrum_bytes
from facespace.errors import CannotTrain

Axes = slice | Integers
ALL = slice(None)
# Axes are written out in single precision where that moves a coordinate by less than this share
# of its deviation. The eigenproblem itself always needs double precision.
_TOLERANCE = 1e-4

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
        self._spectrum = Spectrum(lambda: scatter(features, self.mean, by_gram=self._by_gram))
        values = self._spectrum.values
        rank = n_features if complete else int(np.sum(values > values[0] * NEGLIGIBLE))
        self.variances: Floats = np.maximum(values[:rank], 0) / n_images
        # The centred images take a Gram matrix's eigenvector to an axis of this length.
        self._lengths = np.sqrt(values[:rank]) if self._by_gram else np.ones(rank)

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
        if self._by_gram:
            return self._spectrum.vectors(np.arange(self.rank), self._lengths)
        return self._spectrum.components(self._features - self.mean)[:, : self.rank]

    def between(self, classes: Integers) -> Floats:
        """(c, rank) weighted class means B, such that BᵀB is the between-class covariance."""
        if self._by_gram:
            counts = np.bincount(classes)  # a mean is given by each image's share in it
            means: Floats = np.zeros((len(counts), len(classes)))
            means[classes, np.arange(len(classes))] = 1 / counts[classes]
        else:
            means = class_means(self._features, classes)
            means -= self.mean
        projected = self._spectrum.components(means)[:, : self.rank]
        return weighted(projected * self._lengths, classes)

    def axes(self, axes: Axes, scales: Floats | float = 1) -> Floats:
        """These axes as (d, k) float32 directions in feature space, each times its scale."""
        chosen = np.arange(self.rank)[axes]
        factors = scales / self._lengths[chosen]
        directions = np.empty((len(self.mean), len(chosen)), np.float32)
        for panel in panels(len(chosen), 2):
            directions[:, panel] = self._in_features(chosen[panel], factors[panel])
        return directions

    def directions(self, axes: Axes, mix: Floats) -> Floats:
        """(d, k) float32 directions in feature space: these p axes times the (p, k) `mix`."""
        chosen = np.arange(self.rank)[axes]
        return self._in_features(chosen, mix / self._lengths[chosen, None])

    def _in_features(self, chosen: Integers, mix: Floats) -> Floats:
        if not self._by_gram:
            return self._spectrum.vectors(chosen, mix).astype(np.float32)
        # Rounding leaks a little of the first axis into every other, where the images magnify it.
        leak = np.finfo(np.float32).eps / np.sqrt(len(self._features))
        single = leak * self.variances[0] < _TOLERANCE * self.variances[chosen].min()
        precision: type[np.floating] = np.float32 if single else np.float64
        shares, mean = self._spectrum.vectors(chosen, mix, precision), self.mean.astype(precision)
        directions = np.empty((len(mean), shares.shape[1]), np.float32)
        for panel in panels(len(mean), 2):
            directions[panel] = (self._features[:, panel] - mean[panel]).T @ shares
        return directions


def face_space_bytes(n_images: int, n_features: int, then: int) -> int:
    """Peak memory of making a FaceSpace, and of using `then` more bytes while it is held."""
    size = min(n_images, n_features)
    writing_axes = (16 * size + 4 * n_features) * min(size, 2 * PANEL)
    return max(eigen_bytes(size), spectrum_bytes(size) + writing_axes + then)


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
