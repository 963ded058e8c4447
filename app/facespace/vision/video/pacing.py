"""Which frames of a video are worth a search for faces."""

import math
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# Seconds between searches: while something moves, and while nothing does, with and without a face
# in view. Each is just short of a round number, so that rounding doesn't make it a frame late.
_MOVING_SECONDS = 0.19
_STILL_SECONDS = 0.99
_EMPTY_SECONDS = 4.99
# A thumbnail's pixel has moved if it changed by so many grey levels, and by so many times the
# median change, which is the sensor's noise. The smallest face that is found covers several.
_MOVED_LEVELS = 6
_MOVED_OVER_NOISE = 6
_MOVED_PIXELS = 2
# At a cut, the mean change from one frame to the next reaches this, and jumps by this factor.
_CUT_LEVELS = 6
_CUT_JUMP = 3

Thumbnail = NDArray[np.int16]


class Look(Enum):
    SKIP = auto()
    SEARCH = auto()
    CUT = auto()
    """Search, and don't trust that a face is the one that was at its spot before."""


class Pacer:
    def __init__(self) -> None:
        self._previous: Thumbnail | None = None
        self._previous_change = 0.0
        self._searched: Thumbnail | None = None
        self._searched_at = -math.inf

    def look(self, thumbnail: Image.Image, seconds: float, *, faces_in_view: bool) -> Look:
        current = np.asarray(thumbnail, np.int16)
        change = 0.0 if self._previous is None else float(np.abs(current - self._previous).mean())
        cut = change >= max(_CUT_LEVELS, _CUT_JUMP * self._previous_change)
        self._previous, self._previous_change = current, change
        waited = seconds - self._searched_at
        overdue = waited >= (_STILL_SECONDS if faces_in_view else _EMPTY_SECONDS)
        if not (cut or overdue or (waited >= _MOVING_SECONDS and self._has_moved(current))):
            return Look.SKIP
        self._searched, self._searched_at = current, seconds
        return Look.CUT if cut else Look.SEARCH

    def _has_moved(self, current: Thumbnail) -> bool:
        """Since the last search, so that slow movement adds up."""
        assert self._searched is not None
        changes = np.abs(current - self._searched)
        noise = float(np.median(changes))
        moved = np.count_nonzero(changes > max(_MOVED_LEVELS, _MOVED_OVER_NOISE * noise))
        return bool(moved >= _MOVED_PIXELS) or noise > _MOVED_LEVELS
