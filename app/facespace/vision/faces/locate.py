"""Finding the faces of a frame, and looking again at those whose landmarks are in doubt."""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from facespace.vision.faces.align import TEMPLATE, similarity, warped
from facespace.vision.faces.detect import DETECTION_SIDE, detect
from facespace.vision.faces.exposure import brightened
from facespace.vision.images.frame import Frame
from facespace.vision.networks.protocols import SIDE, Detector
from facespace.vision.reading import Box, Floats

# A face needs no second look if it lies wholly in the frame and meets these three limits. The
# width is in pixels of the detector's copy, and the roll in degrees.
_SURE_CONFIDENCE = 0.91
_SURE_WIDTH = 64
_SURE_ROLL = 8
# Looking stops once the roll changes by fewer degrees than this.
_SETTLED_ROLL = 3
_MAX_LOOKS = 5
# A face counts as sideways or upside down only if it is found that way with this confidence.
_TURNED_CONFIDENCE = 0.88

# The second look is at an upright, well-lit view of the template's square with a margin.
_VIEW_SIDE = 128
_VIEW_SPAN = 1.27 * SIDE
_VIEW_CENTRE = 56 + 62j
_VIEW_GREY = 100
_VIEW_CONFIDENCE = 0.5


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

    @property
    def long_side_needed(self) -> float:
        """The size of the frame at which this face can be aligned without being enlarged."""
        if not self.landmarks.size:
            return 0
        return max(self.frame.width, self.frame.height) / abs(similarity(self.landmarks)[0])


def find_faces(frame: Frame, detector: Detector) -> list[Located]:
    """The faces of a first look, largest first."""
    reduction = max(1, max(frame.width, frame.height) / DETECTION_SIDE)
    faces = []
    for detection in detect(frame.image, detector):
        points = (detection.points / frame.scale).astype(np.float32)
        corners, landmarks = points[:2].round(), points[2:]
        inside = corners.clip(0, (frame.width, frame.height))
        (left, top), (right, bottom) = inside.astype(int).tolist()
        box = Box(left, top, right - left, bottom - top)
        sure = (
            detection.confidence >= _SURE_CONFIDENCE
            and box.width >= _SURE_WIDTH * reduction
            and abs(_roll(landmarks)) <= _SURE_ROLL
            and np.array_equal(inside, corners)
        )
        if box.area:
            faces.append(Located(frame, box, detection.confidence, landmarks, not sure))
    return sorted(faces, key=lambda face: -face.box.area)


def refined(face: Located, detector: Detector) -> Located:
    """The face with the landmarks and confidence of a closer look, if it needs one.

    Where that look finds no face, it stays `doubtful`.
    """
    if not face.doubtful:
        return face
    best = _straightened(face, detector)
    # In a photo that lost its orientation tag, the detector puts upright landmarks on a face
    # that is not, and all such faces resemble each other. So the other three ways up are tried.
    box = face.box
    centre = complex(box.x + box.width / 2, box.y + box.height / 2)
    upright = (TEMPLATE - _VIEW_CENTRE) * max(box.width, box.height) / SIDE
    for turn in (-1, 1j, -1j):
        to_beat = 0 if best.doubtful else best.confidence
        if to_beat >= _SURE_CONFIDENCE:
            break
        landmarks = _as_pairs(centre + turn * upright)
        turned = _straightened(replace(face, landmarks=landmarks), detector)
        if not turned.doubtful and turned.confidence > max(to_beat, _TURNED_CONFIDENCE):
            best = turned
    return best


def _straightened(face: Located, detector: Detector) -> Located:
    # The detector understates a tilt, so it takes several looks to turn the view upright.
    for _ in range(_MAX_LOOKS):
        before, face = face, _looked_at(face, detector)
        if face.doubtful or abs(_roll(face.landmarks) - _roll(before.landmarks)) < _SETTLED_ROLL:
            break
    return face


def _looked_at(face: Located, detector: Detector) -> Located:
    scale = np.array(face.frame.scale, np.float32)
    step, origin = similarity(face.landmarks * scale)
    origin += step * (_VIEW_CENTRE - _VIEW_SPAN * (0.5 + 0.5j))
    step *= _VIEW_SPAN / _VIEW_SIDE
    view = brightened(warped(face.frame.image, step, origin, (_VIEW_SIDE, _VIEW_SIDE)), _VIEW_GREY)
    for found in detector.detect(view, _VIEW_CONFIDENCE):
        # Take only a face near the centre, since a neighbour may be in view too.
        if abs(found.points[2:].mean(axis=0) - _VIEW_SIDE / 2).max() < _VIEW_SIDE / 5:
            points = origin + step * (found.points[2:, 0] + 1j * found.points[2:, 1])
            landmarks = _as_pairs(points) / scale
            return replace(face, confidence=found.confidence, landmarks=landmarks, doubtful=False)
    return replace(face, doubtful=True)


def _as_pairs(points: NDArray[np.complex128]) -> Floats:
    return np.stack([points.real, points.imag], axis=1, dtype=np.float32)


def _roll(landmarks: Floats) -> float:
    return math.degrees(cmath.phase(similarity(landmarks)[0]))
