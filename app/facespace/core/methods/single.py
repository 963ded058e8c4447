"""Matching in one subspace, by angle or by distance."""

from typing import Literal

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.methods.base import Method


class SingleSubspace(Method):
    """Scores are cosines, or Euclidean distances negated."""

    @property
    def metric(self) -> Literal["cosine", "l2"]:
        return "l2"

    @property
    def scores_by_dot_product(self) -> bool:
        return self.metric == "cosine" and not self.per_image

    def _templates(self, rows: Floats) -> Floats:
        points = self._transform(rows)
        if self.metric == "cosine":
            return unit_rows(points)
        return np.column_stack([points, _squared_lengths(points)])

    def _compare(self, probes: Floats, templates: Floats, owners: Integers) -> Floats:
        points = self._transform(probes)
        if self.metric == "cosine":
            return unit_rows(points) @ templates.T
        # |p − t|² = |p|² + (−2p, 1)·(t, |t|²)
        scores = np.column_stack([-2 * points, np.ones(len(points), np.float32)]) @ templates.T
        scores += _squared_lengths(points)[:, None]
        np.sqrt(np.maximum(scores, 0, out=scores), out=scores)
        scores *= -1
        return scores


def _squared_lengths(rows: Floats) -> Floats:
    lengths: Floats = np.einsum("ij,ij->i", rows, rows)
    return lengths
