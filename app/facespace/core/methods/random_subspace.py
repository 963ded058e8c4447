"""Random subspaces: Chawla and Bowyer, "Ensembles in face recognition", 2005, section 2.3."""

from functools import partial

import numpy as np

from facespace.core.arrays import Floats
from facespace.core.methods.base import Arrays, TrainingSet, subspace
from facespace.core.methods.ensemble import COMBINE, SEED, Ensemble, members_param, stack_members
from facespace.core.methods.params import share
from facespace.core.methods.pca import (
    ALL,
    DROP_FIRST,
    KEEP,
    FaceSpace,
    face_space_bytes,
    kept_axes,
    share_of,
)
from facespace.errors import CannotTrain


class RandomSubspace(Ensemble):
    name = "random-subspace"
    summary = (
        "Chawla and Bowyer's ensemble: each member matches the nearest photo by MahCosine on a "
        "random share of the principal axes."
    )
    parameters = (
        members_param(100),
        share("fraction", 0.25, "Share of the kept axes that each member uses; two at least."),
        KEEP,
        DROP_FIRST,
        COMBINE,
        share("subsample", 1.0, "Below 1, each member does its own PCA on this share of photos."),
        SEED,
    )

    def _fit(self, training: TrainingSet) -> Arrays:
        space = FaceSpace(training.features)
        space.require_variance()
        axes = kept_axes(space.rank, self.params["keep"], self.params["drop_first"])
        seeds = np.random.SeedSequence(self.params["seed"]).spawn(self.params["members"])
        if self.params["subsample"] < 1:
            return self._fit_on_subsamples(space, seeds, training)
        deviations = np.sqrt(space.variances[axes])
        mask = np.zeros((len(seeds), len(deviations)), bool)
        for row, seed in zip(mask, seeds, strict=True):
            size = share_of(len(row), self.params["fraction"])
            row[np.random.default_rng(seed).choice(len(row), size, replace=False)] = True
        projection = space.axes(axes, 1 / deviations)
        return {**subspace(space.mean, projection), "mask": mask}

    def _fit_on_subsamples(
        self, space: FaceSpace, seeds: list[np.random.SeedSequence], training: TrainingSet
    ) -> Arrays:
        # Every subsample lies in the span of all the images, so members work on coordinates
        # there, not on pixels. Sorting keeps the draw independent of the order of enrollment.
        points = space.coordinates()
        points = points[np.argsort(np.einsum("ij,ij->i", points, points))]
        settings = {name: self.params[name] for name in ("subsample", "keep", "fraction")}
        fit = partial(_fit_member, points, drop_first=self.params["drop_first"], **settings)
        projections, origins = zip(*training.mapper(fit, seeds), strict=True)
        shared = subspace(space.mean, space.axes(ALL))
        return {**shared, **stack_members(projections, origins)}

    def _fit_bytes(self, n_images: int, n_subjects: int, n_features: int) -> int:
        n_axes, members = min(n_images, n_features), self.params["members"]
        needed = 4 * n_features * n_axes + members * n_axes
        if self.params["subsample"] < 1:
            drawn = share_of(n_images, self.params["subsample"])
            kept = share_of(min(drawn, n_axes), self.params["keep"])
            results = 2 * 4 * members * (n_axes + 1) * share_of(kept, self.params["fraction"])
            one_member = 8 * drawn * n_axes + face_space_bytes(drawn, n_axes, 8 * n_axes * kept)
            needed += 2 * 8 * n_images * n_axes + results + one_member
        return face_space_bytes(n_images, n_features, needed)


def _fit_member(
    points: Floats,
    seed: np.random.SeedSequence,
    *,
    subsample: float,
    keep: float,
    drop_first: int,
    fraction: float,
) -> tuple[Floats, Floats]:
    """One member's whitening projection and origin, from its own share of the images."""
    random = np.random.default_rng(seed)
    drawn = random.choice(len(points), share_of(len(points), subsample), replace=False)
    space = FaceSpace(points[drawn])
    if space.rank <= drop_first:
        raise CannotTrain(
            f"A member's {len(drawn)} photos span {space.rank} directions, which leaves it none "
            "to use. Raise subsample, or lower drop_first."
        )
    kept = np.arange(space.rank)[kept_axes(space.rank, keep, drop_first)]
    axes = random.choice(kept, share_of(len(kept), fraction), replace=False)
    projection = space.axes(axes, 1 / np.sqrt(space.variances[axes]))
    return projection, space.mean @ projection
