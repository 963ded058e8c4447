"""Sort unlabelled faces into people, by average linkage.

Two groups join if their faces are alike on average, so a face that resembles two people can't
chain them together. That average is the dot product of the groups' means. No table of pairs is
therefore kept, and memory is linear in the number of faces.
"""

from collections.abc import Callable, Sequence

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.threshold.normal import STANDARD
from facespace.core.threshold.population import Population

# Groups join if their average pair of faces reaches this standard score among ordinary strangers.
_JOINING_SCORE = 4.4
# Among many faces, some strangers reach that too. So a group must also hold a pair that is closer
# than all but this share of people come to anyone else.
_LOOK_ALIKE_RATE = 0.01
# Faces with this cosine are copies of one shot, or frames of a burst.
_SAME_SHOT = 0.9
# The most alike join first, as in exact average linkage, but in steps, so that one search serves
# many joins. Each is a share of the way from the joining score up to that of one shot.
_STEPS = 0.6, 0.4, 0.25, 0.15, 0.07, 0.0
# Two groups whose means have this cosine are parts of one person, unless they are seen together in
# more than one of so many photos, as twins are.
_SAME_MEAN, _PHOTOS_FOR_EACH_SHARED = 0.9, 25
_SCORES_AT_ONCE = 2**24


def group_faces(
    embeddings: Floats,
    population: Population,
    photos: Integers | None = None,
    progress: Callable[[float], None] = lambda done: None,
) -> Integers:
    """For (n, d) embeddings, the (n,) group of each, numbered from 0 by falling size.

    Faces with the same number in `photos` were seen together, and never share a group. A face
    that is like no other is a group of one. Poor faces resemble each other, so leave out those
    that could not be enrolled.
    """
    count = len(embeddings)
    if not count:
        return np.empty(0, int)
    faces = unit_rows(np.asarray(embeddings, np.float32))
    # Strangers score higher among some kinds of face, such as children, so each has its own.
    look_alike_scores = population.scales(faces, np.arange(count)).scores(
        STANDARD.level(_LOOK_ALIKE_RATE / count)
    )
    joining = min(float(population.extreme_scales.scores(_JOINING_SCORE).min()), _SAME_SHOT)
    faces, photos = population.project(faces), np.arange(count) if photos is None else photos
    groups = _Groups(faces, photos, joining, progress)
    groups.join_down_to(_SAME_SHOT)
    shots = groups.of_faces()
    # Or a long burst would outweigh the person's other photos, and be its own proof.
    groups.count_each_as_one_face()
    for step in _STEPS:
        groups.join_down_to(joining + step * (_SAME_SHOT - joining))
    people = groups.of_faces()
    needed = np.bincount(people, look_alike_scores)[people] / np.bincount(people)[people]
    people = _numbered_by_size(np.where(groups.closest_join[people] >= needed, people, shots))
    return _numbered_by_size(_reunited(people, faces, photos))


def rows_of_groups(groups: Integers) -> Sequence[Integers]:
    """For the result of `group_faces`, the row numbers in each group."""
    return np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum())[:-1]


class _Groups:
    """Disjoint sets of faces. A group's number is that of one of its faces, the root of its tree.

    A join never raises anyone's best score, as it only averages. So a score that was once searched
    for stays an upper bound, and a group whose bound is under `lowest` is never looked at again.
    """

    def __init__(
        self, faces: Floats, photos: Integers, lowest: float, progress: Callable[[float], None]
    ) -> None:
        count = len(faces)
        self._means, self._lowest, self._progress = faces.copy(), lowest, progress
        self._weights = np.ones(count)
        self._parents = np.arange(count)
        self._photo_of_face = np.unique(photos, return_inverse=True)[1]
        self._photos = {face: {photo} for face, photo in enumerate(self._photo_of_face.tolist())}
        self._partners = np.arange(count)
        self._bounds = np.full(count, np.inf)
        self._searched = 0
        self.closest_join = np.full(count, -np.inf)

    def of_faces(self) -> Integers:
        while ((grandparents := self._parents[self._parents]) != self._parents).any():
            self._parents = grandparents
        return grandparents

    def count_each_as_one_face(self) -> None:
        self._weights.fill(1)
        self.closest_join.fill(-np.inf)

    def join_down_to(self, level: float) -> None:
        """Join groups until no two that may be joined score this high."""
        self._join_partners(level)
        while len(due := np.flatnonzero(self._bounds >= level)):
            self._find_partners(due)
            if not self._join_partners(level):
                break  # what is left missed the level by a rounding error

    def _join_partners(self, level: float) -> bool:
        """Join each group to its last known partner, if they still match. True if any did."""
        due = np.flatnonzero(self._bounds >= level)
        due = due[np.argsort(-self._bounds[due], kind="stable")]
        before = len(self._photos)
        for group, partner in zip(due.tolist(), self._partners[due].tolist(), strict=True):
            one, other = self._root(group), self._root(partner)
            if one != other and self._photos[one].isdisjoint(self._photos[other]):
                score = float(self._means[one] @ self._means[other])
                if score >= level:
                    self._join(one, other, score)
        return len(self._photos) < before

    def _root(self, group: int) -> int:
        while group not in self._photos:
            group = int(self._parents[group])
        return group

    def _join(self, one: int, other: int, score: float) -> None:
        if len(self._photos[one]) < len(self._photos[other]):
            one, other = other, one
        self._parents[other] = one
        self._photos[one] |= self._photos.pop(other)
        self._weights[one] += self._weights[other]
        share = self._weights[other] / self._weights[one]
        self._means[one] += share * (self._means[other] - self._means[one])
        self.closest_join[one] = max(self.closest_join[one], self.closest_join[other], score)
        self._bounds[one] = max(self._bounds[one], self._bounds[other])
        self._bounds[other] = -np.inf

    def _find_partners(self, groups: Integers) -> None:
        """Find each group's best match among the groups that share no photo with it."""
        from scipy import sparse  # takes 11 MB, and most servers never group faces

        count = len(self._bounds)
        candidates = np.flatnonzero(self._bounds >= self._lowest)
        means = self._means[candidates]
        photos_of = sparse.csr_array(
            (np.ones(count, bool), (self.of_faces(), self._photo_of_face)), shape=(count, count)
        )
        candidates_in = photos_of[candidates].T.tocsr()
        at_once = min(len(groups), max(1, _SCORES_AT_ONCE // len(candidates)))
        buffer = np.empty((at_once, len(candidates)), np.float32)
        for start in range(0, len(groups), at_once):
            some = groups[start : start + at_once]
            scores = np.matmul(self._means[some], means.T, out=buffer[: len(some)])
            scores[(photos_of[some] @ candidates_in).nonzero()] = -np.inf  # also against itself
            best = scores.argmax(axis=1)
            self._partners[some] = candidates[best]
            self._bounds[some] = scores[np.arange(len(some)), best]
            self._searched += scores.size
            # The first search scores every pair, and all later ones add up to less than that.
            self._progress(min(self._searched / (2 * count**2), 1))


def _reunited(groups: Integers, faces: Floats, photos: Integers) -> Integers:
    """One mirror or collage among a person's many photos splits them into two groups.

    The smaller one moves into the larger, except for its faces in the photos that they share.
    """
    large = [rows for rows in rows_of_groups(groups) if len(rows) >= _PHOTOS_FOR_EACH_SHARED]
    means = np.array([unit_rows(faces[rows].sum(axis=0)) for rows in large])
    groups = groups.copy()
    for group, rows in enumerate(large):
        for larger in np.flatnonzero(means[:group] @ means[group] >= _SAME_MEAN):
            shared = np.isin(photos[rows], photos[groups == larger])
            if shared.sum() * _PHOTOS_FOR_EACH_SHARED <= len(rows):
                groups[rows[~shared]] = larger
                means[group] = 0  # so that no later part moves into what is left of this one
                break
    return groups


def _numbered_by_size(groups: Integers) -> Integers:
    """Of two groups of one size, the one whose first face comes first has the lower number."""
    _, firsts, places, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((firsts, -sizes)))[places]
