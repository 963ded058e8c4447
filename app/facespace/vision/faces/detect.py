"""One pass of the detector over a frame, at one scale and one way up."""

import math
from itertools import chain, pairwise, product

import numpy as np
from PIL import Image, ImageOps

from facespace.vision.cores import Cores
from facespace.vision.images.frame import Frame
from facespace.vision.networks.protocols import Detection, Detector
from facespace.vision.reading import Floats

Region = tuple[float, float, float, float]

# YuNet is best at faces of about 18 to 300 pixels. At this size, that covers groups and portraits.
# Nothing larger is ever run at once, so the detector's memory doesn't grow with the photo.
DETECTION_SIDE = 640
MIN_CONFIDENCE = 0.7
# A weaker candidate than that may still be a face that is too small, or on its side.
_WEAKEST_CANDIDATE = 0.25
# Tiles overlap by this much, so that a face of that size lies whole in one of them.
_OVERLAP = 64

_EQUALISED_SIDE = 192
_EQUALISED_CONFIDENCE = 0.8
# The copy that is turned has this share of the photo's long side, up to a size that is enough for
# a group of about fifty.
_TURNED_SHARE, _TURNED_SIDE = 0.4, 384
_TURNED_CONFIDENCE = 0.6


def candidates(
    frame: Frame, detector: Detector, cores: Cores, zoom: float, turn: int = 0
) -> list[Detection]:
    """What may be faces in the frame, once it is scaled and given `turn` quarter turns to the left.

    They are in the frame's own pixels, most certain first. One on a seam may be listed twice.
    """
    size = _size_at(frame, zoom)
    step = np.divide((frame.width, frame.height), size, dtype=np.float32)

    def in_tile(spans: tuple[tuple[int, int], ...]) -> list[Detection]:
        (left, right), (top, bottom) = spans
        edges = np.array([left, top, right, bottom]) * (frame.image.size * 2) / (size * 2)
        tile = _resized(frame.image, (right - left, bottom - top), tuple(edges.tolist()))
        corner = step * np.array([left, top], np.float32)
        return [
            Detection(face.confidence, _turned_back(face.points, tile.size, turn) * step + corner)
            for face in detector.detect(_turned(tile, turn), MIN_CONFIDENCE, _WEAKEST_CANDIDATE)
        ]

    found = cores.map(in_tile, list(product(*map(_spans, size))))
    return sorted(chain.from_iterable(found), key=lambda face: -face.confidence)


def in_equalised_copy(frame: Frame, detector: Detector) -> list[Detection]:
    """A small, equalised copy shows a face that is dark, overflows or fills a tiny frame."""
    copy = _equalised(frame, _EQUALISED_SIDE)
    return _faces_in(copy, frame, detector, 0, _EQUALISED_CONFIDENCE)


def in_turned_copies(frame: Frame, detector: Detector, cores: Cores) -> list[Detection]:
    """The likeliest face of each other way up."""
    side = round(_TURNED_SHARE * max(frame.width, frame.height))
    copy = _equalised(frame, min(max(side, _EQUALISED_SIDE), _TURNED_SIDE))
    found = cores.map(
        lambda turn: _faces_in(copy, frame, detector, turn, _TURNED_CONFIDENCE), (1, 2, 3)
    )
    return [faces[0] for faces in found if faces]


def _equalised(frame: Frame, long_side: int) -> Image.Image:
    size = _size_at(frame, long_side / max(frame.width, frame.height))
    return ImageOps.equalize(_resized(frame.image.convert("L"), size, (0, 0, *frame.image.size)))


def _faces_in(
    copy: Image.Image, frame: Frame, detector: Detector, turn: int, min_confidence: float
) -> list[Detection]:
    step = np.divide((frame.width, frame.height), copy.size, dtype=np.float32)
    return [
        Detection(face.confidence, _turned_back(face.points, copy.size, turn) * step)
        for face in detector.detect(_turned(copy, turn), min_confidence)
    ]


def _size_at(frame: Frame, zoom: float) -> tuple[int, int]:
    return max(1, round(frame.width * zoom)), max(1, round(frame.height * zoom))


def _spans(length: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _OVERLAP) / (DETECTION_SIDE - _OVERLAP)))
    starts = [(length - _OVERLAP) * place // count for place in range(count + 1)]
    return [(start, end + _OVERLAP) for start, end in pairwise(starts)]


def _resized(image: Image.Image, size: tuple[int, int], region: Region) -> Image.Image:
    left, top, right, bottom = region
    if size == image.size and region == (0, 0, *size):
        return image
    factor = int(max(right - left, bottom - top) / max(size))
    if max(size) <= _EQUALISED_SIDE or not factor:
        return image.resize(size, Image.Resampling.BILINEAR, region, reducing_gap=1)
    if factor > 1:
        x, y = int(left), int(top)
        image = image.reduce(factor, (x, y, math.ceil(right), math.ceil(bottom)))
        left, top, right, bottom = (
            edge / factor for edge in (left - x, top - y, right - x, bottom - y)
        )
        return _resized(image, size, (left, top, right, bottom))
    # Averaging four samples for each pixel takes a third of the time of a bilinear resize.
    return image.resize((2 * size[0], 2 * size[1]), Image.Resampling.NEAREST, region).reduce(2)


def _turned(image: Image.Image, turn: int) -> Image.Image:
    return image.rotate(90 * turn, expand=True) if turn else image


def _turned_back(points: Floats, size: tuple[int, int], turn: int) -> Floats:
    """From the pixels of a turned image to those of the unturned one, which has that size."""
    if not turn:
        return points
    centre = complex(*size) / 2
    turned_centre = complex(*size[:: -1 if turn % 2 else 1]) / 2
    places = (points[:, 0] + 1j * points[:, 1] - turned_centre) * 1j**turn + centre
    pairs = np.stack([places.real, places.imag], axis=1, dtype=np.float32)
    pairs[:2].sort(axis=0)
    return pairs
