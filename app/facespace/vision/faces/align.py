"""Turning and scaling a face so that its landmarks lie where the embedder expects them."""

import math
from operator import mul

import numpy as np
from PIL import Image

from facespace.vision.images.frame import Frame
from facespace.vision.networks.protocols import SIDE
from facespace.vision.reading import Floats

# The ArcFace template, as x + iy: a similarity of the plane is then a·z + b.
TEMPLATE = np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
)
_CENTRE = complex(TEMPLATE.mean())
_CENTRED: list[complex] = (TEMPLATE - _CENTRE).tolist()
# The template counts from pixel centres, and Pillow from their corners.
_HALF_PIXEL = 0.5 + 0.5j


def similarity(landmarks: Floats) -> tuple[complex, complex]:
    """The a and b of the map a·z + b from the template to the photo.

    It is the inverse of the least-squares fit of the landmarks to the template.
    """
    # For five points, plain numbers take a third of numpy's time.
    points = [complex(x, y) for x, y in landmarks.tolist()]
    centre = sum(points) / len(points)
    mirrored = [(point - centre).conjugate() for point in points]
    step = sum(abs(each) ** 2 for each in mirrored) / sum(map(mul, mirrored, _CENTRED))
    return step, centre - step * _CENTRE


def aligned(image: Image.Image, landmarks: Floats, size: tuple[int, int]) -> Image.Image:
    """The template's square, scaled to the height of `size` and centred in its width."""
    width, height = size
    step, origin = similarity(landmarks)
    origin += _HALF_PIXEL - step * _HALF_PIXEL + step * SIDE * (1 - width / height) / 2
    return warped(image, step * SIDE / height, origin, size)


def cut_out(frame: Frame, landmarks: Floats, size: tuple[int, int]) -> Image.Image:
    """As `aligned`, with landmarks in pixels of the frame's full size."""
    return aligned(frame.image, landmarks * np.array(frame.scale, np.float32), size)


def warped(
    image: Image.Image, step: complex, origin: complex, size: tuple[int, int]
) -> Image.Image:
    """The picture whose point z is `image` at step·z + origin; black outside it."""
    width, height = size
    # An affine transform samples without averaging, so a large face is reduced first.
    factor = int(abs(step))
    if factor > 1:
        corners = origin + step * np.array([0, width, 1j * height, width + 1j * height])
        left, top = math.floor(corners.real.min()), math.floor(corners.imag.min())
        right, bottom = math.ceil(corners.real.max()), math.ceil(corners.imag.max())
        left, top = min(max(left, 0), image.width - 1), min(max(top, 0), image.height - 1)
        right, bottom = max(min(right, image.width), 1), max(min(bottom, image.height), 1)
        image = image.reduce(factor, (left, top, right, bottom))
        step, origin = step / factor, (origin - complex(left, top)) / factor

    matrix = step.real, -step.imag, origin.real, step.imag, step.real, origin.imag
    return image.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
