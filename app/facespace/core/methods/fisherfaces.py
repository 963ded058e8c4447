"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997): the baseline of Zhuang and Dai."""

from facespace.core.methods.algebra import NEGLIGIBLE
from facespace.core.methods.base import Arrays, TrainingSet, subspace
from facespace.core.methods.discriminant import (
    require_two_subjects,
    supervised_bytes,
    unit_directions,
)
from facespace.core.methods.params import direction_count
from facespace.core.methods.pca import FaceSpace
from facespace.core.methods.single import SingleSubspace
from facespace.errors import CannotTrain


class Fisherfaces(SingleSubspace):
    name = "fisherfaces"
    summary = "PCA, then Fisher's discriminant, matched to the nearest person's mean by distance."
    parameters = (
        direction_count(
            "pca_components", None, "Principal axes to keep. By default, photos minus people."
        ),
        direction_count(
            "components", None, "Discriminant directions to keep. By default, people minus one."
        ),
    )

    def _fit(self, training: TrainingSet) -> Arrays:
        require_two_subjects(self.name, training.classes)
        spare_images = len(training.features) - training.n_subjects
        if spare_images == 0:
            raise CannotTrain(
                "The within-class matrix is singular, because each person has one photo. "
                "Add more photos, or use ifface, which works with one."
            )
        space = FaceSpace(training.features)
        space.require_variance()
        count = min(self.params["pca_components"] or spare_images, space.rank)
        axes = slice(count)
        ratios, mix = unit_directions(
            space.between(training.classes)[:, axes], space.variances[axes]
        )
        if ratios[0] < NEGLIGIBLE:
            raise CannotTrain(
                f"The within-class matrix is singular after PCA to {count} directions, so "
                "Fisher's criterion has no solution; repeated photos are the usual cause. "
                "Use ifface, which is made for this case, or lower pca_components."
            )
        mix = mix[:, : self.params["components"]]
        return subspace(space.mean, space.directions(axes, mix))

    def _fit_bytes(self, n_images: int, n_subjects: int, n_features: int) -> int:
        return supervised_bytes(n_images, n_subjects, n_features, n_subjects)
