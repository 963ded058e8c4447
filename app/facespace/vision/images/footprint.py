"""How much memory a decoder will take, judged from the file's header.

`python -m benchmarks.memory estimates` compares these figures with measured peaks.
"""

import math
import re
import struct
from collections.abc import Iterator
from typing import Any

from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin

from facespace.vision.images.formats import Format
from facespace.vision.images.jpeg import first_scan

# The most that zlib makes of one byte.
_INFLATION = 1032
# Samples for each pixel, by chroma subsampling.
_SAMPLES = {420: 1.5, 422: 2, 444: 3}
# The video decoders' threads, tables and code.
_CODEC_BYTES = 11 << 20
_SIZE_BOX = re.compile(rb"\0\0\0\x14ispe\0\0\0\0(.{8})", re.DOTALL)
_AV1_BOX = re.compile(rb"av1C\x81.(.)", re.DOTALL)


def opening_bytes(data: bytes, format: Format) -> int:
    """The bytes that reading the header takes, for copies of the file or of its metadata."""
    if format.plugin == "JPEG":
        return 3 * first_scan(data)
    copies = {"PNG": 3, "WEBP": 3, "AVIF": 2, "TIFF": 2, "HEIF": 1, "GIF": 2}.get(format.plugin, 0)
    return copies * len(data) + (_png_text_bytes(data) if format.plugin == "PNG" else 0)


def stored_bytes(mode: str, pixels: int) -> int:
    """The bytes of a decoded image. Pillow pads each pixel of several bands to four."""
    return pixels * (1 if mode in ("1", "L", "P") else 2 if mode.startswith("I;16") else 4)


def decoding_bytes(data: bytes, format: Format, image: Any, full_pixels: int) -> int:
    """The decoder's peak, with its result. `image` is open, and a JPEG is drafted already."""
    pixels: int = image.width * image.height
    stored = stored_bytes(image.mode, pixels)
    match format.plugin:
        case "JPEG":
            return stored + _coefficient_bytes(data, image, full_pixels)
        case "HEIF" if mosaic := image.mosaic:
            # One more tile covers FFmpeg's tables. Both FFmpeg's and libheif's code are loaded.
            coded = (len(mosaic.tiles) + 1) * math.prod(mosaic.tile_size)
            depth = 2 if image.info.get("bit_depth", 8) > 8 else 1
            return int(coded * depth * _SAMPLES[image.info.get("chroma", 444)]) + 2 * _CODEC_BYTES
        case "HEIF":
            return int(_coded_pixels(data, pixels) * _heic_bytes_per_pixel(image)) + _CODEC_BYTES
        case "AVIF":
            per_pixel = _avif_bytes_per_pixel(data, image)
            return int(_coded_pixels(data, pixels) * per_pixel) + _CODEC_BYTES
        case "WEBP":
            # Two canvases, a copy of the frame, and Pillow's own.
            return 4 * stored + pixels
        case "TIFF":
            return stored + _tiff_buffer_bytes(image, stored)
        case "GIF":
            # The frame, and what replaces it in an animation.
            return 2 * stored
        case _:
            # Pillow decodes some variants in Python, into a buffer that it then copies.
            in_python = any(tile[0] in Image.DECODERS for tile in image.tile)
            return 4 * stored if in_python else stored


def _coefficient_bytes(data: bytes, image: Any, full_pixels: int) -> int:
    """A file of several scans keeps every coefficient, 2 bytes each, whatever size is asked for."""
    in_first_scan = int.from_bytes(data[(start := first_scan(data)) + 4 : start + 5])
    if in_first_scan == image.layers and not image.info.get("progressive"):
        return 0
    blocks = [across * down for _, across, down, _ in image.layer]
    return int(2 * full_pixels * sum(blocks) / max(blocks))


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    start = 8
    while start + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, start)
        yield name, start + 8, length
        start += length + 12


def _png_text_bytes(data: bytes) -> int:
    """The bytes that compressed metadata takes, as Pillow holds it both raw and as text."""
    inflated, width = 0, 2
    for name, start, length in _png_chunks(data):
        # A flag after the keyword says whether international text is compressed.
        if name == b"iTXt" and data[start : start + 82].partition(b"\0")[2][:1] != b"\0":
            width = 6
        elif name not in (b"zTXt", b"iCCP"):
            continue
        inflated += min(_INFLATION * length, PngImagePlugin.MAX_TEXT_CHUNK)
    return width * min(inflated, PngImagePlugin.MAX_TEXT_MEMORY + PngImagePlugin.MAX_TEXT_CHUNK)


def _coded_pixels(data: bytes, shown_pixels: int) -> int:
    """A HEIC or AVIF file may show only a part of the picture that has to be decoded."""
    sizes = (struct.unpack(">II", box[1]) for box in _SIZE_BOX.finditer(data))
    return max(shown_pixels, max((width * height for width, height in sizes), default=0))


def _heic_bytes_per_pixel(image: Image.Image) -> float:
    info, bands = image.info, len(image.getbands())
    deep, chroma = info.get("bit_depth", 8) > 8, info.get("chroma", 444)
    full_range = info.get("nclx_profile", {}).get("full_range_flag", True)
    even = image.width % 2 == image.height % 2 == 0
    if (bands, chroma, deep) == (3, 420, False) and full_range and even:
        # What phones write. libheif turns it into RGB in one step, and anything else in several.
        return _SAMPLES[420] + bands + (0.1 if info.get("tiling") else 1)
    return bands * (5.5 if deep else 3.2)


def _avif_bytes_per_pixel(data: bytes, image: Image.Image) -> float:
    bands = len(image.getbands())
    planes = 0.0
    for flags in {box[1][0] for box in _AV1_BOX.finditer(data)} or {0x40}:
        samples = _SAMPLES[420 if flags & 0x04 else 422 if flags & 0x08 else 444] + (bands == 4)
        planes = max(planes, samples * (2 if flags & 0x40 else 1))
    # Film grain is added to a second copy of the planes.
    return 2 * planes + bands + 4


def _tiff_buffer_bytes(image: Any, stored: int) -> int:
    """libtiff unpacks a whole strip or tile at once, and Pillow turns a whole copy."""
    tags = image.tag_v2
    width, height = tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH]
    rows = min(tags.get(TiffImagePlugin.ROWSPERSTRIP, height), height)
    tile = tags.get(TiffImagePlugin.TILEWIDTH, 0) * tags.get(TiffImagePlugin.TILELENGTH, 0)
    bits = max(tags.get(TiffImagePlugin.BITSPERSAMPLE, (1,)))
    samples = tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1)
    # Luma and chroma are unpacked, and then converted into a second buffer of four bytes a pixel.
    converted = 4 if tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 6 else 0
    piece = max(width * rows, tile) * (bits * samples / 8 + converted)
    turned = stored if tags.get(ExifTags.Base.Orientation, 1) != 1 else 0
    return int(piece if image.use_load_libtiff else 0) + turned
