"""A dense matrix whose rows belong to owners and can be added or erased in place."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from facespace.core.arrays import Floats, Integers

_NONE = -1


def run_starts(owners: Integers) -> Integers:
    """Where each run of equal owners begins."""
    begins = np.empty(len(owners), dtype=bool)
    begins[:1] = True
    begins[1:] = owners[1:] != owners[:-1]
    return begins.nonzero()[0]


def run_lengths(owners: Integers) -> Integers:
    starts = run_starts(owners)
    ends: Integers = np.concatenate([starts[1:], [len(owners)]])
    return ends[: len(starts)] - starts


def run_positions(owners: Integers) -> Integers:
    """Each row's place in its run, from 0."""
    return np.arange(len(owners)) - np.repeat(run_starts(owners), run_lengths(owners))


def mean_rows(rows: Floats, owners: Integers) -> tuple[Floats, Integers]:
    """The mean of each run of rows with one owner, and that owner."""
    starts = run_starts(owners)
    if len(starts) == len(rows):
        return rows, owners
    if len(starts) == 1:  # as in every search, for the best candidate
        return np.add.reduce(rows, keepdims=True) / len(rows), owners[:1]
    counts = run_lengths(owners)
    means = np.empty((len(starts), rows.shape[1]), np.float32)
    # Owners with equally many rows make one cube, which sums far faster than np.add.reduceat.
    for count in set(counts.tolist()):
        alike = counts == count
        means[alike] = rows[starts[alike, None] + np.arange(count)].mean(axis=1)
    return means, owners[starts]


class RowTable:
    """Rows without gaps, so that one matrix product scores them all.

    The last row moves into the place of an erased one. An owner's rows therefore scatter, and a
    doubly linked list keeps them in order at eight bytes a row.

    `order` is numpy's. "C" suits fetching a few rows; "F" suits scanning them all, as the product
    with one probe then streams several columns from memory at once, and runs a quarter faster.
    Each row has so many float32 `notes`, which move with it.
    """

    def __init__(
        self,
        width: int,
        order: Literal["C", "F"] = "C",
        dtype: DTypeLike = np.float32,
        notes: int = 0,
    ) -> None:
        self._order = order
        self._rows: np.ndarray = np.zeros((0, width), dtype)
        self._notes = np.zeros((0, notes), np.float32)
        self._owners = np.zeros(0, np.int64)
        self._previous = np.zeros(0, np.int32)
        self._next = np.zeros(0, np.int32)
        self._first: dict[int, int] = {}
        self._size = 0

    def __contains__(self, owner: int) -> bool:
        return owner in self._first

    @property
    def owner_count(self) -> int:
        return len(self._first)

    @property
    def rows(self) -> Floats:
        return self._rows[: self._size]

    @property
    def notes(self) -> Floats:
        return self._notes[: self._size]

    @property
    def owners(self) -> Integers:
        """The owner of each row."""
        return self._owners[: self._size]

    def distinct_owners(self) -> Integers:
        return np.compress(self._previous[: self._size] == _NONE, self.owners)

    def gather(self, owners: Iterable[int], at_most: int | None = None) -> tuple[Floats, Integers]:
        """Copy these owners' rows, or the first `at_most` of each, in the order they were given."""
        places: list[int] = []
        following = self._next.data
        for owner in owners:
            place, taken = self._first[owner], 0
            while place != _NONE and taken != at_most:
                places.append(place)
                place, taken = following[place], taken + 1
        chosen = np.array(places, dtype=np.intp)
        return self._rows[chosen].astype(np.float32, copy=False), self._owners[chosen]

    def append(self, rows: Floats, owners: Integers) -> None:
        """Add the rows of new owners. Each owner's rows are adjacent."""
        start, stop = self._size, self._size + len(rows)
        self.reserve(stop)
        self._rows[start:stop] = rows
        self._owners[start:stop] = owners
        self._previous[start:stop] = np.arange(start - 1, stop - 1)
        self._next[start:stop] = np.arange(start + 1, stop + 1)
        firsts = start + run_starts(owners)
        self._previous[firsts] = _NONE
        self._next[np.append(firsts, stop)[1:] - 1] = _NONE
        self._first.update(zip(self._owners[firsts].tolist(), firsts.tolist(), strict=True))
        self._size = stop

    def reserve(self, size: int) -> None:
        """Make room for `size` rows. A sixteenth is added, so growth is rare and wastes little."""
        if size <= len(self._rows):
            return
        old = self._rows
        self._rows, self._notes, self._owners, self._previous, self._next = (
            self._lengthened(array, size + size // 16) for array in self._arrays
        )
        old[: self._size] = 0

    def halve_precision(self) -> None:
        """Hold the rows as float16 from now on."""
        old = self._rows
        self._rows = np.zeros(old.shape, np.float16, self._order)
        self._rows[: self._size], old[: self._size] = old[: self._size], 0

    def erase(self, owner: int) -> None:
        """Overwrite an owner's rows, if it has any."""
        places = []
        place = self._first.pop(owner, _NONE)
        while place != _NONE:
            places.append(place)
            place = int(self._next[place])
        # From the end, so that the row that fills a gap is never one that is about to go.
        for place in sorted(places, reverse=True):
            self._size -= 1
            if place != self._size:
                self._move(self._size, place)
            self._rows[self._size] = 0

    def wipe(self) -> None:
        """Overwrite every row."""
        self._rows[: self._size] = 0
        self._first.clear()
        self._size = 0

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self._rows, self._notes, self._owners, self._previous, self._next

    def _move(self, source: int, target: int) -> None:
        for array in self._arrays:
            array[target] = array[source]
        before, after = self._previous[target], self._next[target]
        if before == _NONE:
            self._first[int(self._owners[target])] = target
        else:
            self._next[before] = target
        if after != _NONE:
            self._previous[after] = target

    def _lengthened(self, array: np.ndarray, length: int) -> np.ndarray:
        longer = np.zeros((length, *array.shape[1:]), array.dtype, self._order)
        longer[: self._size] = array[: self._size]
        return longer
