"""Pixels: no population is known in advance, so a gallery's subjects stand in for strangers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.rows import mean_rows, run_lengths, run_starts
from facespace.core.threshold.comparator import Scales
from facespace.kinds import Kind

# Fewer people have too few pairs among them to show how alike two can be.
FEWEST_SUBJECTS = 8
# Neighbouring pixels are averaged into about this many strips: eight each in a 92×112 image.
_STRIPS = 1288
# Two strips stop agreeing when they differ by π/24 of their images' mean brightness.
_FREQUENCY = 12
# The share of scores to which the tail is fitted.
_TAIL = 0.15
# A pair this many times further above the median than the tail's start may be one person.
_OUTLIER = 6
_LEAST_SCALE = 0.005


def phases(images: Floats) -> Floats:
    """Unit rows whose dot product is the mean of cos(frequency · difference) over the strips.

    A strip counts the same however wrong it is, so the score measures how much of two images
    agrees. The plain cosine is ruled by their largest differences, and tells people apart far less.
    """
    width = max(1, images.shape[1] // _STRIPS)
    count = images.shape[1] // width
    strips = np.einsum("ijk->ij", images[:, : count * width].reshape(len(images), count, width))
    brightness = np.abs(strips).mean(axis=1, keepdims=True)
    strips = strips * (_FREQUENCY / np.where(brightness > 0, brightness, 1))
    rows = np.empty((len(images), 2 * count), np.float32)
    np.cos(strips, out=rows[:, :count])
    np.sin(strips, out=rows[:, count:])
    rows /= math.sqrt(count)
    return rows


@dataclass(frozen=True)
class Tail:
    """Observed scores up to the tail's start, and an exponential tail above it.

    The tail's scale is itself estimated, from so many pairs. Averaging over what it might be gives
    a Lomax distribution, which is wider when the pairs are few.
    """

    body: Floats  # evenly spaced quantiles, the last of which starts the tail
    scale: float
    pairs: int

    def scales(self, photos: Floats, owners: Integers) -> Scales:
        """One distribution serves all subjects."""
        return Scales.identity(len(run_starts(owners)))

    def against(self, photos: Floats, widening: float) -> Callable[[Floats], "Tail"]:
        return lambda _: self

    def chance(self, score: float) -> float:
        excess = score - float(self.body[-1])
        if excess < 0:
            return float(np.interp(score, self.body, np.linspace(1, _TAIL, len(self.body))))
        return _TAIL * math.exp(-self.pairs * math.log1p(excess / (self.scale * self.pairs)))

    def level(self, chance: float) -> float:
        if chance > _TAIL:
            return float(np.interp(chance, np.linspace(_TAIL, 1, len(self.body)), self.body[::-1]))
        stretch = self.pairs * math.expm1(math.log(_TAIL / chance) / self.pairs)
        return float(self.body[-1]) + self.scale * stretch


class PixelComparator:
    """A probe's score is its agreement with the nearest of a subject's images."""

    kind: Kind = "pixels"
    lowest_rate = 1e-3
    sample_subjects = 32
    sample_photos = 5
    extreme_scales = Scales.identity(1)

    def project(self, features: Floats) -> Floats:
        return features

    def templates(self, photos: Floats, owners: Integers) -> Floats:
        return unit_rows(mean_rows(photos, owners)[0])

    def poorness(self, features: Floats) -> Floats:
        return np.zeros(len(features))

    def for_model(self, features: Floats) -> Floats:
        return features

    def scores(self, probe: Floats, photos: Floats, owners: Integers) -> list[float]:
        agreements = (phases(photos) * phases(probe[None])).sum(axis=1, dtype=float).clip(-1, 1)
        return [float(best) for best in np.maximum.reduceat(agreements, run_starts(owners))]

    def rival_score(self, score: float, photos: Floats) -> float:
        return score

    def tries(self, photos_each: float, sampled_each: float) -> float:
        """Every image is another chance to match, and is counted as an independent one."""
        return max(1.0, photos_each / sampled_each)

    def calibrate(self, photos: Floats, owners: Integers) -> Tail | None:
        starts, counts = run_starts(owners), run_lengths(owners)
        if len(starts) < FEWEST_SUBJECTS:
            return None
        rows = phases(photos)
        agreements = rows @ rows.T
        np.fill_diagonal(agreements, -1)
        scores = np.maximum.reduceat(agreements, starts, axis=1)
        own = np.repeat(np.eye(len(starts), dtype=bool), counts, axis=0)
        genuine = scores[own][np.repeat(counts > 1, counts)]
        best = np.maximum.reduceat(scores, starts)
        different = np.maximum(best, best.T) <= _same_person_level(scores[~own], genuine)
        np.fill_diagonal(different, False)
        if not different.any():
            return None

        others = scores[np.repeat(different, counts, axis=0)]
        body = np.quantile(others, np.linspace(0, 1 - _TAIL, 18))
        scale = float(np.maximum(others - body[-1], 0).mean()) / _TAIL
        return Tail(body, max(scale, _LEAST_SCALE), int(different.sum()) // 2)


def _same_person_level(others: Floats, genuine: Floats) -> float:
    """The score from which a pair is far beyond the others, and as close as one person's images."""
    median, start = np.quantile(others, [0.5, 1 - _TAIL])
    outlier = float(median + _OUTLIER * max(start - median, _LEAST_SCALE))
    return max(outlier, float(np.quantile(genuine, 0.25))) if len(genuine) else outlier
