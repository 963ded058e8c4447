"""How often a model ranks first the subject whom a stranger happens to resemble.

Only the rank-one subject can be named. A model that sees faces differently from the score often
ranks another first, so fewer strangers are named than the threshold allows for.
"""

import math

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.methods import Method
from facespace.core.rows import mean_rows
from facespace.core.threshold import Comparator

_PROBES = 48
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
    # The model sees whole embeddings, so they get back the part that the gallery's faces share.
    centre = means.mean(axis=0)
    shared = centre - (centre @ comparator.project(centre)) * comparator.project(centre)
    own = scores * toward + np.sqrt(1 - scores**2) * aside
    probes = (shared + math.sqrt(max(0, 1 - shared @ shared)) * own).astype(np.float32)
    first = model.predict(probes, *model.enroll(photos, owners))
    return max(_LEAST_SHARE, float(np.mean(first == subjects[targets])))
