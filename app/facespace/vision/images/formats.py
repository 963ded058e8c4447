"""The image formats that are read, and those that are refused by name."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass

from PIL import ExifTags, TiffImagePlugin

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
TIFF = Format("TIFF", "TIFF", "image/tiff", rb"II[*+]\0|MM\0[*+]")
FORMATS = (
    JPEG,
    Format("PNG", "PNG", "image/png", rb"\x89PNG"),
    Format("WebP", "WEBP", "image/webp", rb"RIFF.{4}WEBP"),
    # Before HEIC, whose generic brands an AVIF file may also lead with.
    Format("AVIF", "AVIF", "image/avif", rb".{4}ftyp(.{4}){0,6}avi[fs]"),
    HEIC,
    Format("GIF", "GIF", "image/gif", rb"GIF8[79]a"),
    Format("BMP", "BMP", "image/bmp", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0"),
    TIFF,
    Format("PGM/PPM", "PPM", "image/x-portable-anymap", rb"P[1-6]\s+[#\d]"),
)

_RAW = "a camera's RAW file"
_REFUSED = {
    # Canon's CR3 and CRW, Fujifilm, Olympus, Panasonic, Sigma and Minolta. The rest are TIFFs.
    _RAW: rb".{4}ftypcrx |II.{4}HEAPCCDR|FUJIFILMCCD|IIR[OS]|MMOR|IIU\0|FOVb|\0MRM",
    "a JPEG XL image": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "a JPEG 2000 image": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "a PDF document": rb"%PDF-",
    "a PostScript document": rb"%!PS",
    "a Photoshop document": rb"8BPS",
    "an SVG drawing": rb"(\s*<[?!][^>]{0,300}>){0,3}\s{0,30}<svg",
    "a web page": rb"(?i)\s{0,30}<(!doctype html|html)",
    "a zip archive": rb"PK\x03\x04",
    "a video": rb".{4}ftyp|\x1a\x45\xdf\xa3|RIFF.{4}AVI |\0\0\x01[\xba\xb3]",
}
_SIGNATURE_BYTES = 1024
# A TIFF's values of PhotometricInterpretation for a sensor's own samples.
_SENSOR_DATA = (32803, 34892)


def format_of(data: bytes) -> Format:
    head = data[:_SIGNATURE_BYTES]
    for known in FORMATS:
        if re.match(known.signature, head, re.DOTALL):
            return known
    for name, signature in _REFUSED.items():
        if re.match(signature, head, re.DOTALL):
            raise _unsupported(f"is {name}, which Facespace doesn't read as a photo")
    raise _unsupported("is not an image in a known format" if data else "is empty")


def refuse_raw(data: bytes) -> None:
    """Refuse a camera's RAW file. Many pass for a TIFF, but only a preview would be read."""
    if re.match(TIFF.signature, data) and _is_raw(data):
        raise _unsupported(f"is {_RAW}, which has to be developed first")


def _is_raw(data: bytes) -> bool:
    if data[8:11] == b"CR\x02":
        return True
    # A directory that can't be read is left for the decoder, which calls the file damaged.
    with suppress(Exception):
        tags = TiffImagePlugin.ImageFileDirectory_v2(data[: 16 if data[2] == 43 else 8])
        file = io.BytesIO(data)
        file.seek(tags.next)
        tags.load(file)
        is_preview = tags.get(ExifTags.Base.NewSubfileType, 0) & 1
        return bool(
            ExifTags.Base.DNGVersion in tags
            or tags.get(ExifTags.Base.PhotometricInterpretation) in _SENSOR_DATA
            or (is_preview and tags.next)
            or (
                ExifTags.Base.SubIFDs in tags
                and (is_preview or ExifTags.Base.ImageWidth not in tags)
            )
        )
    return False


def _unsupported(cause: str) -> UnsupportedImage:
    names = ", ".join(known.name for known in FORMATS)
    return UnsupportedImage(f"The file {cause}. Send one of: {names}.")


def media_type(data: bytes) -> str:
    """The media type of an image file. Raises UnsupportedImage for anything else."""
    return format_of(data).media_type
