"""Several embeddings of one face, averaged into one probe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from facespace.core.arrays import Floats, unit_rows
from facespace.core.threshold.population import Population

# Pooling different photos of one person raised strangers' high scores by about this share.
_LEAST_SHARE_OF_STRETCH = 0.3


@dataclass(frozen=True)
class Pool:
    """A weighted sum, so it takes the same memory for any number of frames. Pools add with `+`."""

    population: Population
    total: Floats
    """Shape (d,): the sum of the unit embeddings, each times its weight."""
    full_length: float
    """How long the projected sum would be if all the embeddings were the same."""
    squared_lengths: float
    count: int = 1

    @classmethod
    def of(cls, population: Population, embedding: Floats, length: float) -> Self:
        """A pool of one unit embedding. The network gives a clearer face a greater `length`."""
        weighted = embedding.astype(float) * length**2
        return cls(population, weighted, float(weighted @ population.project(embedding)), length**2)

    def __add__(self, other: "Pool") -> "Pool":
        return Pool(
            self.population,
            self.total + other.total,
            self.full_length + other.full_length,
            self.squared_lengths + other.squared_lengths,
            self.count + other.count,
        )

    @cached_property
    def probe(self) -> Floats:
        return unit_rows(self.total)

    @property
    def vector(self) -> Floats:
        """The probe at its frames' usual length. Pooling takes out their noise, not the camera."""
        return self.probe * math.sqrt(self.squared_lengths / self.count)

    @property
    def widening(self) -> float:
        """How many times as widely strangers' scores spread for this probe as for one photo.

        The mean of the frames' scores spreads no wider than one frame's. But where frames differ
        their mean is short, and scaling it to unit length stretches every score. Most of that
        stretch only makes up for the noise that has cancelled out. So it counts in full up to the
        spread that the population has for such a face without noise, and in part beyond.
        """
        population = self.population
        stretch = max(1, self.full_length / float(self.total @ population.project(self.total)))
        noiseless = min(stretch, population.spread_without_noise(self.probe))
        return max(noiseless, 1 + _LEAST_SHARE_OF_STRETCH * (stretch - 1))


def likeness(pools: Sequence[Pool], other_pools: Sequence[Pool]) -> Floats:
    """The `standard_scores` of n and m pools."""
    if not pools or not other_pools:
        return np.zeros((len(pools), len(other_pools)))
    probes, others = (np.array([each.probe for each in some]) for some in (pools, other_pools))
    return standard_scores(pools[0].population, probes, others)


def standard_scores(population: Population, probes: Floats, others: Floats) -> Floats:
    """How alike n and m unit embeddings are, in deviations above strangers' scores: shape (n, m).

    Each pair takes the stricter of its two faces' scales.
    """
    scores = population.project(probes) @ population.project(others).T
    own, theirs = (population.scales(rows, np.arange(len(rows))) for rows in (probes, others))
    return np.minimum(own.standard(scores.T).T, theirs.standard(scores))
