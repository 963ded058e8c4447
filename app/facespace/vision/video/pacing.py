"""Which frames of a video are worth a search for faces, told from thumbnails of all of them."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facespace.vision.images.frame import Frame
from facespace.vision.reading import Box

THUMBNAIL_SIZE = (80, 60)

# Seconds between searches. Each is just short of a round number, so that rounding doesn't make it
# a frame late.
_MOVING_SECONDS = 0.19
_SETTLED_SECONDS = 0.49
_STILL_SECONDS = 0.99
_STILL_AND_EMPTY_SECONDS = 4.99
# A thumbnail's pixel has moved if it changed by so many grey levels, and by so many times the
# median change, which is the sensor's noise. The smallest face that is found covers several.
_MOVED_LEVELS = 6
_MOVED_OVER_NOISE = 6
_MOVED_PIXELS = 2
# From one frame to the next, a region that changes by this share of its own contrast may show
# something else. It is a cut if that is also so many times its recent changes.
_ROUGH = 0.3
_CUT_JUMP = 3
_RECENT_FRAMES = 5
_LEAST_CONTRAST = 8

Thumbnail = NDArray[np.int16]
Region = tuple[slice, slice]


@dataclass(frozen=True)
class Continuity:
    """What happened since the last search."""

    cut: bool
    """The scene, or a face's spot in it, has just changed all at once."""
    unbroken: bool
    """Every face's spot changed only gradually, so it still shows the same head."""


class Pacer:
    def __init__(self) -> None:
        self._latest: Thumbnail | None = None
        self._changes: deque[Thumbnail] = deque(maxlen=_RECENT_FRAMES)
        self._searched: Thumbnail | None = None
        self._searched_at = -math.inf
        self._faces: list[Region] = []
        self._settled: Sequence[bool] = []
        self._cut = self._rough = False

    def show(self, thumbnail: Image.Image) -> None:
        """Call with every frame."""
        current = np.asarray(thumbnail, np.int16)
        if self._latest is None or current.shape != self._latest.shape:
            self._changes.clear()
            self._cut = True
        else:
            self._compare(self._latest, current)
        self._latest = current

    def is_due(self, seconds: float) -> bool:
        """Whether the frame that was last shown is worth a search."""
        waited = seconds - self._searched_at
        if self._cut or waited >= (_STILL_SECONDS if self._faces else _STILL_AND_EMPTY_SECONDS):
            return True
        if waited < (_SETTLED_SECONDS if self.is_calm else _MOVING_SECONDS):
            return False
        assert self._latest is not None
        assert self._searched is not None
        # A face that is new gets its next look even if it keeps still. Slow movement adds up.
        return not all(self._settled) or has_moved(self._searched, self._latest)

    @property
    def is_calm(self) -> bool:
        """Someone is in view, all have been seen well, and nothing has changed abruptly."""
        return bool(self._settled) and all(self._settled) and not self._rough

    @property
    def continuity(self) -> Continuity:
        return Continuity(self._cut, unbroken=not (self._rough or self._cut))

    def searched(
        self, frame: Frame, boxes: Sequence[Box], seconds: float, settled: Sequence[bool]
    ) -> None:
        """Note the faces of the last frame.

        `settled` says of each person among them whether more views can wait.
        """
        assert self._latest is not None
        self._searched, self._searched_at, self._settled = self._latest, seconds, settled
        self._cut = self._rough = False
        rows, columns = self._latest.shape
        down, across = rows / frame.height, columns / frame.width
        self._faces = [
            (_span(box.y, box.height, down), _span(box.x, box.width, across)) for box in boxes
        ]

    def _compare(self, previous: Thumbnail, current: Thumbnail) -> None:
        change = np.abs(current - previous)
        for region in [np.s_[:, :], *self._faces]:
            amount = float(change[region].sum()) / change[region].size
            if amount >= _ROUGH * _LEAST_CONTRAST and amount >= _ROUGH * previous[region].std():
                recent = [float(each[region].mean()) for each in self._changes] or [0.0]
                self._cut |= amount >= _CUT_JUMP * float(np.median(recent))
                self._rough = True
        self._changes.append(change)


def has_moved(before: Thumbnail, after: Thumbnail, least_pixels: int = _MOVED_PIXELS) -> bool:
    if before.shape != after.shape:
        return True
    change = np.abs(after - before)
    noise = float(np.median(change))
    moved = np.count_nonzero(change > max(_MOVED_LEVELS, _MOVED_OVER_NOISE * noise))
    return bool(moved >= least_pixels) or noise > _MOVED_LEVELS


def _span(start: int, length: int, zoom: float) -> slice:
    return slice(math.floor(start * zoom), math.ceil((start + length) * zoom))
