"""YuNet: where the faces are, with five landmarks each."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from facespace.vision.networks.download import NetworkFile
from facespace.vision.networks.protocols import Detection
from facespace.vision.networks.runtime import Session
from facespace.vision.reading import Floats

_STRIDES = (8, 16, 32)
# A candidate that overlaps a better one by this much is not a face of its own.
_SUPPRESSED = 0.3
# If it overlaps by this much, its points are averaged into the better one's.
_AVERAGED = 0.6


def _rewrite(path: Path) -> bytes:
    # Imported late, because it imports onnx, which is slow to load.
    from facespace.vision.networks.yunet.graph import detector_graph

    return detector_graph(path)


YUNET_FILE = NetworkFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    _rewrite,
    commit="3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
)


class YuNet:
    def __init__(self, session: Session) -> None:
        self._session = session

    def load(self) -> None:
        self._session.load()

    def detect(
        self, image: Image.Image, min_confidence: float, weakest: float | None = None
    ) -> list[Detection]:
        weakest = weakest or min_confidence
        width, height = image.size
        planes = np.zeros((1, 3, math.ceil(height / 32) * 32, math.ceil(width / 32) * 32), np.uint8)
        if image.mode == "L":
            planes[0, :, :height, :width] = np.asarray(image)
        else:
            for plane, band in zip(planes[0], "BGR", strict=True):
                values = np.frombuffer(image.tobytes("raw", band), np.uint8)
                plane[:height, :width] = values.reshape(height, width)

        # A score is the geometric mean of two probabilities, so neither is below its square.
        least_logit = -math.log(weakest**-2 - 1)
        outputs = self._session.run(planes)
        cells = np.concatenate([level.reshape(-1, level.shape[-1]) for level in outputs])
        likely = np.flatnonzero(cells[:, 1] >= least_logit)
        if not likely.size:
            return []
        scores, points = _decoded(cells[likely], _anchors(*planes.shape[2:])[likely])
        return _merged(scores[scores >= weakest], points[scores >= weakest], min_confidence)


@lru_cache(maxsize=8)
def _anchors(height: int, width: int) -> Floats:
    """Each cell's column, row and stride."""
    levels = (np.mgrid[s : s + 1, : height // s, : width // s].reshape(3, -1) for s in _STRIDES)
    return np.hstack(list(levels), dtype=np.float32)[::-1].T


def _decoded(cells: Floats, anchors: Floats) -> tuple[Floats, Floats]:
    """Each cell's score, shape (n,), and its points in pixels, shape (n, 7, 2)."""
    logits, centres, sizes, landmarks = cells[:, :2], cells[:, 2:4], cells[:, 4:6], cells[:, 6:]
    halves = np.exp(sizes) / 2
    offsets = np.concatenate([centres - halves, centres + halves, landmarks], 1).reshape(-1, 7, 2)
    scores = (1 + np.exp(-logits)).prod(axis=1) ** -0.5
    return scores, (offsets + anchors[:, None, :2]) * anchors[:, None, 2:]


def _merged(scores: Floats, points: Floats, min_confidence: float) -> list[Detection]:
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
        if scores[best] >= min_confidence:
            same = same[scores[same] >= min_confidence]
        weights = scores[same] ** 2
        mean = (points[same] * weights[:, None, None]).sum(axis=0) / weights.sum()
        faces.append(Detection(float(scores[best]), mean))
        left = left[overlaps < _SUPPRESSED]
    return faces
