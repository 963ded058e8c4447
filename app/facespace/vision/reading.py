"""What comes out of a photo. The API shows `Box`, `Quality` and `Preparation` as they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Box:
    """Where a face is, in pixels of the upright, full-size image."""

    x: Annotated[int, Field(examples=[254])]
    y: Annotated[int, Field(examples=[131])]
    width: Annotated[int, Field(examples=[160])]
    height: Annotated[int, Field(examples=[212])]

    @property
    def area(self) -> int:
        return self.width * self.height

    def shared_area(self, other: "Box") -> int:
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        if across <= 0:
            return 0
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return across * max(0, down)

    def overlap(self, other: "Box") -> float:
        """Intersection over union, from 0 to 1."""
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0


def quarter_turns(roll: float) -> int:
    """How many quarter turns to the left stand a face of that roll, in degrees, most upright."""
    return round(roll / 90) % 4


class Quality(BaseModel):
    model_config = ConfigDict(frozen=True)

    face_size: int = Field(examples=[160], description="The face's size in pixels.")
    sharpness: float = Field(description="Larger is sharper.")
    yaw: float = Field(description="A rough angle, in degrees, of the turn to the side.")
    pitch: float = Field(description="A rough angle of the nod.")
    roll: float = Field(description="The angle of the tilt.")
    problem: SkipJsonSchema[str | None] = Field(default=None, exclude=True)
    """Why enrolling this face would harm a gallery. Neither stored nor shown."""
    unusable: SkipJsonSchema[str | None] = Field(default=None, exclude=True)
    """Why this face, as a probe, must never be named. Neither stored nor shown."""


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
    live: float | None = None
    """From 0 for a held-up picture to 1 for a live face. None if it was not checked."""
    portrait: bytes | None = None
    """A JPEG of this face alone, if that was asked for and the face is good enough to enroll."""
    thumbnail: bytes | None = None
    """A small JPEG to show it by, if that was asked for and the photo is large."""

    @property
    def vector(self) -> Floats:
        """The features as they are stored and matched: an embedding's length tells its quality."""
        return self.features * (self.length or 1)


@dataclass(frozen=True)
class Reading:
    width: int
    height: int
    faces: list[Face]
    """Largest first."""
    min_face_size: int
    """Every face of at least this many pixels was searched for."""
    truncated: bool
    """The photo has more than `MAX_FACES` faces, and only the largest were read."""
    seconds: dict[str, float]
    """Time spent in `decode`, in `detect` (locating and assessing) and in `embed`."""


class Preparation(BaseModel):
    """How a `pixels` gallery turns an image into features."""

    model_config = ConfigDict(extra="forbid", frozen=True, from_attributes=True)

    width: int = Field(default=92, ge=4, le=512)
    height: int = Field(default=112, ge=4, le=512)
    equalize: bool = Field(default=False, description="Equalise the histogram.")
    align: bool = Field(
        default=False,
        description="Find the face and align it, in place of taking the whole image. Needs the "
        "networks.",
    )


Chooser = Callable[[list[Box]], Sequence[int]]
