"""One real face, saved in all the ways that people save them."""

import struct

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from tests.support.assets import faces_dir, people
from tests.support.photos import encoded

# What a camera stores for each EXIF orientation, given the upright picture.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def crop(person=0, photo=0):
    files = list(people(faces_dir(), at_least=3).values())[person]
    with Image.open(files[photo]) as image:
        return image.copy()


def scene(person=0, photo=0, size=(400, 300)):
    """A face in skin tones, off centre, so that a wrong turn or swapped channel shows."""
    canvas = Image.new("L", (400, 300), 60)
    canvas.paste(crop(person, photo).resize((138, 168), Image.Resampling.BICUBIC), (50, 30))
    return ImageOps.colorize(canvas, "black", "white", mid=(170, 115, 90)).resize(size)


def saved(image, format="PNG", **options):
    if format == "HEIF":
        pillow_heif.register_heif_opener()
    return encoded(image, format, **options)


def oriented(image, orientation, format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = image.transpose(STORED_AS[orientation]) if orientation in STORED_AS else image
    return saved(stored, format, exif=exif.tobytes())


def deep(image, white, dtype=np.uint16):
    return Image.fromarray((np.asarray(image.convert("L")) * (white / 255)).astype(dtype))


def with_alpha(image, mode):
    alpha = Image.new("L", image.size, 250)
    alpha.paste(0, (image.width - 4, 0, image.width, 4))
    image = image.convert(mode)
    image.putalpha(alpha)
    return image


WAYS = {
    "jpeg": lambda image: saved(image, "JPEG", quality=90),
    "progressive jpeg": lambda image: saved(image, "JPEG", quality=90, progressive=True),
    "cmyk jpeg": lambda image: saved(image.convert("CMYK"), "JPEG", quality=90),
    "jpeg with video": lambda image: saved(image, "JPEG") + b"\0\0\0\x18ftypmp42" + bytes(500),
    "mpo": lambda image: saved(image, "MPO", save_all=True, append_images=[image.rotate(180)]),
    "heic": lambda image: saved(image, "HEIF", quality=70),
    "avif": lambda image: saved(image, "AVIF", speed=10),
    "webp": lambda image: saved(image, "WEBP"),
    "gif": lambda image: saved(image, "GIF"),
    "animated gif": lambda image: saved(
        image, "GIF", save_all=True, append_images=[image.rotate(180)]
    ),
    "bmp": lambda image: saved(image, "BMP"),
    "tiff": lambda image: saved(image, "TIFF"),
    "lzw tiff": lambda image: saved(image, "TIFF", compression="tiff_lzw"),
    "pgm": lambda image: saved(image.convert("L"), "PPM"),
    "ppm": lambda image: saved(image, "PPM"),
    "png": saved,
    "png with alpha": lambda image: saved(with_alpha(image, "RGB")),
    "grey png with alpha": lambda image: saved(with_alpha(image, "L")),
    "png with palette": lambda image: saved(image.quantize(255), transparency=255),
    "16-bit png": lambda image: saved(deep(image, 65535)),
    "16-bit pgm": lambda image: saved(deep(image, 65535), "PPM"),
    "16-bit tiff": lambda image: saved(deep(image, 65535), "TIFF"),
    "12 bits in 16": lambda image: saved(deep(image, 4095)),
    "8 bits in 16": lambda image: saved(deep(image, 255)),
    "float tiff": lambda image: saved(deep(image, 1, np.float32), "TIFF"),
}


def turned_by_xmp(image, orientation, format="JPEG"):
    xmp = f'<x:xmpmeta><rdf:Description tiff:Orientation="{orientation}"/></x:xmpmeta>'
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp)
    stored = image.transpose(STORED_AS[orientation])
    return saved(stored, format, xmp=xmp.encode(), pnginfo=text, quality=95)


def turned_by_png_text(image, orientation):
    """As ImageMagick 6 converts a JPEG to PNG: its EXIF becomes hexadecimal text."""
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[274] = orientation
    raw = exif.tobytes()
    text.add_text("Raw profile type exif", f"\nexif\n{len(raw):8}\n{raw.hex()}\n", zip=True)
    return saved(image.transpose(STORED_AS[orientation]), "PNG", pnginfo=text)


def raw_file(make):
    """A TIFF whose first directory is laid out as that kind of RAW file's is."""
    tags = {"DNG": {254: 1, 50706: b"\1\4\0\0"}, "NEF": {254: 1, 330: 8}}.get(make, {})
    data = saved(scene(size=(160, 120)).convert("L"), "TIFF", tiffinfo=tags)
    if make == "CR2":  # its mark lies where Pillow puts the directory, so that moves to the end
        directory = data[8 : 14 + 12 * data[8]]
        return b"II*\0" + struct.pack("<I", len(data)) + b"CR\2\0" + data[12:] + directory
    if make == "PEF":
        grey, sensor = (struct.pack("<HHIH", 262, 3, 1, value) for value in (1, 32803))
        return data.replace(grey, sensor)
    return data
