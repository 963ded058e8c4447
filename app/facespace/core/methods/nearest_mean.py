"""The untrained matcher as a method, so that evaluation can show what training adds."""

from typing import Literal

import numpy as np

from facespace.core.arrays import Floats
from facespace.core.methods.base import Arrays, TrainingSet
from facespace.core.methods.single import SingleSubspace


class NearestMean(SingleSubspace):
    name = "nearest-mean"
    summary = "No training: the cosine to the mean of each person's photos."
    parameters = ()

    @property
    def metric(self) -> Literal["cosine", "l2"]:
        return "cosine"

    @property
    def dimensions(self) -> int:
        return len(self.arrays()["mean"])

    def basis(self, count: int) -> Floats:
        return np.empty((0, self.dimensions), np.float32)

    def _transform(self, rows: Floats) -> Floats:
        return rows

    def _fit(self, training: TrainingSet) -> Arrays:
        return {"mean": np.zeros(training.features.shape[1], np.float32)}

    def _fit_bytes(self, n_images: int, n_subjects: int, n_features: int) -> int:
        return 4 * n_features
