"""One embedded face of a frame."""

from dataclasses import dataclass

from facespace.core.matching.pooling import Pool
from facespace.vision import Face

# The embedding of a small, turned or covered face varies much from frame to frame. The network
# shows the last two by a short embedding; these are shares of its usual length.
_CLEAR_SIZE = 44
_CLEAR_LENGTH, _STRONG_LENGTH = 0.8, 0.9
# Sharpness above this is mostly noise.
_SHARP_ENOUGH = 0.55


@dataclass(frozen=True)
class Moment:
    frame: int
    seconds: float
    """On any clock that runs at the pace of the pictures."""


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
