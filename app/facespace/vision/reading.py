"""What comes out of a photo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Kind = Literal["embedding", "pixels"]


@dataclass(frozen=True)
class Box:
    """A rectangle in pixels of the upright, full-size image."""

    x: int
    y: int
    width: int
    height: int

    @property
    def area(self) -> int:
        return self.width * self.height

    def overlap(self, other: "Box") -> float:
        """Intersection over union, from 0 to 1."""
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        if across <= 0 or down <= 0:
            return 0.0
        return across * down / (self.area + other.area - across * down)


@dataclass(frozen=True)
class Quality:
    """How good a face is for recognition. Angles are rough, and in degrees."""

    face_size: int
    sharpness: float
    yaw: float
    pitch: float
    roll: float
    problem: str | None
    """Why enrolling this face would harm a gallery."""
    unusable: str | None
    """Why this face, as a probe, must never be named."""


@dataclass(frozen=True)
class Face:
    box: Box
    confidence: float
    landmarks: Floats | None
    """Shape (5, 2): both eyes, the nose tip and both mouth corners, left of the image first."""
    quality: Quality
    features: Floats
    """An embedding of unit length, or grey values."""
    length: float | None
    """The embedding's length as the network gave it. None for grey values."""


@dataclass(frozen=True)
class Reading:
    width: int
    height: int
    faces: list[Face]
    """Largest first."""
    seconds: dict[str, float]
    """Time spent in `decode`, in `detect` (locating and assessing) and in `embed`."""


@dataclass(frozen=True)
class Preparation:
    """How an image becomes the features of a `pixels` gallery."""

    width: int = 92
    height: int = 112
    equalize: bool = False
    align: bool = False


Chooser = Callable[[list[Box]], Sequence[int]]
