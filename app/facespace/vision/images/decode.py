"""From an image file to upright 8-bit pixels, no larger than the job needs."""

import functools
import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from facespace.errors import DamagedImage, Refusal, TooLarge
from facespace.vision.images.formats import HEIC, JPEG, Format, format_of
from facespace.vision.images.frame import Frame
from facespace.vision.memory import MemoryBudget

# Pillow's own guard would refuse JPEGs that are within our limit.
Image.MAX_IMAGE_PIXELS = JPEG.max_megapixels * 1_000_000
# Photo editors write more than the 1 MB of compressed metadata that Pillow allows a PNG.
PngImagePlugin.MAX_TEXT_CHUNK = 16 << 20

# JPEG's own limit. Pillow spends memory on each row, so megapixels alone don't bound it.
MAX_SIDE = 65_535
# A decoded copy is reduced until it has at most this many pixels.
MAX_KEPT_PIXELS = 16_000_000

# One budget for the whole process, since its memory is what large decodes compete for.
_DECODES = MemoryBudget(256 << 20)
_NEGLIGIBLE_BYTES = 16 << 20
_HEIC_BOXES_SEARCHED = 32

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {_TURNS[orientation] for orientation in (5, 6, 7, 8)}


class Photo(Frame):
    """An image file, decoded so that its long side has at least `long_side` pixels, if it can."""

    def __init__(self, data: bytes, long_side: float) -> None:
        self._data = data
        self._format = format_of(data)
        self._decode(long_side)

    def ensure_resolution(self, long_side: float) -> None:
        """Decode again if `image` is smaller than this and the file has more to give."""
        if self._has_more and max(self.image.size) < long_side:
            self._decode(long_side)

    def _decode(self, long_side: float) -> None:
        with _failures_as_photo_errors(self._format):
            image = _open(self._data, self._format)
            width, height = image.size
            # The least factor of reduction that keeps the copy within MAX_KEPT_PIXELS.
            least = math.ceil(math.sqrt(width * height / MAX_KEPT_PIXELS))
            n_bytes, step = width * height * self._format.bytes_per_pixel, 1
            if self._format is JPEG:
                step = _jpeg_step(least, max(width, height) / long_side)
                image.draft(None, (max(1, width // step), max(1, height // step)))
                n_bytes = _jpeg_bytes(image, width * height)
            self._has_more = step >= 2 * least

            with _DECODES.reserve(n_bytes) if n_bytes > _NEGLIGIBLE_BYTES else nullcontext():
                image.load()
                if self._format is not JPEG:
                    # Some plugins turn the image as they load it.
                    width, height = image.size
                turn = _turn_of(image)
                image = _eight_bit(image)
                if least > step:
                    image = image.reduce(math.ceil(least / step))
                self.image = image if turn is None else image.transpose(turn)
        self.width, self.height = (height, width) if turn in _SIDEWAYS else (width, height)


@contextmanager
def _failures_as_photo_errors(format: Format) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(format, "has too many pixels") from error
    except Exception as error:
        # Decoders answer bad bytes with a dozen unrelated types, from struct.error to KeyError.
        raise DamagedImage(
            f"The {format.name} file is cut off or corrupt. "
            "Send it again, or save a new copy from the original."
        ) from error


def _too_large(format: Format, cause: str) -> TooLarge:
    return TooLarge(
        f"The image {cause}; the limit for {format.name} is {format.max_megapixels} megapixels "
        f"and {MAX_SIDE:,} pixels a side. Send a smaller copy."
    )


@functools.cache
def _register_heic() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _check_heic_is_whole(data: bytes) -> None:
    """libheif leaves blank the tiles that a cut-off file lacks, and reports nothing."""
    start = 0
    for _ in range(_HEIC_BOXES_SEARCHED):
        if start + 16 > len(data):
            return
        size, name, long_size = struct.unpack_from(">I4sQ", data, start)
        start += long_size if size == 1 else size
        if name == b"mdat" and start > len(data):
            raise EOFError


def _open(data: bytes, format: Format) -> Image.Image:
    """Read only the header, and refuse an image that is too large."""
    if format is HEIC:
        _register_heic()
        _check_heic_is_whole(data)
    image = Image.open(io.BytesIO(data), formats=[format.plugin])
    width, height = image.size
    if width * height > format.max_megapixels * 1_000_000 or max(width, height) > MAX_SIDE:
        raise _too_large(format, f"is {width}×{height} ({width * height / 1e6:.1f} megapixels)")
    return image


def _jpeg_step(least: int, most: float) -> int:
    """The largest reduction that libjpeg offers up to `most`, but at least `least`."""
    return next((step for step in (1, 2, 4) if step >= least and 2 * step > most), 8)


def _jpeg_bytes(drafted: Image.Image, full_pixels: int) -> int:
    # A progressive file keeps every coefficient, 2 bytes each, whatever the size asked for.
    coefficients = full_pixels * len(drafted.getbands()) if drafted.info.get("progressive") else 0
    return 2 * coefficients + 8 * drafted.width * drafted.height


def _turn_of(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        # Broken metadata is common, and no reason to refuse good pixels.
        return None


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _deep_grey(image)
    if image.has_transparency_data:
        # Fully transparent pixels turn grey, so that a face that no viewer shows is not found.
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        hidden = image.getchannel("A").point([255] + [0] * 255)
        image.paste((128, 128, 128, 255), mask=hidden)
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _deep_grey(image: Image.Image) -> Image.Image:
    """Scale grey of more than 8 bits, which Pillow's `convert` would clip."""
    values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    brightest = float(values.max())
    # Cameras and scripts leave narrower values in a 16-bit file unscaled, and don't say so.
    white = next((top for top in (1, 255, 1023, 4095, 65535) if brightest <= top), brightest)
    values *= 255 / white
    values += 0.5
    return Image.fromarray(values.clip(0, 255, out=values).astype(np.uint8))
