"""The first search for faces, on a reduced copy of the picture."""

import numpy as np
from PIL import Image, ImageOps

from facespace.vision.networks.protocols import Detection, Detector

# YuNet is best at faces of about 10 to 300 pixels. At this size, that covers groups and portraits.
DETECTION_SIDE = 640
MIN_CONFIDENCE = 0.7

_RETRY_SIDE = 192
_RETRY_CONFIDENCE = 0.8


def detect(image: Image.Image, detector: Detector) -> list[Detection]:
    """Every face in an image of any size, in that image's pixels, most certain first."""
    small = _resized(image, min(DETECTION_SIDE, max(image.size)))
    found = detector.detect(small, MIN_CONFIDENCE)
    if not found:
        # A small, equalised copy shows a face that is dark, overflows the frame, or fills a
        # tiny one.
        small = ImageOps.equalize(_resized(small, _RETRY_SIDE).convert("L"))
        found = detector.detect(small, _RETRY_CONFIDENCE)
    zoom = np.divide(image.size, small.size, dtype=np.float32)
    return [Detection(face.confidence, face.points * zoom) for face in found]


def _resized(image: Image.Image, long_side: int) -> Image.Image:
    zoom = long_side / max(image.size)
    if zoom == 1:
        return image
    width, height = max(1, round(image.width * zoom)), max(1, round(image.height * zoom))
    if long_side < DETECTION_SIDE:
        return image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=1)
    # Averaging four samples for each pixel takes a third of the time of a bilinear resize.
    factor = int(1 / zoom)
    whole = (0, 0, image.width / factor, image.height / factor)
    near = image.reduce(factor) if factor > 1 else image
    return near.resize((2 * width, 2 * height), Image.Resampling.NEAREST, whole).reduce(2)
