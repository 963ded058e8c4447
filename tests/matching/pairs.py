"""How well a grouping agrees with who the faces really are."""

import numpy as np


def _pairs_sharing(*labels):
    sizes = np.unique(labels, axis=1, return_counts=True)[1]
    return int(np.sum(sizes * (sizes - 1) // 2))


def precision_and_recall(groups, people):
    """The share of pairs put together that are one person, and of true pairs that are found."""
    right = _pairs_sharing(groups, people)
    return right / max(_pairs_sharing(groups), 1), right / _pairs_sharing(people)
