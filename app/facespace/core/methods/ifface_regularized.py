"""IFFace with a regularized within-class covariance in place of the selection step.

This is not the paper's method. With all directions kept it is within-class covariance
normalisation (WCCN), written in a basis that has the most discriminating directions first.
"""

from typing import Literal

import numpy as np

from facespace.core.arrays import Floats
from facespace.core.methods.algebra import NEGLIGIBLE
from facespace.core.methods.base import Arrays, Training, subspace
from facespace.core.methods.discriminant import solve, supervised_bytes
from facespace.core.methods.ifface import COMPONENTS
from facespace.core.methods.params import Param
from facespace.core.methods.pca import ALL, FaceSpace
from facespace.core.methods.single import SingleSubspace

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

    def _fit(self, training: Training) -> Arrays:
        if self.params["shrinkage"] is None:
            self.params["shrinkage"] = DEFAULT_SHRINKAGE[training.kind]
        origin = np.zeros(training.features.shape[1], np.float32)
        if training.n_subjects == len(training.features):
            return {"mean": origin}
        # Embeddings are already angles about the origin, in a space that later subjects will
        # need all of, so they are neither centred nor cut down to the span of these images.
        embedded = training.kind == "embedding"
        space = FaceSpace(training.features, complete=embedded)
        between = space.between(training.classes)
        within = space.variances.sum() - np.vdot(between, between)
        if within <= NEGLIGIBLE * space.variances.sum():
            return {"mean": origin}

        total = space.variances + self.params["shrinkage"] * within / space.rank
        ratios, vectors = solve(between, total)
        del between
        count = min(self.params["components"] or space.rank, space.rank)
        leading = vectors[:, :count] / np.sqrt(np.maximum(ratios[:count], NEGLIGIBLE))
        # All other directions have ν = 1, and so unit within-class variance as they are.
        others = slice(len(ratios), count)
        normals, weights = _reflection(vectors)
        pull = weights @ vectors[others].T

        def mix(rows: Floats) -> Floats:
            whitened = rows / np.sqrt(total)
            return np.hstack([whitened @ leading, whitened[:, others] - whitened @ normals @ pull])

        return subspace(origin if embedded else space.mean, space.directions(ALL, mix))

    def _fit_bytes(self, n_images: int, n_subjects: int, n_features: int) -> int:
        return supervised_bytes(n_images, n_subjects, n_features, n_images)


def _reflection(vectors: Floats) -> tuple[Floats, Floats]:
    """Y and W of the block Householder reflection I − Y W Yᵀ that completes a basis.

    It swaps the span of the (p, r) orthonormal `vectors` with that of the first r axes, so its
    other columns are the orthonormal complement, and no p × p matrix need be formed.
    """
    count = vectors.shape[1]
    left, singular, right = np.linalg.svd(vectors[:count])
    normals = vectors.copy()
    normals[:count] += left @ right
    return normals, (right.T / (1 + singular)) @ right
