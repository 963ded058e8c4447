"""A camera's two streams as one. The large one is decoded only while the small one shows motion."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from facespace.vision.video.backlog import LEAD_SECONDS
from facespace.vision.video.cameras import Camera
from facespace.vision.video.pacing import Thumbnail, has_moved
from facespace.vision.video.pictures import Picture

_LOOK_SECONDS = 0.19
# The smallest face that is found covers more of a thumbnail, and a printed clock's digit less.
_MOVED_PIXELS = 8
# This is long enough for the last decision on someone who has left.
_AWAKE_SECONDS = 6.0
# The other stream takes over after this long a silence, and goes back by LEAD_SECONDS.
_SILENT_SECONDS = 1.0


class StreamPair:
    def __init__(self, large: Camera, small: Camera) -> None:
        self._large, self._small = large, small
        self._showing = threading.Lock()
        self._frames, self._seconds = 0, -math.inf
        self._awake_until = self._looked_at = -math.inf
        self._still: Thumbnail | None = None
        self._unshown: deque[Picture] = deque(maxlen=math.ceil(LEAD_SECONDS / _LOOK_SECONDS))

    @property
    def shown_at(self) -> float:
        return max(self._large.shown_at, self._small.shown_at)

    @property
    def trouble(self) -> str | None:
        small = self._small.trouble
        return self._large.trouble or (small and f"Small stream: {small}")

    def play(self, show: Callable[[Picture], bool]) -> None:
        """Show both streams as one series. `show` answers whether anyone is in view."""
        self._show_to = show
        threading.Thread(target=self._small.play, args=[self._look], daemon=True).start()
        self._large.play(self._show, self._may_rest)

    def _look(self, picture: Picture) -> None:
        """Take a picture of the small stream, which stands in while the large one is away."""
        if picture.seconds < self._looked_at + _LOOK_SECONDS:
            return
        self._looked_at, thumbnail = picture.seconds, np.asarray(picture.thumbnail(), np.int16)
        if self._still is None or has_moved(self._still, thumbnail, _MOVED_PIXELS):
            self._still = thumbnail
            self._wake()
        self._unshown.append(replace(picture, stands_in=True))
        if self._large.trouble or time.monotonic() > self._large.heard_at + _SILENT_SECONDS:
            while self._unshown:
                self._show(self._unshown.popleft())

    def _show(self, picture: Picture) -> None:
        with self._showing:
            if picture.seconds >= self._seconds:
                self._frames, self._seconds = self._frames + 1, picture.seconds
                if self._show_to(replace(picture, number=self._frames - 1)):
                    self._wake()

    def _may_rest(self) -> bool:
        """Whether decoding may stop, by the pictures' time so that a lagging decoder goes on."""
        if time.monotonic() > self._small.shown_at + _SILENT_SECONDS:
            self._wake()
        return self._seconds > self._awake_until

    def _wake(self) -> None:
        self._awake_until = time.monotonic() + _AWAKE_SECONDS
