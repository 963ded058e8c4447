"""From a decoder's pixels to 8-bit grey or RGB, in bands of rows to spare a whole second copy."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Rows = Callable[[int, int], Image.Image]
"""A copy of a picture's rows, from the first up to the second."""

BAND_PIXELS = 2**17
# A band is held in several forms at once, some of them of four bytes a pixel.
BAND_BYTES_PER_PIXEL = 20


def eight_bit(
    rows: Rows, size: tuple[int, int], factor: int, *, white_is_zero: bool = False
) -> Image.Image:
    """The picture in mode L or RGB, reduced by a whole factor.

    `white_is_zero` matters only for deep grey: Pillow itself inverts 8 bits and fewer.
    """
    width, height = size
    band_height = factor * max(1, BAND_PIXELS // (width * factor))
    spans = [(top, min(top + band_height, height)) for top in range(0, height, band_height)]
    convert = _flattened
    if rows(0, 1).mode.startswith(("I", "F")):
        highest = max(float(_values(rows(*span)).max()) for span in spans)
        convert = _grey_scaler(highest, white_is_zero)
    reduced_size = math.ceil(width / factor), math.ceil(height / factor)
    whole = Image.new(convert(rows(0, 1)).mode, reduced_size)
    for top, bottom in spans:
        band = convert(rows(top, bottom))
        whole.paste(band.reduce(factor) if factor > 1 else band, (0, top // factor))
    return whole


def _flattened(band: Image.Image) -> Image.Image:
    if band.has_transparency_data:
        # Fully transparent pixels turn grey, so that a face that no viewer shows is not found.
        band = band.convert("RGBA")
        hidden = band.getchannel("A").point([255] + [0] * 255)
        band.paste((128, 128, 128, 255), mask=hidden)
    mode = "L" if band.mode in ("1", "L") else "RGB"
    return band if band.mode == mode else band.convert(mode)


def _values(band: Image.Image) -> NDArray[np.float32]:
    return np.nan_to_num(np.array(band, np.float32), copy=False, posinf=0, neginf=0)


def _grey_scaler(highest: float, white_is_zero: bool) -> Callable[..., Image.Image]:
    """A function that scales deep grey to 8 bits. Pillow's `convert` would clip it."""
    # Cameras and scripts leave narrower values in a 16-bit file unscaled, and don't say so.
    full = next((top for top in (1, 255, 1023, 4095, 65535) if highest <= top), highest)

    def scaled(band: Image.Image) -> Image.Image:
        values = (_values(band) * (255 / full) + 0.5).clip(0, 255).astype(np.uint8)
        return Image.fromarray(255 - values if white_is_zero else values)

    return scaled
