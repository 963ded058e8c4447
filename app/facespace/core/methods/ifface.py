"""IFFace: Zhuang and Dai, "Inverse Fisher discriminate criteria...", 2005, section 2."""

import numpy as np

from facespace.core.methods.base import Arrays, TrainingSet, subspace
from facespace.core.methods.discriminant import (
    require_two_subjects,
    supervised_bytes,
    unit_directions,
)
from facespace.core.methods.params import Param, direction_count
from facespace.core.methods.pca import FaceSpace
from facespace.core.methods.single import SingleSubspace
from facespace.errors import CannotTrain

COMPONENTS = direction_count("components", None, "Directions to keep, best first. By default, all.")


class IFFace(SingleSubspace):
    name = "ifface"
    summary = "Zhuang and Dai's inverse Fisher criterion, matched to the nearest person's mean."
    parameters = (
        COMPONENTS,
        Param(
            "selection_ratio",
            "number",
            1.0,
            "A principal axis is used if its between-class variance is more than this many times "
            "its within-class variance.",
            0,
            1000,
        ),
    )

    def _fit(self, training: TrainingSet) -> Arrays:
        require_two_subjects(self.name, training.classes)
        space = FaceSpace(training.features)
        space.require_variance()
        between = space.between(training.classes)
        apart = np.einsum("ij,ij->j", between, between)
        ratio = self.params["selection_ratio"]
        selected = np.flatnonzero(apart > ratio * (space.variances - apart))
        if len(selected) == 0:
            raise CannotTrain(
                f"No principal axis varies over {ratio:g} times as much between people as "
                "within them, so ifface selects none. Lower selection_ratio, or use "
                "ifface-regularized."
            )
        # The paper has at most c − 1 axes selected. There can be more; the surplus has ν = 1.
        _, mix = unit_directions(between[:, selected], space.variances[selected])
        mix = mix[:, : self.params["components"]]
        return subspace(space.mean, space.directions(selected, mix))

    def _fit_bytes(self, n_images: int, n_subjects: int, n_features: int) -> int:
        return supervised_bytes(n_images, n_subjects, n_features, n_subjects)
