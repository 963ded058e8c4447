"""The best few subjects of a row of scores, in an order that every replica agrees on."""

import math

import numpy as np

from facespace.core.arrays import Floats, Integers

# A matrix product rounds a row differently by where it lies, so closer scores count as equal.
_TIE = 2e-6
_BLOCK = 1024

Ranking = list[tuple[int, float]]


def best_owners(scores: Floats, owners: Integers, count: int) -> Ranking:
    """The `count` best owners, each with its best score. Ties go to the lower id."""
    wanted = count
    while True:
        places = leading_places(scores, wanted)
        best: dict[int, float] = {}
        tied = math.inf
        leading = zip(scores[places].tolist(), owners[places].tolist(), strict=True)
        for score, owner in sorted(leading, reverse=True):
            if tied - score > _slack(score):
                tied = score
            best.setdefault(owner, tied)
        if len(best) >= count or len(places) == len(scores):
            return sorted(best.items(), key=lambda item: (-item[1], item[0]))[:count]
        wanted = 4 * max(wanted, len(places))


def _slack(score: float) -> float:
    return _TIE * max(1, abs(score))


def leading_places(scores: Floats, count: int, margin: float = 0) -> Integers:
    """The places of at least the `count` highest scores, and of all that tie within the margin."""
    if count >= len(scores):
        return np.arange(len(scores))
    # The best blocks' maxima bound the best scores from below, at a tenth of a partition's cost.
    blocks = len(scores) // _BLOCK
    if blocks > count:
        bound = sorted(scores[: blocks * _BLOCK].reshape(-1, _BLOCK).max(axis=1).tolist())[-count]
    else:
        bound = float(np.partition(scores, -count)[-count])
    leading: Integers = (scores >= bound - margin - 2 * _slack(bound)).nonzero()[0]
    return leading
