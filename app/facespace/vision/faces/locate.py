"""Finding the faces of a photo, and looking again at those whose landmarks are in doubt."""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from facespace.vision.faces.align import SIDE, TEMPLATE, similarity, warped
from facespace.vision.faces.exposure import brightened
from facespace.vision.images.decode import Photo
from facespace.vision.networks.yunet.detector import DETECTION_SIDE, Detector
from facespace.vision.reading import Box, Floats

# A first look is enough for a face that is this certain, this wide in the detector's copy,
# this upright in degrees, and wholly in the frame.
_SURE_CONFIDENCE = 0.91
_SURE_WIDTH = 64
_SURE_ROLL = 8
_SETTLED_ROLL = 3
_MAX_LOOKS = 5
_TURNED_CONFIDENCE = 0.88

# The second look is at an upright, well-lit view of the template's square with a margin.
_VIEW_SIDE = 128
_VIEW_SPAN = 1.27 * SIDE
_VIEW_CENTRE = 56 + 62j
_VIEW_GREY = 100
_VIEW_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Located:
    """A face, in pixels of the upright, full-size image."""

    box: Box
    confidence: float
    landmarks: Floats
    doubtful: bool

    def long_side_needed(self, photo: Photo) -> float:
        """The size of the photo at which this face is as large as the template."""
        return max(photo.width, photo.height) / abs(similarity(self.landmarks)[0])


def find_faces(photo: Photo, detector: Detector) -> list[Located]:
    """Largest first."""
    reduction = max(1, max(photo.width, photo.height) / DETECTION_SIDE)
    faces = []
    for detection in detector.detect(photo.image):
        points = (detection.points / photo.scale).astype(np.float32)
        corners, landmarks = points[:2].round(), points[2:]
        inside = corners.clip(0, (photo.width, photo.height))
        (left, top), (right, bottom) = inside.astype(int).tolist()
        box = Box(left, top, right - left, bottom - top)
        sure = (
            detection.confidence >= _SURE_CONFIDENCE
            and box.width >= _SURE_WIDTH * reduction
            and abs(_roll(landmarks)) <= _SURE_ROLL
            and np.array_equal(inside, corners)
        )
        if box.area:
            faces.append(Located(box, detection.confidence, landmarks, not sure))
    return sorted(faces, key=lambda face: -face.box.area)


def settled(face: Located, photo: Photo, detector: Detector) -> Located:
    """The face with the landmarks and confidence of a closer look, if it needs one.

    Where that look finds no face, it stays `doubtful`.
    """
    if not face.doubtful:
        return face
    best = _straightened(face, photo, detector)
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
        turned = _straightened(replace(face, landmarks=landmarks), photo, detector)
        if not turned.doubtful and turned.confidence > max(to_beat, _TURNED_CONFIDENCE):
            best = turned
    return best


def _straightened(face: Located, photo: Photo, detector: Detector) -> Located:
    # The detector understates a tilt, so each look turns the view only part of the way.
    for _ in range(_MAX_LOOKS):
        before, face = face, _looked_at(face, photo, detector)
        if face.doubtful or abs(_roll(face.landmarks) - _roll(before.landmarks)) < _SETTLED_ROLL:
            break
    return face


def _looked_at(face: Located, photo: Photo, detector: Detector) -> Located:
    scale = np.array(photo.scale, np.float32)
    step, origin = similarity(face.landmarks * scale)
    origin += step * (_VIEW_CENTRE - _VIEW_SPAN * (0.5 + 0.5j))
    step *= _VIEW_SPAN / _VIEW_SIDE
    view = brightened(warped(photo.image, step, origin, (_VIEW_SIDE, _VIEW_SIDE)), _VIEW_GREY)
    for found in detector.scan(view, _VIEW_CONFIDENCE):
        # A neighbour may be in view too.
        if abs(found.points[2:].mean(axis=0) - _VIEW_SIDE / 2).max() < _VIEW_SIDE / 5:
            points = origin + step * (found.points[2:, 0] + 1j * found.points[2:, 1])
            landmarks = _as_pairs(points) / scale
            return replace(face, confidence=found.confidence, landmarks=landmarks, doubtful=False)
    return replace(face, doubtful=True)


def _as_pairs(points: NDArray[np.complex128]) -> Floats:
    return np.stack([points.real, points.imag], axis=1, dtype=np.float32)


def _roll(landmarks: Floats) -> float:
    return math.degrees(cmath.phase(similarity(landmarks)[0]))
