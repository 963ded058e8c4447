"""Embeddings: the population's impostor scores, raised where a gallery shows they are too low."""

import math
from dataclasses import dataclass

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.rows import mean_rows, run_lengths, run_starts
from facespace.core.threshold.comparator import Scales
from facespace.core.threshold.normal import STANDARD, Normal
from facespace.core.threshold.population import Population
from facespace.kinds import Kind

# Two faces with this standard score are taken for one person, as strangers hardly ever reach it.
SAME_PERSON = 6.0
# The population counts for as much as this many pairs of a gallery's own subjects. A mean can be
# told from far fewer pairs than a deviation can.
_PAIRS_FOR_MEAN, _PAIRS_FOR_DEVIATION = 5, 50
# A subject who lies between sets more likely belongs to the one that is common in the gallery. Each
# set starts with this many subjects, so that a small gallery doesn't decide that.
_SUBJECTS_PER_SET = 5
# Photos of one sitting agree more than usual, and strangers in front of the same camera share some
# of that. If the photos agreed perfectly, strangers would score about this many deviations higher.
_SAME_CAMERA = 1.5


@dataclass(frozen=True)
class EmbeddingImpostors:
    """Whichever lets fewer strangers in: the population, or what the gallery itself shows."""

    population: Population
    prior: Floats | float  # how common each of the population's sets is in the gallery
    observed: Normal

    def scales(self, photos: Floats, owners: Integers) -> Scales:
        return self.population.scales(photos, owners, self.prior)

    def chance(self, score: float) -> float:
        return max(STANDARD.chance(score), self.observed.chance(score))

    def level(self, chance: float) -> float:
        return max(STANDARD.level(chance), self.observed.level(chance))


class EmbeddingComparator:
    """A probe's score is its cosine to the mean of a subject's photos, all of them projected."""

    kind: Kind = "embedding"
    lowest_rate = 1e-4
    sample_subjects = 128
    sample_photos = 8

    def __init__(self, population: Population) -> None:
        self.population = population

    @property
    def extreme_scales(self) -> Scales:
        return self.population.extreme_scales

    def project(self, features: Floats) -> Floats:
        return self.population.project(features)

    def scores(self, probe: Floats, photos: Floats, owners: Integers) -> list[float]:
        rows = self.project(np.concatenate([photos, probe[None]], dtype=float))
        templates = unit_rows(np.add.reduceat(rows[:-1], run_starts(owners)))
        return [max(-1.0, min(1.0, cosine)) for cosine in (templates @ rows[-1]).tolist()]

    def pairs(self, source: Floats, probes: Floats, rate: float) -> tuple[Floats, Floats]:
        """One (d,) face against (n, d) others, outside any gallery: n scores and n thresholds."""
        faces = unit_rows(np.vstack([source, probes]))
        projected = self.project(faces)
        thresholds = self.population.scales(faces, np.arange(len(faces))).scores(
            STANDARD.level(rate)
        )
        # The stricter of each pair's two, so that it doesn't matter which face is the source.
        return (projected[1:] @ projected[0]).clip(-1, 1), np.maximum(thresholds[1:], thresholds[0])

    def rival_score(self, score: float, photos: Floats) -> float:
        """The mean cosine to the single photos, unless misfiled ones drag that down."""
        length = float(np.linalg.norm(self.project(photos).mean(axis=0)))
        return score * max(length, math.sqrt(self.population.agreement))

    def tries(self, photos_each: float, sampled_each: float) -> float:
        return 1.0

    def calibrate(self, photos: Floats, owners: Integers) -> EmbeddingImpostors:
        """By the population, standard scores are standard normal. The gallery may show more."""
        if not len(owners):
            return EmbeddingImpostors(self.population, 1, STANDARD)
        projected = self.project(photos)
        means, _ = mean_rows(projected, owners)
        nearness = self.population.nearness(mean_rows(unit_rows(photos), owners)[0])
        prior = nearness.sum(axis=0) + _SUBJECTS_PER_SET
        scales = self.population.scales(photos, owners, prior)
        standard = scales.standard(projected @ unit_rows(means).T)
        scores, pairs = _between_different_people(standard, owners)
        mean = _SAME_CAMERA * self._unusual_agreement(means, run_lengths(owners))
        variance = 1.0
        if pairs:
            above = np.maximum(scores - scores.mean(), 0)  # only the upper half names strangers
            mean += (scores.mean() - mean) * pairs / (pairs + _PAIRS_FOR_MEAN)
            variance += (2 * np.square(above).mean() - 1) * pairs / (pairs + _PAIRS_FOR_DEVIATION)
        return EmbeddingImpostors(self.population, prior, Normal(float(mean), math.sqrt(variance)))

    def _unusual_agreement(self, means: Floats, counts: Integers) -> float:
        """0 if the median subject's photos agree no more than usual, and 1 if they are copies."""
        usual, several = self.population.agreement, counts > 1
        # The squared length of a mean of n unit rows gives their mean dot product.
        agreements = (counts * np.square(means).sum(axis=1) - 1) / np.maximum(counts - 1, 1)
        excess = float(np.median(np.where(several, agreements, usual))) - usual
        return excess / (1 - usual) if excess > 0 and usual < 1 else 0.0


def _between_different_people(standard: Floats, owners: Integers) -> tuple[Floats, int]:
    """Of each photo against each subject, the impostor scores; and how many pairs they cover.

    Two subjects can share a person, by a second name or a misfiled photo. Such pairs are left out,
    or they would raise the threshold for everyone.
    """
    best = np.maximum.reduceat(standard, run_starts(owners))
    different = np.maximum(best, best.T) < SAME_PERSON
    np.fill_diagonal(different, False)
    return standard[np.repeat(different, run_lengths(owners), axis=0)], int(different.sum()) // 2
