"""A sample of a gallery's subjects that depends on who is in it, and not on how they got there."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from facespace.core.arrays import Integers

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_NO_LIMIT = np.uint64(2**64 - 1)
# Spares take the place of removed subjects, so the whole gallery is hardly ever read again.
_KEPT_PER_CHOSEN = 4


def _hashes(subjects: Integers) -> NDArray[np.uint64]:
    """Fibonacci hashing: a different number for each id, with consecutive ids spread evenly."""
    return subjects.astype(np.uint64) * _GOLDEN


class SubjectSample:
    """The subjects with the lowest hashes. In a large gallery, few changes touch it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: Integers = np.zeros(0, np.int64)  # all with a hash up to the limit, in order
        self._limit = _NO_LIMIT

    @property
    def chosen(self) -> list[int]:
        return [int(subject) for subject in self._kept[: self._size]]

    def update(self, gone: Integers, new: Integers, everyone: Callable[[], Integers]) -> bool:
        """Follow a change, and say whether it touched a subject that is or was chosen."""
        before = self._kept[: self._size]
        stays = ~np.isin(self._kept, gone)
        self._kept = self._kept[stays]
        self._admit(new)
        if len(self._kept) < self._size and self._limit != _NO_LIMIT:
            self._kept, self._limit = self._kept[:0], _NO_LIMIT
            self._admit(everyone())
        return not (stays[: self._size].all() and np.array_equal(before, self._kept[: self._size]))

    def _admit(self, subjects: Integers) -> None:
        kept = np.concatenate([self._kept, subjects[_hashes(subjects) <= self._limit]])
        room = _KEPT_PER_CHOSEN * self._size
        self._kept = kept[np.argsort(_hashes(kept))[:room]]
        if len(kept) > room:
            self._limit = _hashes(self._kept)[-1]
