"""What each kind of features provides, and the step from one comparison to a whole search."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.kinds import Kind


@dataclass(frozen=True)
class Scales:
    """The mean and the deviation of strangers' scores against each of some subjects.

    A standard score counts deviations above the mean, so it compares between subjects.
    """

    means: Floats
    deviations: Floats

    @classmethod
    def identity(cls, subjects: int) -> "Scales":
        """The scales of scores that are standard already."""
        return cls(np.zeros(subjects), np.ones(subjects))

    def standard(self, scores: Floats | float) -> Floats:
        """The last axis of `scores` runs over the subjects."""
        return (scores - self.means) / self.deviations

    def scores(self, standard: float) -> Floats:
        return self.means + self.deviations * standard


class Distribution(Protocol):
    """What strangers score in one comparison."""

    def chance(self, score: float) -> float:
        """The share of strangers' scores that are this high or higher."""

    def level(self, chance: float) -> float:
        """The score that this share of strangers reaches."""


class Impostors(Distribution, Protocol):
    """How strangers score in one gallery, in standard scores."""

    def scales(self, photos: Floats, owners: Integers) -> Scales:
        """The scales of the subjects who own these photos."""

    def against(self, photos: Floats, widening: float) -> Callable[[Floats], Distribution]:
        """The plain scores of strangers against one subject's photos, by a probe's quality."""


class Comparator(Protocol):
    """Gives the score that decides. It is the same under every model, which only ranks.

    In `photos` and `owners`, each subject's rows are adjacent.
    """

    kind: Kind
    lowest_rate: float
    # A gallery is calibrated on this many subjects, and on this many photos of each.
    sample_subjects: int
    sample_photos: int

    @property
    def extreme_scales(self) -> Scales:
        """Every subject's scale is a weighted average of these."""

    def project(self, features: Floats) -> Floats:
        """The rows that the untrained matcher ranks by cosine."""

    def templates(self, photos: Floats, owners: Integers) -> Floats:
        """The untrained matcher's unit row for each subject."""

    def poorness(self, features: Floats) -> Floats:
        """From 0 for a good face, or one of unknown quality, to 1 for a poor one."""

    def for_model(self, features: Floats) -> Floats:
        """The features as a model was trained on them."""

    def scores(self, probe: Floats, photos: Floats, owners: Integers) -> list[float]:
        """The probe's score against each subject."""

    def rival_score(self, score: float, photos: Floats) -> float:
        """The score against one photo that is as strong as this score against these photos."""

    def calibrate(self, photos: Floats, owners: Integers) -> Impostors | None:
        """Estimate from a sample of a gallery. None if the sample is too small to tell."""

    def tries(self, photos_each: float, sampled_each: float) -> float:
        """How many calibrated comparisons one subject with this many photos is worth."""


@dataclass(frozen=True)
class Odds:
    """The distribution of a stranger's best score over `tries` independent comparisons."""

    impostors: Distribution
    tries: float

    def threshold(self, rate: float) -> float:
        once = -math.expm1(math.log1p(-rate) / self.tries)
        return self.impostors.level(once)

    def chance(self, score: float) -> float:
        once = self.impostors.chance(score)
        return 1.0 if once >= 1 else -math.expm1(self.tries * math.log1p(-once))
