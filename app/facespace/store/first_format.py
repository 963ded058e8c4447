"""Convert the boxes that release 0.1.0 stored, in database format 0001 and in export format 1.

That release turned a photo by its XMP if EXIF said nothing. Migrations and the reader of old
exports use this module, so what it does must never change.
"""

import io
from contextlib import suppress

from PIL import ExifTags, Image

StoredBox = dict[str, int]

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


def box_without_xmp(data: bytes, box: StoredBox) -> StoredBox:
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


def _turned_back(box: StoredBox, orientation: int, size: tuple[int, int]) -> StoredBox:
    across, down = _MIRRORED[orientation]
    x, y, width, height = box["x"], box["y"], box["width"], box["height"]
    if orientation >= 5:
        x, y, width, height = y, x, height, width
    return {
        "x": size[0] - x - width if across else x,
        "y": size[1] - y - height if down else y,
        "width": width,
        "height": height,
    }
