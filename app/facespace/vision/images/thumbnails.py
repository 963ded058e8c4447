"""Small copies of photos, in a format that any browser shows."""

import io
from dataclasses import replace

from PIL import Image

from facespace.errors import ExceedsMemory
from facespace.vision.budget import MemoryBudget
from facespace.vision.images.decode import DecodedPhoto
from facespace.vision.images.frame import Frame
from facespace.vision.reading import Box, Face, quarter_turns

# The console shows faces at this size.
KEPT_THUMBNAIL_SIDE = 256
# A photo of no more pixels decodes in milliseconds in any format, so it needs no thumbnail kept.
_SMALL_PHOTO_PIXELS = 400_000
# Added on each side, as a share of the face's longer side.
_MARGIN = 0.2
# The first decode is this many times the thumbnail's size. That is enough for a face that spans
# a quarter of the photo, so most photos are decoded only once.
_FIRST_DECODE = 4


def thumbnail(
    data: bytes, box: Box, side: int, memory: MemoryBudget | None = None, *, roll: float = 0
) -> bytes:
    """A JPEG of one face, at most `side` pixels each way. Given its roll, it is stood upright."""
    with DecodedPhoto(data, side * _FIRST_DECODE, memory or MemoryBudget()) as photo:
        return _upright_face(photo, box, side, roll)


def with_thumbnails(photo: Frame, faces: list[Face]) -> list[Face]:
    """The faces of a large photo with a thumbnail each, made while the photo is decoded anyway."""
    if photo.width * photo.height <= _SMALL_PHOTO_PIXELS:
        return faces
    try:
        return [
            replace(
                face,
                thumbnail=_upright_face(photo, face.box, KEPT_THUMBNAIL_SIDE, face.quality.roll),
            )
            for face in faces
        ]
    except ExceedsMemory:  # it may need a finer decode than the features did
        return faces


def shrunk(kept: bytes, side: int) -> bytes:
    """A thumbnail that was made here, at most `side` pixels each way."""
    with Image.open(io.BytesIO(kept), formats=["JPEG"]) as small:
        if max(small.size) <= side:
            return kept
        small.thumbnail((side, side), Image.Resampling.BICUBIC)
        return _jpeg(small)


def preview(data: bytes, side: int, memory: MemoryBudget) -> bytes:
    """An upright JPEG of the whole photo, at most `side` pixels each way."""
    with DecodedPhoto(data, side, memory) as photo:
        return _jpeg(_cut_out(photo, Box(0, 0, photo.width, photo.height), side))


def _upright_face(photo: Frame, box: Box, side: int, roll: float) -> bytes:
    return _jpeg(_cut_out(photo, box, side).rotate(90 * quarter_turns(roll), expand=True))


def _jpeg(small: Image.Image) -> bytes:
    # Pillow would copy the original's comment into the new file.
    small.info.clear()
    output = io.BytesIO()
    small.save(output, "JPEG", quality=85)
    return output.getvalue()


def _cut_out(photo: Frame, box: Box, side: int) -> Image.Image:
    reach = max(box.width, box.height) * (0.5 + _MARGIN)
    x, y = box.x + box.width / 2, box.y + box.height / 2
    left, top = max(0, x - reach), max(0, y - reach)
    right, bottom = min(photo.width, x + reach), min(photo.height, y + reach)
    zoom = min(1.0, side / max(right - left, bottom - top))
    photo.ensure_resolution(zoom * max(photo.width, photo.height))

    across, down = photo.scale
    size = max(1, round((right - left) * zoom)), max(1, round((bottom - top) * zoom))
    region = left * across, top * down, right * across, bottom * down
    return photo.image.resize(size, Image.Resampling.BICUBIC, region, reducing_gap=2)
