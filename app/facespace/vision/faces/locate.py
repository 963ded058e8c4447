"""A face's place in a frame."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from facespace.vision.faces.align import similarity
from facespace.vision.images.frame import Frame
from facespace.vision.networks.protocols import Detection
from facespace.vision.reading import Box, Floats, quarter_turns

# A face needs no closer look if it lies wholly in the frame and meets these three limits. The
# width is in pixels of the detector's copy, and the tilt in degrees.
SURE_CONFIDENCE = 0.91
_SURE_WIDTH = 64
_SURE_TILT = 8


@dataclass(frozen=True)
class Located:
    """A face in a frame. Its box and landmarks are in pixels of the frame's full size."""

    frame: Frame
    box: Box
    confidence: float
    landmarks: Floats
    """Shape (5, 2), or (0, 2) for a whole frame."""
    doubtful: bool
    """No look has yet confirmed the face and its landmarks."""

    @classmethod
    def whole(cls, frame: Frame) -> "Located":
        """A frame that is itself a crop of one face."""
        no_landmarks = np.empty((0, 2), np.float32)
        return cls(frame, Box(0, 0, frame.width, frame.height), 1.0, no_landmarks, doubtful=False)

    @classmethod
    def detected(cls, frame: Frame, detection: Detection, zoom: float) -> "Located":
        """What the detector found in a copy of the frame that was scaled by `zoom`."""
        corners, landmarks = detection.points[:2].round(), detection.points[2:]
        box = box_within(frame, corners)
        sure = (
            detection.confidence >= SURE_CONFIDENCE
            and box.width * zoom >= _SURE_WIDTH
            and abs(math.remainder(_roll(landmarks), 90)) <= _SURE_TILT
            and [box.width, box.height] == (corners[1] - corners[0]).tolist()
        )
        return cls(frame, box, detection.confidence, landmarks, doubtful=not sure)

    @property
    def long_side_needed(self) -> float:
        """The size of the frame at which this face can be aligned without being enlarged."""
        if not self.landmarks.size:
            return 0
        return max(self.frame.width, self.frame.height) / abs(similarity(self.landmarks)[0])

    @property
    def roll(self) -> float:
        """The face's tilt, in degrees clockwise."""
        return _roll(self.landmarks) if self.landmarks.size else 0

    @property
    def turn(self) -> int:
        """How many quarter turns to the left would stand this face upright."""
        return quarter_turns(self.roll)


def box_within(frame: Frame, corners: Floats) -> Box:
    inside = corners.clip(0, (frame.width, frame.height))
    (left, top), (right, bottom) = inside.astype(int).tolist()
    return Box(left, top, right - left, bottom - top)


def _roll(landmarks: Floats) -> float:
    return math.degrees(cmath.phase(similarity(landmarks)[0]))
