"""Eigenfaces (Turk and Pentland, 1991): the single classifier of Chawla and Bowyer."""

from typing import Literal

import numpy as np

from facespace.core.methods.base import Arrays, TrainingSet, subspace
from facespace.core.methods.params import Param
from facespace.core.methods.pca import DROP_FIRST, KEEP, FaceSpace, face_space_bytes, kept_axes
from facespace.core.methods.single import SingleSubspace


class Eigenfaces(SingleSubspace):
    name = "eigenfaces"
    summary = "Principal components, matched to the nearest photo. It does not use the names."
    per_image = True
    parameters = (
        KEEP,
        DROP_FIRST,
        Param(
            "metric",
            "string",
            "mahcosine",
            "mahcosine is the cosine once each axis has unit variance; l2 is plain distance.",
            choices=("mahcosine", "l2"),
        ),
    )

    @property
    def metric(self) -> Literal["cosine", "l2"]:
        return "l2" if self.params["metric"] == "l2" else "cosine"

    def _fit(self, training: TrainingSet) -> Arrays:
        space = FaceSpace(training.features)
        space.require_variance()
        axes = kept_axes(space.rank, self.params["keep"], self.params["drop_first"])
        scales = 1 / np.sqrt(space.variances[axes]) if self.metric == "cosine" else 1
        return subspace(space.mean, space.axes(axes, scales))

    def _fit_bytes(self, n_images: int, n_subjects: int, n_features: int) -> int:
        return face_space_bytes(n_images, n_features, 4 * n_features * min(n_images, n_features))
