"""The image formats that are read, known by their first bytes."""

import re
from dataclasses import dataclass

from facespace.errors import UnsupportedImage


@dataclass(frozen=True)
class Format:
    name: str
    plugin: str
    media_type: str
    signature: bytes
    max_megapixels: int = 64


# JPEG alone can be decoded at reduced size, hence its higher limit.
JPEG = Format("JPEG", "JPEG", "image/jpeg", rb"\xff\xd8\xff", max_megapixels=250)
HEIC = Format("HEIC", "HEIF", "image/heic", rb".{4}ftyp(hei[cxms]|hev[cxms]|mif1|msf1)")
FORMATS = (
    JPEG,
    Format("PNG", "PNG", "image/png", rb"\x89PNG"),
    Format("WebP", "WEBP", "image/webp", rb"RIFF.{4}WEBP"),
    # Before HEIC, whose generic brands an AVIF file may also lead with.
    Format("AVIF", "AVIF", "image/avif", rb".{4}ftyp(.{4}){0,6}avi[fs]"),
    HEIC,
    Format("GIF", "GIF", "image/gif", rb"GIF8[79]a"),
    Format("BMP", "BMP", "image/bmp", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0"),
    Format("TIFF", "TIFF", "image/tiff", rb"II[*+]\0|MM\0[*+]"),
    Format("PGM/PPM", "PPM", "image/x-portable-anymap", rb"P[1-6]\s+[#\d]"),
)


def format_of(data: bytes) -> Format:
    for known in FORMATS:
        if re.match(known.signature, data, re.DOTALL):
            return known
    cause = "is not an image in a known format" if data else "is empty"
    names = ", ".join(known.name for known in FORMATS)
    raise UnsupportedImage(f"The file {cause}. Send one of: {names}.")


def media_type(data: bytes) -> str:
    """The media type of an image file. Raises UnsupportedImage for anything else."""
    return format_of(data).media_type
