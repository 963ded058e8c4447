"""Unit templates as one byte for each number, scanned to find the few that could rank first.

A scan is as fast as memory can be read, so a quarter of the bytes take a quarter of the time. The
rounding error has a known bound, so no template that an exact scan would rank high is missed.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from facespace.core.arrays import Floats, Integers
from facespace.core.matching.ranking import leading_places
from facespace.core.rows import RowTable

Scan = Callable[[NDArray[np.uint8], NDArray[np.int8]], NDArray[np.int32]]
"""The exact product of a (d,) vector and a (d, n) matrix. numpy has no fast one for bytes."""

_TEMPLATE_LEVELS = 127
# A probe is shifted to be positive. With more levels, a processor without VNNI would overflow.
_PROBE_LEVELS = 63
# For the rounding of float32 itself, and for scores that count as tied.
_SLACK = 1e-4


class CodeTable(RowTable):
    """Templates quantised to int8. A row's two notes are its step size and the sum of its codes."""

    def __init__(self, width: int, scan: Scan) -> None:
        super().__init__(width, "F", np.int8, notes=2)
        self._scan = scan
        self._worst_error = 0.0

    def append(self, rows: Floats, owners: Integers) -> None:
        codes, steps, errors = _rounded(rows, _TEMPLATE_LEVELS)
        super().append(codes, owners)
        self.notes[len(self.notes) - len(rows) :] = np.column_stack([steps, codes.sum(axis=1)])
        self._worst_error = max(self._worst_error, float(errors.max(initial=0)))

    def contenders(self, point: Floats, count: int) -> Integers:
        """The owners whose template may be among the `count` nearest to a unit point."""
        (code,), (step,), (error,) = _rounded(point[None], _PROBE_LEVELS)
        # With its spare room, as only the whole matrix is contiguous.
        shifted = self._scan((code + _PROBE_LEVELS).astype(np.uint8), self._rows.T)
        steps, sums = self.notes.T
        scores = np.multiply(sums, -_PROBE_LEVELS)
        np.add(scores, shifted[: len(scores)], out=scores, dtype=np.float32, casting="unsafe")
        scores *= steps
        # By Cauchy and Schwarz, no score is off by more. The rival's may be off as far.
        bound = self._worst_error + error * (1 + self._worst_error) + _SLACK
        return self.owners[leading_places(scores, count, margin=2 * bound / step)]


def _rounded(rows: Floats, levels: int) -> tuple[Floats, Floats, Floats]:
    """Whole numbers within ±levels, each row's step, and the length of what rounding lost."""
    largest = np.abs(rows).max(axis=1)
    steps = np.where(largest > 0, largest, 1) / np.float32(levels)
    codes = np.rint(rows / steps[:, None])
    return codes, steps, np.linalg.norm(rows - codes * steps[:, None], axis=1)
