"""A gallery's photos scored against its own subjects, in bulk, as probes would be scored."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.rows import mean_rows, run_lengths, run_starts


class Likeness(ABC):
    """`photos` are unit rows, each subject's adjacent. Subjects are numbered in that order."""

    def __init__(self, photos: Floats, owners: Integers) -> None:
        self.photos = photos
        self.starts, self.counts = run_starts(owners), run_lengths(owners)
        self.ids = owners[self.starts]
        self.subject_of = np.repeat(np.arange(len(self.ids)), self.counts)

    def own(self) -> Floats:
        """Each photo against its subject's other photos. NaN where there is none."""
        return np.where(self.counts[self.subject_of] > 1, self._own(), np.nan)

    def blocks(self, scores: int) -> Iterator[tuple[int, int]]:
        """Cut the subjects into ranges that each make about that many scores with all photos."""
        cuts = run_starts(self.starts // max(1, scores // len(self.photos))).tolist()
        return pairwise([*cuts, len(self.ids)])

    def rows_of(self, subject: int) -> Integers:
        return np.arange(self.starts[subject], self.starts[subject] + self.counts[subject])

    def photos_of(self, subject: int) -> Floats:
        return self.photos[self.starts[subject] : self.starts[subject] + self.counts[subject]]

    @abstractmethod
    def between(self, subject: int, other: int) -> Floats:
        """Each photo of one subject against another subject."""

    @abstractmethod
    def against_all(self, rows: Integers) -> Floats:
        """(len(rows), subjects) scores."""

    @abstractmethod
    def pairs(self, start: int, stop: int) -> Floats:
        """Mean photo scores of the subjects [start, stop) against all subjects from `start` on."""

    @abstractmethod
    def _own(self) -> Floats: ...


class MeanLikeness(Likeness):
    """The cosine to a subject's mean."""

    def __init__(self, photos: Floats, owners: Integers) -> None:
        super().__init__(photos, owners)
        means, _ = mean_rows(photos, owners)
        self._lengths, self._templates = np.linalg.norm(means, axis=1), unit_rows(means)

    def between(self, subject: int, other: int) -> Floats:
        scores: Floats = self.photos_of(subject) @ self._templates[other]
        return scores

    def against_all(self, rows: Integers) -> Floats:
        return self.score(self.photos[rows])

    def score(self, probes: Floats) -> Floats:
        """(len(probes), subjects) scores of any unit rows."""
        return (probes @ self._templates.T).clip(-1, 1)

    def pairs(self, start: int, stop: int) -> Floats:
        scores: Floats = self._templates[start:stop] @ self._templates[start:].T
        scores *= np.maximum(self._lengths[start:stop, None], self._lengths[start:])
        return scores

    def _own(self) -> Floats:
        # With s the sum of a subject's photos, the others sum to s − x.
        sum_length = (self._lengths * self.counts)[self.subject_of].astype(float)
        dot = sum_length * np.einsum("ij,ij->i", self.photos, self._templates[self.subject_of])
        own: Floats = (dot - 1) / np.sqrt(np.maximum(sum_length**2 - 2 * dot + 1, 1e-4))
        return own.clip(-1, 1)


class NearestLikeness(Likeness):
    """The dot product with a subject's nearest photo."""

    def between(self, subject: int, other: int) -> Floats:
        scores: Floats = (self.photos_of(subject) @ self.photos_of(other).T).max(axis=1)
        return scores

    def against_all(self, rows: Integers) -> Floats:
        return np.maximum.reduceat(self.photos[rows] @ self.photos.T, self.starts, axis=1)

    def pairs(self, start: int, stop: int) -> Floats:
        first, counts = self.starts[start], self.counts[start:]
        starts = self.starts[start:] - first
        some = slice(stop - start)
        scores = self.photos[first : first + counts[some].sum()] @ self.photos[first:].T
        forth = np.add.reduceat(np.maximum.reduceat(scores, starts, axis=1), starts[some])
        back = np.add.reduceat(np.maximum.reduceat(scores, starts[some]), starts, axis=1)
        # Both ways round, or one misfiled photo would be near enough to all of its owner's.
        lower: Floats = np.minimum(forth / counts[some, None], back / counts)
        return lower

    def _own(self) -> Floats:
        nearest = []
        for photos in np.split(self.photos, self.starts[1:]):
            scores = photos @ photos.T
            np.fill_diagonal(scores, -1)
            nearest.append(scores.max(axis=1))
        return np.concatenate(nearest)
