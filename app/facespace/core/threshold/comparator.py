"""What each kind of features provides, and the step from one comparison to a whole search."""

import math
from dataclasses import dataclass
from typing import Protocol

from facespace.core.arrays import Floats, Integers


class Impostors(Protocol):
    """The distribution of a stranger's score against one subject."""

    def chance(self, score: float) -> float:
        """The share of scores that are this high or higher."""

    def level(self, chance: float) -> float:
        """The score that this share reaches."""


class Judge(Protocol):
    """Gives the score that decides. It is the same under every model, which only ranks.

    In `photos` and `owners`, each subject's rows are adjacent.
    """

    lowest_rate: float
    scores_by_cosine: bool
    # A gallery is calibrated on this many subjects, and on this many photos of each.
    sample_subjects: int
    sample_photos: int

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
    """A stranger's best score in so many independent tries."""

    impostors: Impostors
    tries: float

    def threshold(self, rate: float) -> float:
        once = -math.expm1(math.log1p(-rate) / self.tries)
        return self.impostors.level(once)

    def chance(self, score: float) -> float:
        once = self.impostors.chance(score)
        return 1.0 if once >= 1 else -math.expm1(self.tries * math.log1p(-once))
