"""YuNet: where the faces are, with five landmarks each."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from facespace.vision.networks.runtime import Session
from facespace.vision.reading import Floats

# YuNet sees faces of about 10 to 300 pixels best: at this size, both groups and portraits.
DETECTION_SIDE = 640
MIN_CONFIDENCE = 0.7

_RESCUE_SIDE = 192
_RESCUE_CONFIDENCE = 0.8
_STRIDES = (8, 16, 32)
# Overlap with a better candidate from which one is dropped, and from which it is averaged in.
_SUPPRESSED, _AVERAGED = 0.3, 0.6


@dataclass(frozen=True)
class Detection:
    confidence: float
    points: Floats
    """Shape (7, 2): the box's top left and bottom right corners, then the five landmarks."""


class Detector:
    def __init__(self, path: Path) -> None:
        from facespace.vision.networks.yunet.graph import detector_graph

        self._session = Session(detector_graph(path))

    def detect(self, image: Image.Image) -> list[Detection]:
        """Every face in a photo of any size, in that photo's pixels, most certain first."""
        small = _resized(image, min(DETECTION_SIDE, max(image.size)))
        found = self.scan(small, MIN_CONFIDENCE)
        if not found:
            # A face that overflows the frame, fills a tiny one or lies in the dark.
            small = ImageOps.equalize(_resized(small, _RESCUE_SIDE).convert("L"))
            found = self.scan(small, _RESCUE_CONFIDENCE)
        zoom = np.divide(image.size, small.size, dtype=np.float32)
        return [Detection(face.confidence, face.points * zoom) for face in found]

    def scan(self, image: Image.Image, min_confidence: float) -> list[Detection]:
        """One run of the network, on the image as it is."""
        width, height = image.size
        planes = np.zeros((1, 3, math.ceil(height / 32) * 32, math.ceil(width / 32) * 32), np.uint8)
        if image.mode == "L":
            planes[0, :, :height, :width] = np.asarray(image)
        else:
            for plane, band in zip(planes[0], "BGR", strict=True):
                values = np.frombuffer(image.tobytes("raw", band), np.uint8)
                plane[:height, :width] = values.reshape(height, width)

        # A score is the geometric mean of two probabilities, so neither is below its square.
        least_logit = -math.log(min_confidence**-2 - 1)
        candidates = []
        for stride, (cells,) in zip(_STRIDES, self._session.run(planes), strict=True):
            rows, columns = np.nonzero(cells[..., 1] >= least_logit)
            places = np.stack([columns, rows, np.full_like(rows, stride)], axis=1)
            candidates.append(np.hstack([cells[rows, columns], places], dtype=np.float32))
        scores, points = _decoded(np.concatenate(candidates))
        return _merged(scores[scores >= min_confidence], points[scores >= min_confidence])


def _resized(image: Image.Image, long_side: int) -> Image.Image:
    zoom = long_side / max(image.size)
    if zoom == 1:
        return image
    width, height = max(1, round(image.width * zoom)), max(1, round(image.height * zoom))
    if long_side < DETECTION_SIDE:
        return image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=1)
    # The mean of four samples for each pixel takes a third of a filter's time.
    factor = int(1 / zoom)
    whole = (0, 0, image.width / factor, image.height / factor)
    near = image.reduce(factor) if factor > 1 else image
    return near.resize((2 * width, 2 * height), Image.Resampling.NEAREST, whole).reduce(2)


def _decoded(cells: Floats) -> tuple[Floats, Floats]:
    logits, centres, sizes, landmarks, places, strides = np.hsplit(cells, [2, 4, 6, 16, 18])
    halves = np.exp(sizes) / 2
    offsets = np.hstack([centres - halves, centres + halves, landmarks]).reshape(-1, 7, 2)
    scores = (1 + np.exp(-logits)).prod(axis=1) ** -0.5
    return scores, (offsets + places[:, None]) * strides[:, None]


def _merged(scores: Floats, points: Floats) -> list[Detection]:
    """One detection for each face. The mean of its candidates is steadier than the best one."""
    areas = (points[:, 1] - points[:, 0]).prod(axis=1)
    left = np.argsort(-scores)
    faces = []
    while left.size:
        best = left[0]
        low = np.maximum(points[left, 0], points[best, 0])
        high = np.minimum(points[left, 1], points[best, 1])
        shared = (high - low).clip(0).prod(axis=1)
        overlaps = shared / (areas[left] + areas[best] - shared)
        same = left[overlaps >= _AVERAGED]
        weights = scores[same] ** 2
        mean = (points[same] * weights[:, None, None]).sum(axis=0) / weights.sum()
        faces.append(Detection(float(scores[best]), mean))
        left = left[overlaps < _SUPPRESSED]
    return faces
