"""Boxes in database 0001 and export 1, whose photos were turned by XMP if EXIF said nothing."""

import io
from contextlib import suppress

from PIL import ExifTags, Image

from facespace.vision.reading import Box

# The second is a PNG's text in which ImageMagick keeps EXIF. Browsers ignore it, as they do XMP.
ORIENTATION_MARKS = b"tiff:Orientation", b"Raw profile type exif"
_FORMATS = "JPEG", "PNG", "WEBP"
# By orientation: whether it mirrors the file's picture across, and whether down.
_MIRRORED = {
    2: (True, False),
    3: (True, True),
    4: (False, True),
    5: (False, False),
    6: (False, True),
    7: (True, True),
    8: (True, False),
}


def box_without_xmp(data: bytes, box: Box) -> Box:
    """Where a box in the photo as XMP turns it lies in the photo as it is now read."""
    if any(mark in data for mark in ORIENTATION_MARKS):
        # As when a photo is read, metadata that makes no sense turned nothing.
        with suppress(Exception), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            # First, since this also reads the metadata that follows a PNG's pixels.
            orientation = image.getexif()[ExifTags.Base.Orientation]
            exif = Image.Exif()
            exif.load(image.info.get("exif", b""))
            if ExifTags.Base.Orientation not in exif:
                return _turned_back(box, orientation, image.size)
    return box


def _turned_back(box: Box, orientation: int, size: tuple[int, int]) -> Box:
    across, down = _MIRRORED[orientation]
    if orientation >= 5:
        box = Box(box.y, box.x, box.height, box.width)
    x = size[0] - box.x - box.width if across else box.x
    y = size[1] - box.y - box.height if down else box.y
    return Box(x, y, box.width, box.height)
