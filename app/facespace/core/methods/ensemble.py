"""Scoring many members at once.

All members live in one shared space, and each compares by cosine in a subspace of its own.
A template is its shared coordinates followed by its inverse length for each member. A probe
becomes one query for each member, so a single matrix product scores them all.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.methods.algebra import blocks
from facespace.core.methods.base import Arrays, Method
from facespace.core.methods.params import Param

MAX_MEMBERS = 1000
# Fewer queries than this leave a matrix product waiting for memory.
QUERIES_AT_ONCE = 512

COMBINE = Param(
    "combine",
    "string",
    "mean",
    "Average the members' scores, or give each member one vote.",
    choices=("mean", "vote"),
)
SEED = Param("seed", "integer", 0, "Seeds the members' random choices.", 0, 2**32 - 1)


def members_param(default: int) -> Param:
    return Param("members", "integer", default, "Classifiers in the ensemble.", 1, MAX_MEMBERS)


class MaskedMembers:
    """Members that each use some of the shared axes: an (M, k) mask."""

    def __init__(self, mask: Floats) -> None:
        self._mask = mask.astype(np.float32)

    def lengths(self, points: Floats) -> Floats:
        return np.sqrt(np.square(points) @ self._mask.T)

    def queries(self, points: Floats) -> tuple[Floats, Floats | None]:
        return unit_rows(points[:, None, :] * self._mask), None


class FittedMembers:
    """Members that each have their own projection (M, k, q) and their own origin (M, q)."""

    def __init__(self, projections: Floats, origins: Floats) -> None:
        self._projections, self._origins = projections, origins[:, None, :]

    def lengths(self, points: Floats) -> Floats:
        lengths: Floats = np.linalg.norm(self._project(points), axis=2).T
        return lengths

    def queries(self, points: Floats) -> tuple[Floats, Floats | None]:
        units = unit_rows(self._project(points))
        queries = units @ self._projections.transpose(0, 2, 1)
        return queries.transpose(1, 0, 2), (units * self._origins).sum(axis=2).T

    def _project(self, points: Floats) -> Floats:
        return points @ self._projections - self._origins


def stack_members(projections: Sequence[Floats], origins: Sequence[Floats]) -> Arrays:
    """The arrays of FittedMembers. Narrow members get zero columns, which change no cosine."""
    width = max(len(origin) for origin in origins)
    stacked = np.zeros((len(projections), len(projections[0]), width), np.float32)
    shifts = np.zeros((len(origins), width), np.float32)
    for member, (projection, origin) in enumerate(zip(projections, origins, strict=True)):
        stacked[member, :, : len(origin)] = projection
        shifts[member, : len(origin)] = origin
    return {"member_projections": stacked, "member_origins": shifts}


class Ensemble(Method):
    """Scores are the members' mean cosine or, with voting, a subject's share of the votes."""

    per_image = True

    def _templates(self, rows: Floats) -> Floats:
        members, shared, count = self._members(), self.dimensions, self.params["members"]
        templates = np.zeros((len(rows), shared + count), np.float32)
        for outer in blocks(len(rows), 4 * shared):
            templates[outer, :shared] = self._transform(rows[outer])
        for block in blocks(len(rows), 4 * self._scratch_width()):
            lengths = members.lengths(templates[block, :shared])
            np.divide(1, lengths, out=templates[block, shared:], where=lengths > 0)
        return templates

    def _compare(self, probes: Floats, templates: Floats, owners: Integers) -> Floats:
        count, voting = self.params["members"], self.params["combine"] == "vote"
        scores = np.empty((len(probes), len(templates)), np.float32)
        best = np.full((len(probes), count if voting else 0), -np.inf, np.float32)
        choices = np.zeros(best.shape, np.intp)
        for who, rows, cosines in self.member_scores(probes, templates):
            scores[who, rows] = cosines.mean(axis=1)
            if voting:
                highest = cosines.max(axis=2)
                better = highest > best[who]
                choices[who][better] = rows.start + cosines.argmax(axis=2)[better]
                best[who][better] = highest[better]
        if voting and len(templates):
            for probe_scores, chosen in zip(scores, choices, strict=True):
                votes = _votes(owners[chosen], owners)
                probe_scores[:] = votes / count + tie_break(probe_scores, count)
        return scores

    def member_scores(
        self, probes: Floats, templates: Floats
    ) -> Iterator[tuple[slice, slice, Floats]]:
        """Blocks of every member's cosines: which probes, which templates, and (p, M, t)."""
        members, shared, count = self._members(), self.dimensions, self.params["members"]
        points = self._transform(probes)
        step = max(1, QUERIES_AT_ONCE // count)
        for start in range(0, len(points), step):
            who = slice(start, start + step)
            queries, offsets = members.queries(points[who])
            flat = queries.reshape(-1, shared)
            for rows in blocks(len(templates), 4 * len(flat)):
                cosines = (flat @ templates[rows, :shared].T).reshape(len(queries), count, -1)
                if offsets is not None:
                    cosines -= offsets[:, :, None]
                cosines *= np.ascontiguousarray(templates[rows, shared:].T)
                yield who, rows, cosines

    def _members(self) -> MaskedMembers | FittedMembers:
        arrays = self.arrays()
        if "mask" in arrays:
            return MaskedMembers(arrays["mask"])
        return FittedMembers(arrays["member_projections"], arrays["member_origins"])

    def _scratch_width(self) -> int:
        """Floats that working out one template's lengths takes."""
        origins = self.arrays().get("member_origins")
        return int(self.dimensions + self.params["members"] if origins is None else origins.size)


def tie_break(mean_cosines: Floats, n_members: int) -> Floats:
    """Orders subjects with equal votes. Its whole range is worth half of one vote."""
    return mean_cosines / (4 * n_members)


def _votes(chosen: Integers, owners: Integers) -> Integers:
    """How many of the chosen subjects are each row's owner."""
    subjects, counts = np.unique(chosen, return_counts=True)
    places = np.searchsorted(subjects, owners).clip(max=len(subjects) - 1)
    return np.where(subjects[places] == owners, counts[places], 0)
