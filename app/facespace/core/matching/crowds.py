"""Whether a few groups of faces, outside any gallery, show one person or several.

Each group is an (n, d) array of embeddings at their own lengths. Scores here are standard scores.
"""

import math
from collections.abc import Sequence

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.matching.pooling import standard_scores
from facespace.core.threshold import Population
from facespace.core.threshold.normal import STANDARD

# Two groups may be one person if only this share of strangers score as high.
_MAYBE_SAME_RATE = 1e-2
# Poor photos have short embeddings, and one person's poor photos agree less. These are a pair's
# shorter length as a share of the usual one, and their usual score as a share of a copy's score.
_LENGTHS, _AGREEMENTS = (0.6, 1.1), (0.185, 0.49)
# The mean score of strangers lies above zero, since those in one folder often share a camera.
_STRANGERS_SCORE = 0.3
# How much a folder's mean score varies, however many photos it has, and how much one pair adds.
_OWN_DEVIATION, _STRANGERS_DEVIATION, _PAIR_DEVIATION = 0.7, 0.5, 0.95


def alike_groups(groups: Sequence[Floats], population: Population, rate: float) -> Integers:
    """For each group, how many others have a face like one of its own, at that false match rate."""
    tries = np.mean([len(group) for group in groups]) ** 2  # pairs of faces in a pair of groups
    best = _by_group(np.maximum, _scores(groups, population), groups)
    np.fill_diagonal(best, -np.inf)
    counts: Integers = (best >= STANDARD.level(rate / float(tries))).sum(axis=1)
    return counts


def evidence_of_crowd(groups: Sequence[Floats], population: Population) -> float:
    """The log of how much likelier the scores are if each group is another person than if not.

    It is positive only if most groups look like none of the others, so one misfiled photo is no
    crowd. A few poor photos give little evidence, as one person's may score as low as strangers do.
    """
    sizes, apart = np.array([len(group) for group in groups]), np.triu_indices(len(groups), 1)
    scores, pairs = _scores(groups, population), np.outer(sizes, sizes)[apart]
    lengths = np.linalg.norm(np.concatenate(groups), axis=1) / population.length
    agreements = np.interp(np.minimum.outer(lengths, lengths), _LENGTHS, _AGREEMENTS)
    of_copies = np.minimum.outer(scores.diagonal(), scores.diagonal())
    # A group's photos may be from one sitting, so more of them count for less than more groups.
    noise = _PAIR_DEVIATION / math.sqrt(np.sqrt(pairs).sum())

    def log_density(expected: Floats | float, deviation: float) -> float:
        excess = np.mean(_by_group(np.add, scores - expected, groups)[apart] / pairs)
        spread = math.hypot(deviation, noise)
        return float(-((excess / spread) ** 2) / 2 - math.log(spread))

    of_one = log_density(agreements * of_copies, _OWN_DEVIATION)
    evidence = log_density(_STRANGERS_SCORE, _STRANGERS_DEVIATION) - of_one
    are_apart = np.mean(alike_groups(groups, population, _MAYBE_SAME_RATE) == 0) > 0.5
    return evidence if are_apart else min(evidence, 0)


def _scores(groups: Sequence[Floats], population: Population) -> Floats:
    faces = unit_rows(np.concatenate(groups))
    return standard_scores(population, faces, faces)


def _by_group(reduce: np.ufunc, scores: Floats, groups: Sequence[Floats]) -> Floats:
    starts = np.cumsum([0, *map(len, groups[:-1])])
    reduced: Floats = reduce.reduceat(reduce.reduceat(scores, starts), starts, axis=1)
    return reduced
