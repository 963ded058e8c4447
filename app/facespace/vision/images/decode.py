"""From an image file to upright 8-bit pixels, no larger than the job needs."""

import io
import math
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin

from facespace.errors import DamagedImage, Refusal, TooLarge
from facespace.vision.budget import SMALL_BYTES, MemoryBudget
from facespace.vision.images import bands, footprint, jpeg
from facespace.vision.images.formats import HEIC, JPEG, Format, format_of
from facespace.vision.images.frame import Frame
from facespace.vision.images.heic import HeicImage, Reducer
from facespace.vision.memory import release_freed_memory

# Pillow's own guard would refuse JPEGs that are within our limit.
Image.MAX_IMAGE_PIXELS = JPEG.max_megapixels * 1_000_000
# Photo editors write more than the 1 MB of compressed metadata that Pillow allows a PNG.
PngImagePlugin.MAX_TEXT_CHUNK = 16 << 20
# Pillow knows 16-bit grey in which zero is white in only one of the two byte orders.
TiffImagePlugin.OPEN_INFO[TiffImagePlugin.MM, 0, (1,), 1, (16,), ()] = "I;16B", "I;16B"

# JPEG's own limit. Pillow spends memory on each row, so megapixels alone don't bound it.
MAX_SIDE = 65_535
# A decoded copy is reduced until it has at most this many pixels.
MAX_KEPT_PIXELS = 16_000_000
# If a face would have to be enlarged over twice from that copy, and there is memory for it.
_MAX_KEPT_FOR_SMALL_FACES = 64_000_000

# For the reduced copies that are made of a frame to find and cut out its faces.
_WORKING_BYTES = 4 << 20
# A JPEG's header of this size may be held outside the budget, which spares reading it twice.
_SMALL_HEADER_BYTES = 256 << 10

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


class DecodedPhoto(Frame):
    """An image file, decoded so that its long side has at least `long_side` pixels, if it can.

    If `kept`, it holds its share of the memory budget until the end of a `with` block.
    """

    def __init__(
        self, data: bytes, long_side: float, memory: MemoryBudget, *, kept: bool = True
    ) -> None:
        self._kept = kept
        self._data = data
        self._format = format_of(data)
        self._end = jpeg.missing_end(data) if self._format is JPEG else None
        self._max_pixels = MAX_KEPT_PIXELS
        self._memory = memory
        self._reservation = ExitStack()
        # A decoded HEIC, while `image` is a smaller copy of it than may be needed.
        self._heic: Reducer | None = None
        self._header: tuple[Image.Image, int] | None = None
        self._decode(long_side)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._drop()

    def ensure_resolution(self, long_side: float) -> None:
        """Decode again if `image` is smaller than this and the file has more to give."""
        if self._needs_a_larger_limit(long_side):
            self._max_pixels, self._has_more = _MAX_KEPT_FOR_SMALL_FACES, True
            self._heic = None
        if not self._has_more or max(self.image.size) >= long_side:
            return
        if self._heic:
            self.image.close()
            self.image = self._copy_of(self._heic, long_side)
        else:
            # First, since two photos that each held memory while waiting for more could deadlock.
            self._drop()
            self._decode(long_side)

    def _needs_a_larger_limit(self, long_side: float) -> bool:
        pixels = self.width * self.height
        if pixels <= self._max_pixels or self._max_pixels > MAX_KEPT_PIXELS:
            return False
        kept = footprint.stored_bytes("RGB", min(pixels, _MAX_KEPT_FOR_SMALL_FACES))
        return (
            long_side > 2 * max(self.width, self.height) / self._least_factor
            and self.reserved_bytes + 2 * kept < self._memory.room()
        )

    @property
    def _least_factor(self) -> int:
        """The least reduction that keeps the copy within its limit."""
        return math.ceil(math.sqrt(self.width * self.height / self._max_pixels))

    def _drop(self) -> None:
        self.image.close()
        self._heic = None
        self._reservation.close()

    def _decode(self, long_side: float) -> None:
        what = f"This {self._format.name} image"
        opening = footprint.opening_bytes(self._data, self._format) + (self._end or 0)
        with self._memory.reserve(opening, what), _failures_as_photo_errors(self._format):
            self._header = self._opened(long_side)
            self.reserved_bytes = opening + self._estimate(*self._header)
            if self._format is not JPEG or opening > _SMALL_HEADER_BYTES:
                self._header = None
        what += f" of {self.width}×{self.height} pixels"
        with ExitStack() as reservation:
            reservation.enter_context(self._memory.reserve(self.reserved_bytes, what))
            with _failures_as_photo_errors(self._format):
                image, turn = self._pixels(long_side)
                if turn is not None and self.reserved_bytes > SMALL_BYTES:
                    release_freed_memory()  # the turned copy needs the decoder's room
                self.image = image if turn is None else image.transpose(turn)
            if self._kept:
                self._reservation = reservation.pop_all()
        if turn in _SIDEWAYS:
            self.width, self.height = self.height, self.width

    def _opened(self, long_side: float) -> tuple[Image.Image, int]:
        """The file's header, and the factor by which its pixels are to be reduced once decoded."""
        data = jpeg.ended(self._data, self._end) if self._end else self._data
        image = _open(data, self._format)
        width, height = self.width, self.height = image.size
        least, step = self._least_factor, 1
        if self._format is JPEG:
            step = _jpeg_step(least, max(width, height) / long_side)
            image.draft(None, (max(1, width // step), max(1, height // step)))
        self._has_more = step >= 2 * least
        return image, math.ceil(least / step)

    def _estimate(self, image: Image.Image, factor: int) -> int:
        decoding = footprint.decoding_bytes(
            self._data, self._format, image, self.width * self.height
        )
        if self._end and image.info.get("progressive"):
            decoding += self._end + (2 + len(image.getbands())) * self.width * self.height
        pixels = image.width * image.height
        grey = len(image.getbands()) == 1 and image.mode != "P" and "transparency" not in image.info
        kept = footprint.stored_bytes("L" if grey else "RGB", pixels // factor**2)
        if isinstance(image, HeicImage) and image.mosaic:
            decoding += 2 * kept
        elif not _is_ready(image) or factor > 1:
            band = max(bands.BAND_PIXELS, image.width * factor) * bands.BAND_BYTES_PER_PIXEL
            if isinstance(image, HeicImage):  # libheif has freed all but its result by then
                result = pixels * max(2, len(image.getbands()))
                decoding = max(decoding, result + kept + band + _WORKING_BYTES)
            else:
                decoding += kept + band
        # Turning the copy upright takes a second one, and making it grey or smaller takes less.
        return max(decoding, 2 * kept) + _WORKING_BYTES

    def _pixels(self, long_side: float) -> tuple[Image.Image, Image.Transpose | None]:
        """Decode the pixels. Returning frees the decoder's buffers before the image is turned."""
        (image, factor), self._header = self._header or self._opened(long_side), None
        if isinstance(image, HeicImage):
            heic = image.decode()
            self.width, self.height = image.size
            return self._copy_of(heic, long_side), None
        if self._end and jpeg.stops_early(self._data, self._end, image, self.height):
            raise EOFError
        image.load()
        if self._format is not JPEG:
            # Some plugins turn the image as they load it.
            self.width, self.height = image.size
        turn = _turn_of(image)
        if _is_ready(image):
            return image.reduce(factor) if factor > 1 else image, turn

        def rows(top: int, bottom: int) -> Image.Image:
            return image.crop((0, top, image.width, bottom))

        return bands.eight_bit(rows, image.size, factor, white_is_zero=_white_is_zero(image)), turn

    def _copy_of(self, heic: Reducer, long_side: float) -> Image.Image:
        """Copy a HEIC as small as a JPEG would be decoded. A full copy takes twice as long.

        That needs the reservation, which has room for the decoder's result beside the copy.
        """
        factor = least = self._least_factor
        if self._kept:
            factor = _jpeg_step(least, max(self.width, self.height) / long_side)
        self._has_more = factor >= 2 * least
        self._heic = heic if self._has_more else None
        return heic(factor)


def _is_ready(image: Image.Image) -> bool:
    """Whether the pixels can be used as they are, without keeping a decoder's buffers alive."""
    plain = image.mode in ("L", "RGB") and not image.has_transparency_data
    return plain and image.format not in (None, "WEBP", "AVIF")


@contextmanager
def _failures_as_photo_errors(format: Format) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(format, "has too many pixels") from error
    except Exception as error:
        # The traceback would keep the half-decoded image, after its memory was handed back.
        traceback.clear_frames(error.__traceback__)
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


def _open(data: bytes, format: Format) -> Image.Image:
    """Read only the header, and refuse an image that is too large."""
    if format is HEIC:
        image: Image.Image = HeicImage(data)
    else:
        image = Image.open(io.BytesIO(data), formats=[format.plugin])
    width, height = image.size
    if width * height > format.max_megapixels * 1_000_000 or max(width, height) > MAX_SIDE:
        raise _too_large(format, f"is {width}×{height} ({width * height / 1e6:.1f} megapixels)")
    return image


def _jpeg_step(least: int, most: float) -> int:
    """The largest reduction that libjpeg offers up to `most`, but at least `least`."""
    return next((step for step in (1, 2, 4) if step >= least and 2 * step > most), 8)


def _white_is_zero(image: Image.Image) -> bool:
    is_tiff = isinstance(image, TiffImagePlugin.TiffImageFile)
    return is_tiff and image.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0


def _turn_of(image: Image.Image) -> Image.Transpose | None:
    """The turn that EXIF asks for, as in a browser. Pillow's `getexif` would also heed XMP."""
    try:
        exif = Image.Exif()
        exif.load(image.info.get("exif", b""))
        return _TURNS.get(exif.get(ExifTags.Base.Orientation, 1))
    except Exception:
        # Broken metadata is common, and no reason to refuse good pixels.
        return None
