"""Brightening a face that is too dark for the networks, which were trained on well-lit ones."""

import math

import numpy as np
from PIL import Image

# Brows to chin and cheek to cheek, as shares of an aligned face.
_INNER_FACE = (0.25, 0.27, 0.75, 0.89)
_MIN_GAMMA = 0.4
_HIGHLIGHT = 220


def inner_face(face: Image.Image) -> Image.Image:
    """The grey middle of an aligned face, without hair and background."""
    left, top, right, bottom = (share * face.width for share in _INNER_FACE)
    return face.crop((left, top, right, bottom)).convert("L")


def brightened(face: Image.Image, level: int) -> Image.Image:
    """Raise the face's median grey towards `level`: by gain while there is room, then by gamma.

    A face that is already as bright is returned as it is.
    """
    counts = np.cumsum(inner_face(face).histogram())
    median, highlight = np.searchsorted(counts, counts[-1] * np.array([0.5, 0.99])).tolist()
    if median >= level:
        return face
    median = max(median, 1)
    white = min(255, 255 * max(max(highlight, 8) / _HIGHLIGHT, median / level))
    gamma = max(_MIN_GAMMA, math.log(level / 255) / math.log(median / white))
    curve = np.rint(255 * np.minimum(np.arange(256) / white, 1) ** gamma).astype(int).tolist()
    return face.point(curve * len(face.getbands()))
