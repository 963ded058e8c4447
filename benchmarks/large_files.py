"""Small, legal files that take much memory to decode. Each shows a face, and is made only once."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, PngImagePlugin

from tests.support.assets import CACHE
from tests.vision.pictures import saved, scene

PHONE, AT_LIMIT, HUGE = (8064, 6048), (8000, 8000), (11_547, 8660)


def heic(image, **options):
    return saved(image, "HEIF", enc_params={"preset": "ultrafast"}, **options)


def sideways(size, save, **options):
    """As a phone stores a portrait."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    stored = scene().crop((0, 0, 225, 300)).transpose(Image.Transpose.ROTATE_90).resize(size)
    return save(stored, exif=exif.tobytes(), **options)


def jpeg(image, **options):
    return saved(image, "JPEG", **options)


def translucent(size):
    return scene().convert("RGBA").point([*range(256)] * 3 + [250] * 256).resize(size)


def deep(size, dtype=np.uint16):
    return Image.fromarray(np.asarray(scene().convert("L").resize(size), dtype) * 257)


def deep_colour_png(size):
    """Pillow reads 16-bit colour, but doesn't write it."""

    def chunk(name, data):
        return struct.pack(f">I4s{len(data)}sI", len(data), name, data, zlib.crc32(name + data))

    packer = zlib.compressobj(1)
    rows = (b"\0" + row.repeat(2).tobytes() for row in np.asarray(translucent(size)))
    pixels = b"".join(map(packer.compress, rows)) + packer.flush()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, 16, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def deep_colour_heic(size):
    values = np.asarray(scene(size=size), np.uint16) * 257
    output = io.BytesIO()
    image = pillow_heif.from_bytes("RGB;16", size, values.tobytes())
    image.save(output, enc_params={"preset": "ultrafast"})
    return output.getvalue()


def wordy_png(_):
    text = PngImagePlugin.PngInfo()
    for key in "abcd":
        text.add_itxt(key, "\N{GRINNING FACE}" + "a" * 15_000_000, zip=True)
    return saved(scene(), pnginfo=text)


def animated_webp(size):
    frames = translucent(size), Image.new("RGBA", size)
    return saved(frames[0], "WEBP", save_all=True, append_images=frames[1:], method=0)


def tiff(image, **options):
    return saved(image, "TIFF", compression="tiff_adobe_deflate", **options)


# Each with the size of the file that a server is tried with, or None if it only checks an estimate.
KINDS = {
    "phone.heic": (PHONE, lambda size: sideways(size, heic, tile_size=512)),
    "phone.jpg": (PHONE, lambda size: sideways(size, jpeg, quality=95)),
    "progressive.jpg": (HUGE, lambda size: jpeg(scene(size=size), progressive=True, subsampling=0)),
    "animated.webp": (AT_LIMIT, animated_webp),
    "16-bit.png": (AT_LIMIT, lambda size: saved(deep(size), compress_level=1)),
    "16-bit.tif": (AT_LIMIT, lambda size: tiff(deep(size))),
    "plain.avif": (AT_LIMIT, lambda size: saved(scene(size=size), "AVIF", speed=10)),
    "progressive-420.jpg": (None, lambda size: sideways(size, jpeg, progressive=True)),
    "cmyk.jpg": (None, lambda size: jpeg(scene(size=size).convert("CMYK"), progressive=True)),
    "untiled.heic": (None, lambda size: sideways(size, heic)),
    "alpha-444.heic": (None, lambda size: heic(translucent(size), chroma=444)),
    "tiled-444.heic": (None, lambda size: sideways(size, heic, chroma=444, tile_size=512)),
    "narrow-range.heic": (None, lambda size: heic(scene(size=size), full_range_flag=0)),
    "10-bit-colour.heic": (None, deep_colour_heic),
    "wordy.png": (None, wordy_png),
    "luma-chroma.tif": (
        None,
        lambda size: tiff(scene(size=size).convert("YCbCr"), strip_size=2**31),
    ),
    "10-bit.heic": (None, lambda size: heic(deep(size))),
    "alpha-444.avif": (
        None,
        lambda size: saved(translucent(size), "AVIF", speed=10, subsampling="4:4:4"),
    ),
    "plain.webp": (None, lambda size: saved(scene(size=size), "WEBP", method=0)),
    "lossless.webp": (None, lambda size: saved(translucent(size), "WEBP", lossless=True, method=0)),
    "plain.png": (None, lambda size: sideways(size, saved, compress_level=1)),
    "16-bit-colour.png": (None, deep_colour_png),
    "one-strip.tif": (None, lambda size: tiff(translucent(size), strip_size=2**31)),
    "sideways.tif": (None, lambda size: sideways(size, tiff)),
    "float.tif": (None, lambda size: tiff(deep(size, np.float32))),
    "palette.gif": (
        None,
        lambda size: saved(scene().quantize().resize(size), "GIF", transparency=0),
    ),
    "plain.bmp": (None, lambda size: saved(scene(size=size), "BMP")),
    "16-bit.pgm": (None, lambda size: saved(deep(size), "PPM")),
}
SERVED = [name for name, (size, _) in KINDS.items() if size]


def large_file(name, size=None):
    usual, make = KINDS[name]
    size = size or usual
    path = CACHE / "large-files" / f"{size[0]}x{size[1]}-{name}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(make(size))
    return path
