"""How often a model ranks first the subject whom a stranger happens to resemble.

Only the rank-one subject can be named. A model that sees faces differently from the score often
ranks another first, so fewer strangers are named than the threshold allows for.
"""

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.methods import Method
from facespace.core.rows import mean_rows, run_starts
from facespace.core.threshold import Comparator

_PROBES = 64
# However odd the model, the threshold is never loosened by more than a factor of two in rate.
_LEAST_SHARE = 0.5


def rank_one_share(
    model: Method, comparator: Comparator, photos: Floats, owners: Integers, scores: Floats
) -> float:
    """Try made-up strangers, each with one subject's entry of `scores`, and otherwise random."""
    means, subjects = mean_rows(unit_rows(photos), owners)
    targets = np.arange(_PROBES) % len(subjects)
    scores = scores.clip(-1, 1)[targets, None]
    toward = comparator.project(means[targets])
    noise = comparator.project(np.random.default_rng(0).standard_normal(toward.shape))
    aside = unit_rows(noise - (noise * toward).sum(axis=1, keepdims=True) * toward)
    own = scores * toward + np.sqrt(1 - scores**2) * aside
    # The model sees whole embeddings, so each gets the part that is projected out of someone else.
    other = unit_rows(photos[run_starts(owners)[targets - 1]])
    projected = comparator.project(other)
    probes = other + (other * projected).sum(axis=1, keepdims=True) * (own - projected)
    first = model.predict(probes.astype(np.float32), *model.enroll(photos, owners))
    return max(_LEAST_SHARE, float(np.mean(first == subjects[targets])))
