"""Small pictures of what was enrolled."""

import io

from PIL import Image

from facespace.vision.images.decode import Photo
from facespace.vision.reading import Box

# Added on each side, as a share of the face's longer side.
_MARGIN = 0.2
# Room for a face that fills a quarter of the photo, so that most need one decode.
_FIRST_DECODE = 4


def thumbnail(data: bytes, box: Box | None, side: int) -> bytes:
    """An upright JPEG of one face, or of the whole photo, at most `side` pixels each way."""
    photo = Photo(data, side * _FIRST_DECODE)
    left, top, right, bottom = 0.0, 0.0, float(photo.width), float(photo.height)
    if box is not None:
        reach = max(box.width, box.height) * (0.5 + _MARGIN)
        x, y = box.x + box.width / 2, box.y + box.height / 2
        left, top = max(left, x - reach), max(top, y - reach)
        right, bottom = min(right, x + reach), min(bottom, y + reach)
    zoom = min(1.0, side / max(right - left, bottom - top))
    photo.sharpen_to(zoom * max(photo.width, photo.height))

    across, down = photo.scale
    size = max(1, round((right - left) * zoom)), max(1, round((bottom - top) * zoom))
    region = left * across, top * down, right * across, bottom * down
    small = photo.image.resize(size, Image.Resampling.BICUBIC, region, reducing_gap=2)
    # Pillow would copy the original's comment into the new file.
    small.info.clear()
    output = io.BytesIO()
    small.save(output, "JPEG", quality=85)
    return output.getvalue()
