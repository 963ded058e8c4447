"""The shape and the turn of a source's pictures, where its own tags don't give them."""

import math
import re
from collections.abc import Sequence

from PIL import Image

from facespace.errors import InvalidRequest
from facespace.vision.faces.locate import Located
from facespace.vision.images.frame import Frame

_ASPECT = re.compile(r"(\d{1,5}(?:\.\d+)?)\s*[:/x×]\s*(\d{1,5}(?:\.\d+)?)", re.ASCII)
_WIDEST = 5
_MAX_STRETCH = 3
# Stretching gives no copy more pixels than this, or than its source has. It is in no memory budget.
_MAX_STRETCHED_PIXELS = 2560 * 1440
# While the turn is in doubt, one search in so many seconds also tries the other ways up. The
# pause grows while that finds nothing, as most cameras are upright.
_FIRST_PAUSE_SECONDS, _GROWTH, _LONGEST_PAUSE_SECONDS = 0.39, 1.1, 2.99


class Framing:
    """Makes frames upright, and gives them their true shape."""

    def __init__(self, aspect: str | None = None, rotate: int | None = None) -> None:
        """`aspect` is the shape before the turn, such as 16:9. `rotate` is clockwise degrees."""
        if rotate not in (None, 0, 90, 180, 270):
            raise InvalidRequest("The turn `rotate` must be 0, 90, 180 or 270.")
        self._aspect = None if aspect is None else _ratio(aspect)
        self._degrees = rotate or 0
        self._settled = rotate is not None
        self._next_doubt, self._pause = 0.0, _FIRST_PAUSE_SECONDS

    def frame(self, source: Frame) -> Frame:
        return _Reframed(source, self._aspect, self._degrees) if self._changes else source

    def thumbnail(self, image: Image.Image) -> Image.Image:
        return image.rotate(-self._degrees, expand=True) if self._degrees else image

    def doubts_turn(self, seconds: float) -> bool:
        """Whether the search of this moment should try every way up."""
        if self._settled or seconds < self._next_doubt:
            return False
        self._next_doubt = seconds + self._pause
        self._pause = min(_GROWTH * self._pause, _LONGEST_PAUSE_SECONDS)
        return True

    def turn_to(self, faces: Sequence[Located]) -> bool:
        """Learn from a search that tried every way up. Returns whether the turn has changed."""
        if not faces or any(face.turn == 0 for face in faces):
            return False
        self._degrees = (self._degrees - 90 * faces[0].turn) % 360
        return True

    def confirm(self) -> None:
        """Note that a usable face was upright.

        A turn that was found stays in doubt, since its face may have been lying down.
        """
        self._settled |= not self._degrees

    @property
    def _changes(self) -> bool:
        return bool(self._aspect or self._degrees)


class _Reframed(Frame):
    def __init__(self, source: Frame, aspect: float | None, degrees: int) -> None:
        self._source, self._degrees = source, degrees
        stretch = aspect * source.height / source.width if aspect else 1
        if not 1 / _MAX_STRETCH <= stretch <= _MAX_STRETCH:
            raise InvalidRequest(
                f"The picture is {source.width}×{source.height}, and `aspect` may change its shape "
                f"{_MAX_STRETCH} times at most. Give its true shape before any turn."
            )
        # The height stays, as recorders squeeze only across.
        self._size = max(1, round(source.width * stretch)), source.height
        self.width, self.height = self._size[:: -1 if degrees % 180 else 1]
        self._convert()

    def ensure_resolution(self, long_side: float) -> None:
        before, source = self._source.image, self._source
        source.ensure_resolution(long_side / max(self._size) * max(source.width, source.height))
        if source.image is not before:
            self._convert()

    def _convert(self) -> None:
        image = self._source.image
        width = image.height * self._size[0] / self._size[1]
        allowed = max(_MAX_STRETCHED_PIXELS, image.width * image.height)
        zoom = min(1, math.sqrt(allowed / (width * image.height)))
        size = max(1, round(width * zoom)), max(1, round(image.height * zoom))
        self.image = image.resize(size).rotate(-self._degrees, expand=True)


def _ratio(aspect: str) -> float:
    sides = _ASPECT.fullmatch(aspect.strip())
    width, height = map(float, sides.groups()) if sides else (0, 0)
    if not 0 < max(width, height) <= _WIDEST * min(width, height):
        raise InvalidRequest(
            f"The shape `aspect` must be a width and a height, such as 16:9, from 1:{_WIDEST} to "
            f"{_WIDEST}:1."
        )
    return width / height
