"""HEIC files. FFmpeg decodes cameras' files if PyAV is installed, and libheif the rest."""

import functools
import struct
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from PIL import Image

from facespace.vision.images import bands
from facespace.vision.images.heif_boxes import mosaic_of

_BOXES_SEARCHED = 32
# The colour matrices that cameras use, by their numbers in H.273. FFmpeg lacks some others.
_USUAL_MATRICES = {1, 2, 5, 6, 9}

Reducer = Callable[[int], Image.Image]
"""A copy of a decoded picture in mode L or RGB, reduced by a whole factor."""


class HeicImage(Image.Image):
    """The upright primary image of a file. It has a header, and pixels only through `decode`."""

    def __init__(self, data: bytes) -> None:
        super().__init__()
        _check_is_whole(data)
        file = _pillow_heif().open_heif(data, convert_hdr_to_8bit=True, remove_stride=False)
        self._primary = file[file.primary_index]
        self._size, self._mode = self._primary.size, self._primary.mode
        self.info = {key: value for key, value in self._primary.info.items() if value is not None}
        mosaic = mosaic_of(data) if self.mode == "RGB" and find_spec("av") else None
        # Without a stated matrix the bitstream has one, which can be unusual only in 4:4:4.
        colour = mosaic and mosaic.colour
        is_usual = colour[0] in _USUAL_MATRICES if colour else self.info.get("chroma") != 444
        self.mosaic = mosaic if is_usual else None

    def decode(self) -> Reducer:
        if self.mosaic:
            from facespace.vision.images.hevc import DecodedMosaic

            return DecodedMosaic(self.mosaic).reduced
        self._primary.load()
        self._size = self._primary.size
        return functools.partial(bands.eight_bit, self._rows, self.size)

    def _rows(self, top: int, bottom: int) -> Image.Image:
        """A band of rows from libheif's own buffer. Pillow's plugin would first copy all of it."""
        stride = self._primary.stride
        pixels = self._primary.data[top * stride : bottom * stride]
        return Image.frombytes(
            self.mode, (self.width, bottom - top), pixels, "raw", self.mode, stride
        )


@functools.cache
def _pillow_heif() -> Any:
    import pillow_heif

    options = pillow_heif.options
    options.THUMBNAILS = options.DEPTH_IMAGES = options.AUX_IMAGES = False
    return pillow_heif


def _check_is_whole(data: bytes) -> None:
    """libheif leaves blank the tiles that a cut-off file lacks, and reports nothing."""
    start = 0
    for _ in range(_BOXES_SEARCHED):
        if start + 16 > len(data):
            return
        size, name, long_size = struct.unpack_from(">I4sQ", data, start)
        start += long_size if size == 1 else size
        if name == b"mdat" and start > len(data):
            raise EOFError
