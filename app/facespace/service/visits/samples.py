"""One embedded face of a frame, and the crop of it that could be enrolled."""

import io
from dataclasses import dataclass

from PIL import Image

from facespace.core.matching.pooling import Pool
from facespace.vision import Box, Face, Frame

# The embedding of a small, turned or covered face varies much from frame to frame. The network
# shows the last two by a short embedding; these are shares of its usual length.
_CLEAR_SIZE = 44
_CLEAR_LENGTH, _STRONG_LENGTH = 0.8, 0.9
# Sharpness above this is mostly noise.
_SHARP_ENOUGH = 0.55
# A portrait shows this many times the face's box, which is at most this many pixels wide.
_PORTRAIT_SPAN = 2.0
_PORTRAIT_FACE_WIDTH = 160
_JPEG_QUALITY = 92


@dataclass(frozen=True)
class Moment:
    frame: int
    seconds: float
    """On any clock that runs at the pace of the pictures."""


@dataclass(frozen=True)
class Portrait:
    """A JPEG file of one face with a margin, which may show part of a neighbour."""

    content: bytes
    box: Box
    """Where the face is in that file."""


@dataclass(frozen=True)
class Sample:
    face: Face
    moment: Moment
    pool: Pool
    """Of this face alone."""
    live: float | None
    """Null if it was not checked."""

    @property
    def usable(self) -> bool:
        return not self.face.quality.unusable

    @property
    def clear(self) -> bool:
        quality = self.face.quality
        flawless = self.usable and not quality.problem and quality.face_size >= _CLEAR_SIZE
        return flawless and self._relative_length >= _CLEAR_LENGTH

    @property
    def strong(self) -> bool:
        """Good enough that pooling has little to add."""
        return self.clear and self._relative_length >= _STRONG_LENGTH

    @property
    def merit(self) -> tuple[bool, bool, float]:
        """Orders samples, worst first."""
        quality = self.face.quality
        clarity = self._relative_length * min(quality.sharpness, _SHARP_ENOUGH)
        return self.usable, not quality.problem, clarity

    @property
    def _relative_length(self) -> float:
        return (self.face.length or 0) / self.pool.population.length


def portrait_of(frame: Frame, box: Box) -> Portrait:
    margin_x, margin_y = ((_PORTRAIT_SPAN - 1) / 2 * side for side in (box.width, box.height))
    left, top = max(0, box.x - margin_x), max(0, box.y - margin_y)
    right = min(frame.width, box.x + box.width + margin_x)
    bottom = min(frame.height, box.y + box.height + margin_y)
    across, down = frame.scale
    zoom = min(across, _PORTRAIT_FACE_WIDTH / box.width)
    size = max(1, round((right - left) * zoom)), max(1, round((bottom - top) * zoom))
    region = (
        left * across,
        top * down,
        min(right * across, frame.image.width),
        min(bottom * down, frame.image.height),
    )
    file = io.BytesIO()
    crop = frame.image.resize(size, Image.Resampling.BILINEAR, region)
    crop.save(file, "JPEG", quality=_JPEG_QUALITY)
    inside = (round(zoom * each) for each in (box.x - left, box.y - top, box.width, box.height))
    return Portrait(file.getvalue(), Box(*inside))
