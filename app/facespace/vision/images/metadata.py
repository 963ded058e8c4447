"""What an image file says about itself, read without decoding its pixels."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass

from PIL import ExifTags, Image

from facespace.errors import DamagedImage, TooLarge
from facespace.vision.images.formats import HEIC, TIFF, format_of
from facespace.vision.images.heic import HeicImage

_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
# In such a segment, the signature is followed by a digest, the whole length and this part's offset.
_OFFSET = slice(len(_EXTENDED_XMP) + 36, len(_EXTENDED_XMP) + 40)
# EXIF's number for each of HEIF's quarter turns to the left, alone or before a mirroring.
_HEIF_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}


@dataclass(frozen=True)
class Metadata:
    width: int
    """The size is that of the stored pixels, before they are turned upright."""
    height: int
    orientation: int
    """EXIF's number, from 1 to 8, for the turn that decoding makes."""
    xmp: list[bytes]
    """The XMP packet. A JPEG may have a second, for what didn't fit into the first."""


def read_metadata(data: bytes) -> Metadata:
    format = format_of(data)
    try:
        if format is HEIC:
            image: Image.Image = HeicImage(data)
            orientation = _heif_orientation(data)
        else:
            header = _without_pixels(data) if format.plugin == "PNG" else data
            image = Image.open(io.BytesIO(header), formats=[format.plugin])
            orientation = _exif_orientation(image)
    except Image.DecompressionBombError:
        raise TooLarge("The image has too many pixels. Use a smaller copy.") from None
    except Exception as error:  # decoders answer bad bytes with a dozen unrelated types
        raise DamagedImage(f"The {format.name} file is cut off or corrupt.") from error
    # These two decoders give the upright size.
    is_turned = format in (HEIC, TIFF) and orientation > 4
    width, height = image.size[::-1] if is_turned else image.size
    packets = image.info.get("xmp"), _extended_xmp(image)
    xmp = [each.encode() if isinstance(each, str) else bytes(each) for each in packets if each]
    return Metadata(width, height, orientation, xmp)


def _exif_orientation(image: Image.Image) -> int:
    with suppress(Exception):  # broken EXIF is common, and decoding passes over it too
        exif = image.getexif() if image.format == "TIFF" else Image.Exif()
        if not exif:
            exif.load(image.info.get("exif", b""))
        return range(1, 9).index(exif[ExifTags.Base.Orientation]) + 1
    return 1


def _heif_orientation(data: bytes) -> int:
    """A HEIF file is turned by two boxes of its own, whatever its EXIF says."""
    turn, axis = (re.search(rb"(?s)\0\0\0\x09%b(.)" % box, data) for box in (b"irot", b"imir"))
    return _HEIF_ORIENTATIONS[axis[1][0] & 1 if axis else None][turn[1][0] & 3 if turn else 0]


def _without_pixels(png: bytes) -> bytes:
    """Pillow would decode a PNG's pixels to reach the chunks that follow them."""
    kept, start = [png[:8]], 8
    while (kind := png[start + 4 : start + 8]) not in (b"IEND", b""):
        end = start + 12 + int.from_bytes(png[start : start + 4])
        if kind in (b"IHDR", b"PLTE", b"iTXt", b"zTXt", b"eXIf"):
            kept.append(png[start:end])
        start = end
    return b"".join([*kept, b"\0\0\0\0IDAT"])


def _extended_xmp(image: Image.Image) -> bytes:
    parts = [part for _, part in getattr(image, "applist", []) if part.startswith(_EXTENDED_XMP)]
    return b"".join(part[_OFFSET.stop :] for part in sorted(parts, key=lambda part: part[_OFFSET]))
