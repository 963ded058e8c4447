"""IFFace with a regularized within-class covariance in place of the selection step.

This is not the paper's method. With all directions kept it is within-class covariance
normalisation (WCCN), written in a basis that has the most discriminating directions first.
"""

from typing import Literal

import numpy as np

from facespace.core.arrays import Floats
from facespace.core.methods.algebra import NEGLIGIBLE, is_large, panels
from facespace.core.methods.base import Arrays, TrainingSet, subspace
from facespace.core.methods.discriminant import solve, supervised_bytes
from facespace.core.methods.ifface import COMPONENTS
from facespace.core.methods.params import Param
from facespace.core.methods.single import SingleSubspace
from facespace.core.methods.whitening import Whitening, by_cholesky, by_principal_axes

DEFAULT_SHRINKAGE = {"embedding": 4.0, "pixels": 1.0}


class RegularizedIFFace(SingleSubspace):
    name = "ifface-regularized"
    summary = (
        "Plays down the ways in which photos of one person differ, then matches to the nearest "
        "person's mean by cosine."
    )
    parameters = (
        Param(
            "shrinkage",
            "number",
            None,
            "Added to the within-class covariance, in units of its mean variance. More is closer "
            "to no training. By default, 4 for ordinary photos and 1 for pixels.",
            0.0001,
            10_000,
        ),
        COMPONENTS,
    )

    @property
    def metric(self) -> Literal["cosine", "l2"]:
        return "cosine"

    @property
    def dimensions(self) -> int:
        return len(self.arrays()["mean"]) if self._learned_nothing else super().dimensions

    def basis(self, count: int) -> Floats:
        return np.empty((0, self.dimensions)) if self._learned_nothing else super().basis(count)

    def _transform(self, rows: Floats) -> Floats:
        return rows if self._learned_nothing else super()._transform(rows)

    @property
    def _learned_nothing(self) -> bool:
        """With no within-class variance the projection is the identity, which is not stored."""
        return "projection" not in self.arrays()

    def _fit(self, training: TrainingSet) -> Arrays:
        if self.params["shrinkage"] is None:
            self.params["shrinkage"] = DEFAULT_SHRINKAGE[training.kind]
        origin = np.zeros(training.features.shape[1], np.float32)
        if training.n_subjects == len(training.features):
            return {"mean": origin}
        whitening = self._whiten(training)
        if whitening is None:
            return {"mean": origin}
        ratios, vectors = solve(whitening.between)
        axes = whitening.axes
        _rotate(axes, vectors)
        # All other directions have ν = 1, and so unit within-class variance as they are.
        axes[:, : len(ratios)] /= np.sqrt(np.maximum(ratios, NEGLIGIBLE))
        projection = np.ascontiguousarray(axes[:, : self.params["components"]])
        return subspace(origin if training.kind == "embedding" else whitening.mean, projection)

    def _whiten(self, training: TrainingSet) -> Whitening | None:
        problem = training.features, training.classes, self.params["shrinkage"]
        # Embeddings are already angles about the origin, in a space that later subjects will
        # need all of, so they are neither centred nor cut down to the span of these images.
        if training.kind == "embedding":
            return by_principal_axes(*problem, complete=True)
        # Directions past the first c − 1 tie. If only some are kept, the axes decide which.
        cuts_a_tie = (self.params["components"] or 0) >= training.n_subjects
        if is_large(min(training.features.shape)) and not cuts_a_tie:
            return by_cholesky(*problem)
        return by_principal_axes(*problem)

    def _fit_bytes(self, n_images: int, n_subjects: int, n_features: int) -> int:
        return supervised_bytes(n_images, n_subjects, n_features, n_images)


def _rotate(axes: Floats, vectors: Floats) -> None:
    """Turn the (d, p) axes in place, so that the first r are axes @ vectors.

    The block Householder reflection I − Y W Yᵀ swaps the span of the (p, r) orthonormal `vectors`
    with that of the first r axes. So its other columns are the orthonormal complement, and no
    p × p matrix need be formed. Y is `vectors`, with `turn` added to the first r rows.
    """
    count = vectors.shape[1]
    left, singular, right = np.linalg.svd(vectors[:count])
    turn = (left @ right).astype(np.float32)
    weights = ((right.T / (1 + singular)) @ right).astype(np.float32)
    vectors = vectors.astype(np.float32)
    for panel in panels(len(axes)):
        rows = axes[panel]
        leading = rows @ vectors
        rows[:, count:] -= (leading + rows[:, :count] @ turn) @ weights @ vectors[count:].T
        rows[:, :count] = leading
