"""HEIC files, read from libheif's own buffer. Pillow's plugin would first copy all of it."""

import functools
import struct
from typing import Any

from PIL import Image

_BOXES_SEARCHED = 32


class HeicImage(Image.Image):
    """The upright primary image of a file. It has a header, and pixels only through `rows`."""

    def __init__(self, data: bytes) -> None:
        super().__init__()
        _check_is_whole(data)
        file = _pillow_heif().open_heif(data, convert_hdr_to_8bit=True, remove_stride=False)
        self._primary = file[file.primary_index]
        self._size, self._mode = self._primary.size, self._primary.mode
        self.info = {key: value for key, value in self._primary.info.items() if value is not None}

    def decode(self) -> None:
        self._primary.load()
        self._size = self._primary.size

    def rows(self, top: int, bottom: int) -> Image.Image:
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
