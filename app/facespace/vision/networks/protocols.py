"""What the pipeline needs of a detector, an embedder and a liveness check.

Any number of threads may call any of them at once. Each loads by itself when it is first run.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from PIL import Image

from facespace.vision.images.frame import Frame
from facespace.vision.reading import Box, Floats

# The width and height of the aligned face that an embedder takes.
SIDE = 112


@dataclass(frozen=True)
class Detection:
    confidence: float
    points: Floats
    """Shape (7, 2): the box's top left and bottom right corners, then the five landmarks."""


class Detector(Protocol):
    def load(self) -> None:
        """Get ready now instead of at the first run. After a failure, it may be called again."""

    def detect(
        self, image: Image.Image, min_confidence: float, weakest: float | None = None
    ) -> list[Detection]:
        """The faces that one run finds in the image, at the size it has. Most certain first.

        With `weakest`, candidates down to that confidence follow. They don't change the others.
        """


class Embedder(Protocol):
    @property
    def size(self) -> int:
        """How many numbers an embedding has."""

    @property
    def population(self) -> Mapping[str, Any] | None:
        """How unrelated people score with it, as the core records that. None until it is fitted."""

    def load(self) -> None:
        """Get ready now instead of at the first run. After a failure, it may be called again."""

    def embed(self, face: Image.Image) -> Floats:
        """The embedding of an aligned 112×112 face: shape (size,), not scaled to unit length."""


class Liveness(Protocol):
    def load(self) -> None:
        """Get ready now instead of at the first run. After a failure, it may be called again."""

    def score(self, frame: Frame, box: Box, roll: float = 0) -> float:
        """From 0 for a held-up picture to 1 for a live face. It looks around the box too.

        `roll` is the face's tilt in degrees, which matters in a photo that lies on its side.
        """
