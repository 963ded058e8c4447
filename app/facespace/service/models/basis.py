"""The directions of a model trained on pixels, as a picture: eigenfaces, Fisherfaces, IFFaces."""

import io
import math

import numpy as np
from PIL import Image

from facespace.core.arrays import Floats
from facespace.core.methods import Method
from facespace.errors import InvalidRequest

_GAP = 2
# A few extreme pixels would otherwise leave the rest a flat grey.
_WHITE_AT_QUANTILE = 0.995


def basis_png(model: Method, width: int, height: int, count: int) -> bytes:
    """A grey PNG of the first `count` directions, in reading order. Mid-grey is zero."""
    directions = model.basis(count)
    if len(directions) == 0:
        raise InvalidRequest(
            "This model has no basis: no subject had two different images, so it matches plain "
            "pixels. Enroll more images and train again, or train ifface."
        )
    columns = math.ceil(math.sqrt(len(directions)))
    rows = math.ceil(len(directions) / columns)
    across, down = width + _GAP, height + _GAP
    sheet = Image.new("L", (columns * across - _GAP, rows * down - _GAP), "white")
    for place, direction in enumerate(directions):
        row, column = divmod(place, columns)
        sheet.paste(_tile(direction.reshape(height, width)), (column * across, row * down))
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return file.getvalue()


def _tile(direction: Floats) -> Image.Image:
    # A direction's sign is arbitrary. Fixing it gives the same picture after every refit.
    upright = direction * np.sign(direction.flat[np.abs(direction).argmax()])
    reach = np.quantile(np.abs(upright), _WHITE_AT_QUANTILE) or np.abs(upright).max() or 1
    return Image.fromarray((128 + 127 * np.clip(upright / reach, -1, 1)).round().astype(np.uint8))
