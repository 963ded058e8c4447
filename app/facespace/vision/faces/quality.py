"""Whether a face is good enough to enroll, and whether it may be named at all.

`python -m benchmarks.pipeline` measures what happens on either side of each limit.
"""

import cmath
import math
from dataclasses import dataclass
from operator import truediv

import numpy as np
from PIL import Image

from facespace.vision.faces.exposure import inner_face
from facespace.vision.faces.locate import Located
from facespace.vision.reading import Box, Floats, Quality


@dataclass(frozen=True)
class Limits:
    size: int
    sharpness: float
    confidence: float
    yaw: float


# Poor photos of different people resemble each other, so one that is enrolled does more harm
# than one that is only a probe.
ENROLL = Limits(size=28, sharpness=0.35, confidence=0.7, yaw=70)
PROBE = Limits(size=20, sharpness=0.32, confidence=0.6, yaw=math.inf)

# The detector is unsure of a full profile, and may put its yaw at as few degrees as this.
_UNCERTAIN_PROFILE = 20

# In a face without motion blur, curvature down over curvature across lies in this range. It
# reaches far above 1 because eyes, brows and mouth are horizontal edges.
_DOWN_OVER_ACROSS = 0.45, 17
# Nor does one diagonal have more than this many times the other's curvature.
_DIAGONAL_IMBALANCE = 3

# How far an average nose tip lies below the eyes and in front of them, as shares of the distance
# from the eyes to the mouth.
_NOSE_DROP, _NOSE_DEPTH = 0.57, 0.5

# A whole image, as a `pixels` gallery takes it, is judged at this size or its own if smaller.
_JUDGED_SIDE = 64
_BLANK_DEVIATION = 0.4
_NOISE_CORRELATION = 0.3
_SMEARED_CROP = 0.28


def face_quality(crop: Image.Image, face: Located) -> Quality:
    """Judge a detected face by its aligned crop."""
    size = min(face.box.width, face.box.height)
    sharpness, curvatures = _detail(np.asarray(inner_face(crop).reduce(2), np.float32))
    yaw, pitch, roll = _pose(face.landmarks)

    def fault(limits: Limits) -> str | None:
        if size < limits.size:
            return (
                f"The face is {size} pixels wide, and {limits.size} are needed. "
                "Use a closer or larger photo."
            )
        uncertain = face.doubtful or face.confidence < limits.confidence
        if abs(yaw) > (_UNCERTAIN_PROFILE if uncertain else limits.yaw):
            return "The face is in profile. Use a photo that shows both eyes."
        if uncertain:
            return "This may not be a face. Use a photo in which it is whole, lit and uncovered."
        if sharpness < limits.sharpness:
            return (
                f"The face is blurred: its sharpness is {sharpness:.2f}, and "
                f"{limits.sharpness} is needed. Use a still photo that is in focus."
            )
        if _is_streaked(*curvatures):
            return "The face is blurred by motion. Use a photo that was taken while it was still."
        return None

    return Quality(
        face_size=size,
        sharpness=sharpness,
        yaw=yaw,
        pitch=pitch,
        roll=roll,
        problem=fault(ENROLL),
        unusable=fault(PROBE),
    )


def with_length(quality: Quality, crop: Image.Image, relative_length: float) -> Quality:
    """Judge a face again by its embedding's length, as a share of the usual length.

    The blocks of a coarse JPEG pass for sharpness, but the embedder finds little in them and gives
    a short embedding. Such a face is measured again at a scale where the blocks matter less, and
    its sharpness counts only as far as the length bears it out.
    """
    if relative_length >= 1:
        return quality
    sharpness, _ = _detail(np.asarray(inner_face(crop).reduce(3), np.float32))

    def fault(limits: Limits) -> str | None:
        if sharpness * relative_length >= limits.sharpness:
            return None
        return (
            "The face shows too little detail to tell it from others. Use a photo that is in "
            "focus, lit, uncovered and not heavily compressed."
        )

    problem, unusable = quality.problem or fault(ENROLL), quality.unusable or fault(PROBE)
    return quality.model_copy(update={"problem": problem, "unusable": unusable})


def sharpness_of(crop: Image.Image) -> float:
    """The sharpness of an aligned face, at the size that it is given in."""
    return _detail(np.asarray(inner_face(crop), np.float32))[0]


def crop_quality(grey: Image.Image, box: Box, crop_size: tuple[int, int]) -> Quality:
    """Judge an image that is taken whole.

    One that shows nothing is not enrolled, as it would spoil the whole gallery's threshold.
    """
    side, least_side = min(box.width, box.height), min(PROBE.size, *crop_size)
    size = min(grey.width, _JUDGED_SIDE), min(grey.height, _JUDGED_SIDE)
    values = np.asarray(grey.resize(size, Image.Resampling.BOX), np.float32)
    sharpness, problem, unusable = 0.0, None, None
    if min(size) < 3 or values.std() < _BLANK_DEVIATION:
        problem = "The picture is blank. Send a crop of a face."
    else:
        sharpness, _ = _detail(values)
        if _neighbour_correlation(values) < _NOISE_CORRELATION:
            unusable = "The picture is noise. Send a crop of a face."
            # The fewer the pixels, the more a face looks like noise, so tiny ones are let in.
            problem = unusable if side >= PROBE.size else None
        elif sharpness < _SMEARED_CROP:
            problem = "The picture has no detail. Send a sharp crop of a face."
    if side < least_side:
        too_small = f"The picture is {side} pixels wide, and {least_side} are needed."
        problem, unusable = (problem or unusable) and too_small, too_small
    return Quality(
        face_size=side,
        sharpness=sharpness,
        yaw=0,
        pitch=0,
        roll=0,
        problem=problem,
        unusable=unusable or problem,
    )


def _detail(values: Floats) -> tuple[float, list[float]]:
    """Sharpness, and the mean squared curvature down, across and along both diagonals.

    Sharpness is curvature over slope, in the direction where that is least. The ratio
    doesn't depend on contrast, and the worst direction shows motion blur.
    """
    # Averaging across the direction keeps sensor noise from passing for detail.
    rows, columns = ((v[:, :-2] + v[:, 1:-1] + v[:, 2:]) / 3 for v in (values, values.T))
    lines = (
        (rows[:-2], rows[1:-1], rows[2:]),
        (columns[:-2], columns[1:-1], columns[2:]),
        (values[:-2, :-2], values[1:-1, 1:-1], values[2:, 2:]),
        (values[:-2, 2:], values[1:-1, 1:-1], values[2:, :-2]),
    )
    curvatures = [float(np.square(before - 2 * at + after).mean()) for before, at, after in lines]
    slopes = [float(np.square(after - before).mean()) + 1 for before, _, after in lines]
    return math.sqrt(min(map(truediv, curvatures, slopes))), curvatures


def _is_streaked(down: float, across: float, falling: float, rising: float) -> bool:
    """A shake can leave crisp edges, but it leaves little detail along its own direction."""
    least, most = _DOWN_OVER_ACROSS
    lopsided = max(falling, rising) > _DIAGONAL_IMBALANCE * min(falling, rising)
    return lopsided or not least * across <= down <= most * across


def _neighbour_correlation(values: Floats) -> float:
    steps = np.square(np.diff(values, axis=0)).mean() + np.square(np.diff(values, axis=1)).mean()
    return float(1 - steps / (4 * values.var()))


def _pose(landmarks: Floats) -> tuple[float, float, float]:
    """Yaw (to the image's right), pitch (up) and roll (clockwise), from where the nose lies."""
    eye, other_eye, nose, corner, other_corner = (complex(*point) for point in landmarks.tolist())
    eyes = (eye + other_eye) / 2
    down = (corner + other_corner) / 2 - eyes
    tip = (nose - eyes) / down
    yaw = math.asin(min(1, max(-1, -tip.imag / _NOSE_DEPTH)))
    pitch = math.atan((_NOSE_DROP - tip.real) / _NOSE_DEPTH)
    return math.degrees(yaw), math.degrees(pitch), math.degrees(cmath.phase(down / 1j))
