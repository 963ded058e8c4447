"""Embeddings: the population's impostor scores, raised where a gallery shows they are too low."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.rows import mean_rows, run_lengths, run_starts
from facespace.core.threshold import quality
from facespace.core.threshold.comparator import Scales
from facespace.core.threshold.normal import STANDARD, Normal, Strictest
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
# Two poor faces score this many deviations higher than two good ones, where strangers get named.
# That counts for as much as so many pairs of a gallery's own poor subjects.
_BOTH_POOR, _PAIRS_FOR_POOR = 0.9, 1


@dataclass(frozen=True)
class EmbeddingImpostors:
    """Strangers' scores by the population or by the gallery's own photos, whichever is stricter."""

    population: Population
    prior: Floats | float = 1  # how common each of the population's sets is in the gallery
    observed: Normal = STANDARD
    both_poor: float = _BOTH_POOR

    def scales(self, photos: Floats, owners: Integers) -> Scales:
        return self.population.scales(photos, owners, self.prior)

    def chance(self, score: float) -> float:
        return Strictest([STANDARD, self.observed]).chance(score)

    def level(self, chance: float) -> float:
        return Strictest([STANDARD, self.observed]).level(chance)

    def against(self, photos: Floats, widening: float) -> Callable[[Floats], Strictest]:
        """A stranger can score high by looking like the subject, or by being as poor.

        The first takes detail, so it fades as the probe gets poorer than the subject's photos.
        """
        population, owners = self.population, np.zeros(len(photos), np.int64)
        shortest = float(quality.relative_lengths(photos, population.good_length).min())
        own_poorness = population.templates(photos, owners)[1].item()
        scale, usual = self.scales(photos, owners), population.unrelated
        mean, deviation = scale.means.item(), widening * scale.deviations.item()
        unrelated = Normal(usual.mean, widening * usual.deviation)
        look_alikes = [
            Normal(mean + deviation * each.mean, deviation * each.deviation)
            for each in (STANDARD, self.observed)
        ]

        def for_probe(probe: Floats) -> Strictest:
            length = float(quality.relative_lengths(probe, population.good_length))
            length = shortest if math.isnan(length) else length  # the strictest guess
            lost = quality.lost_detail(length, shortest)
            poor = float(quality.poorness(length)) * own_poorness
            raised = unrelated.mean + self.both_poor * poor * unrelated.deviation
            faded = [each.toward(unrelated, lost) for each in look_alikes]
            return Strictest([*faded, Normal(raised, unrelated.deviation)])

        return for_probe


class EmbeddingComparator:
    """A probe's score is its cosine to the mean of a subject's photos, all of them projected.

    Embeddings come at the length that the network gave them, which tells their quality.
    """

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

    def templates(self, photos: Floats, owners: Integers) -> Floats:
        return self.population.templates(photos, owners)[0]

    def poorness(self, features: Floats) -> Floats:
        return self.population.poorness(features)

    def for_model(self, features: Floats) -> Floats:
        return unit_rows(features)

    def scores(self, probe: Floats, photos: Floats, owners: Integers) -> list[float]:
        cosines = self.templates(photos.astype(float), owners) @ self.project(probe.astype(float))
        return [max(-1.0, min(1.0, cosine)) for cosine in cosines.tolist()]

    def pairs(self, source: Floats, probes: Floats, rate: float) -> tuple[Floats, Floats]:
        """One (d,) face against (n, d) others, outside any gallery: n scores and n thresholds."""
        population, faces = self.population, np.vstack([source, probes])
        projected, poor = self.project(faces), population.poorness(faces)
        own = population.scales(faces, np.arange(len(faces))).scores(STANDARD.level(rate))
        unrelated = population.unrelated
        as_poor = unrelated.level(rate) + _BOTH_POOR * poor * poor[0] * unrelated.deviation
        # The stricter of each pair's two, so that it doesn't matter which face is the source.
        thresholds = np.maximum(np.maximum(own, own[0]), as_poor)
        return (projected[1:] @ projected[0]).clip(-1, 1), thresholds[1:]

    def rival_score(self, score: float, photos: Floats) -> float:
        """The mean cosine to the single photos, unless misfiled ones drag that down."""
        length = float(np.linalg.norm(self.project(photos).mean(axis=0)))
        return score * max(length, math.sqrt(self.population.agreement))

    def tries(self, photos_each: float, sampled_each: float) -> float:
        return 1.0

    def calibrate(self, photos: Floats, owners: Integers) -> EmbeddingImpostors:
        """By the population, standard scores are standard normal. The gallery may show more."""
        if not len(owners):
            return EmbeddingImpostors(self.population)
        projected = self.project(photos)
        means, _ = mean_rows(projected, owners)
        nearness = self.population.nearness(mean_rows(unit_rows(photos), owners)[0])
        prior = nearness.sum(axis=0) + _SUBJECTS_PER_SET
        scales = self.population.scales(photos, owners, prior)
        templates, poor_templates = self.population.templates(photos, owners)
        cosines = projected @ templates.T
        standard = scales.standard(cosines)
        different, pairs = _between_different_people(standard, owners)
        scores, both_poor = standard[different], _BOTH_POOR
        mean = _SAME_CAMERA * self._unusual_agreement(means, run_lengths(owners))
        variance = 1.0
        if pairs:
            above = np.maximum(scores - scores.mean(), 0)  # only the upper half names strangers
            mean += (scores.mean() - mean) * pairs / (pairs + _PAIRS_FOR_MEAN)
            variance += (2 * np.square(above).mean() - 1) * pairs / (pairs + _PAIRS_FOR_DEVIATION)
            poor = np.outer(self.population.poorness(photos), poor_templates)[different]
            both_poor = self._both_poor(cosines[different], poor, pairs)
        observed = Normal(float(mean), math.sqrt(variance))
        return EmbeddingImpostors(self.population, prior, observed, both_poor)

    def _both_poor(self, cosines: Floats, poor: Floats, pairs: int) -> float:
        """The slope of impostor scores against both sides' poorness, if it is steeper than usual.

        Some cameras, as at night, make all faces much more alike than others do.
        """
        unrelated = self.population.unrelated
        excess = (cosines - unrelated.mean) / unrelated.deviation - _BOTH_POOR * poor
        steeper = np.mean(poor * excess) / (np.mean(poor**2) + _PAIRS_FOR_POOR / pairs)
        return _BOTH_POOR + max(float(steeper), 0)

    def _unusual_agreement(self, means: Floats, counts: Integers) -> float:
        """0 if the median subject's photos agree no more than usual, and 1 if they are copies."""
        usual, several = self.population.agreement, counts > 1
        # The squared length of a mean of n unit rows gives their mean dot product.
        agreements = (counts * np.square(means).sum(axis=1) - 1) / np.maximum(counts - 1, 1)
        excess = float(np.median(np.where(several, agreements, usual))) - usual
        return excess / (1 - usual) if excess > 0 and usual < 1 else 0.0


def _between_different_people(standard: Floats, owners: Integers) -> tuple[NDArray[np.bool_], int]:
    """Which scores of each photo against each subject are impostors', and of how many pairs.

    Two subjects can share a person, by a second name or a misfiled photo. Such pairs are left out,
    or they would raise the threshold for everyone.
    """
    best = np.maximum.reduceat(standard, run_starts(owners))
    different = np.maximum(best, best.T) < SAME_PERSON
    np.fill_diagonal(different, False)
    return np.repeat(different, run_lengths(owners), axis=0), int(different.sum()) // 2
