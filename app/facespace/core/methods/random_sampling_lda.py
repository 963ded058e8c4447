"""Random sampling LDA (Wang and Tang, 2004), as Chawla and Bowyer describe it in section 2.3."""

import numpy as np

from facespace.core.arrays import Floats
from facespace.core.methods.base import Arrays, TrainingSet, subspace
from facespace.core.methods.discriminant import (
    require_two_subjects,
    supervised_bytes,
    unit_directions,
)
from facespace.core.methods.ensemble import COMBINE, SEED, Ensemble, members_param, stack_members
from facespace.core.methods.params import direction_count
from facespace.core.methods.pca import FaceSpace
from facespace.errors import InvalidParams


class RandomSamplingLDA(Ensemble):
    name = "random-sampling-lda"
    summary = (
        "Wang and Tang's ensemble: each member is a discriminant on the leading principal axes "
        "and some random others."
    )
    parameters = (
        members_param(20),
        direction_count("fixed", 50, "Leading principal axes that every member uses.", 0),
        direction_count("random", 50, "Other principal axes that each member draws.", 0),
        COMBINE,
        SEED,
    )

    def __init__(self, /, **params: object) -> None:
        super().__init__(**params)
        if self.params["fixed"] + self.params["random"] < 2:
            raise InvalidParams("A member needs two directions. Raise fixed or random.")

    def basis(self, count: int) -> Floats:
        """The first member's directions."""
        arrays = self.arrays()
        directions: Floats = arrays["projection"] @ arrays["member_projections"][0, :, :count]
        return directions.T

    def _fit(self, training: TrainingSet) -> Arrays:
        require_two_subjects(self.name, training.classes)
        space = FaceSpace(training.features)
        space.require_variance()
        between = space.between(training.classes)
        leading, others = np.split(np.arange(space.rank), [self.params["fixed"]])
        random = np.random.default_rng(self.params["seed"])
        size = min(self.params["random"], len(others))
        draws = [
            np.concatenate([leading, random.choice(others, size, replace=False)])
            for _ in range(self.params["members"])
        ]
        problems = ((between[:, axes], space.variances[axes]) for axes in draws)
        used = np.unique(draws)
        projections = []
        for axes, mix in zip(draws, training.mapper(_fit_member, problems), strict=True):
            projections.append(np.zeros((len(used), mix.shape[1]), np.float32))
            projections[-1][np.searchsorted(used, axes)] = mix
        origins = [np.zeros(projection.shape[1]) for projection in projections]
        shared = subspace(space.mean, space.axes(used))
        return {**shared, **stack_members(projections, origins)}

    def _fit_bytes(self, n_images: int, n_subjects: int, n_features: int) -> int:
        members, fixed, random = (int(self.params[n]) for n in ("members", "fixed", "random"))
        n_axes = min(n_images, n_features)
        used = min(n_axes, fixed + members * random)
        drawn = min(n_axes, fixed + random)
        results = members * (2 * 4 * used * min(n_subjects, drawn) + 24 * drawn)
        return supervised_bytes(n_images, n_subjects, n_features, used) + results


def _fit_member(problem: tuple[Floats, Floats]) -> Floats:
    """Fit one member in the inverse form, which is sound with more axes than spare images."""
    return unit_directions(*problem)[1]
