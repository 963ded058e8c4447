"""A HEIC's tiles through FFmpeg, which decodes them in half of libheif's time."""

import math
from typing import cast

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from facespace.vision.cores import core_count
from facespace.vision.images.heif_boxes import Mosaic, crop_of

_FULL_RANGE, _LIMITED_RANGE = 2, 1
_MOST_THREADS = 4
# The decoder pads a picture to whole blocks of at most this size.
_BLOCK = 64


class DecodedMosaic:
    """The tiles as the decoder gives them, which is less than half of what RGB would take."""

    def __init__(self, mosaic: Mosaic) -> None:
        self._mosaic = mosaic
        decoder = av.CodecContext.create("hevc", "r")
        decoder.extradata = mosaic.configuration
        decoder.thread_type = "FRAME" if len(mosaic.tiles) > 1 else "SLICE"
        decoder.thread_count = min(core_count(), _MOST_THREADS)
        # The pictures themselves may be larger than the header says.
        pixels = math.prod(side + 2 * _BLOCK for side in mosaic.tile_size)
        decoder.options = {"max_pixels": str(pixels), "err_detect": "explode"}
        packets = [*(av.Packet(bytes(tile)) for tile in mosaic.tiles), None]
        self._tiles = [frame for packet in packets for frame in decoder.decode(packet)]
        sizes = [(tile.width, tile.height) for tile in self._tiles]
        if sizes != [mosaic.tile_size] * len(mosaic.tiles):
            raise EOFError
        if mosaic.colour:
            for tile in self._tiles:
                tile.colorspace, full = mosaic.colour
                tile.color_range = _FULL_RANGE if full else _LIMITED_RANGE

    def reduced(self, factor: int) -> Image.Image:
        """The upright picture, reduced by a whole factor."""
        mosaic, shrinker, converter = self._mosaic, VideoReformatter(), VideoReformatter()
        (width, height), (across, down) = mosaic.size, mosaic.tile_size
        image = Image.new("RGB", (math.ceil(width / factor), math.ceil(height / factor)))
        for place, tile in enumerate(self._tiles):
            row, column = divmod(place, mosaic.columns)
            size = math.ceil(tile.width / factor), math.ceil(tile.height / factor)
            small = shrinker.reformat(tile, *size, interpolation="AREA", threads=1)
            plane = converter.reformat(small, format="rgba", threads=1).planes[0]
            corner = column * across // factor, row * down // factor
            layout = "RGBA", plane.line_size, 1
            image.paste(Image.frombuffer("RGBA", size, cast(bytes, plane), "raw", *layout), corner)
            del plane  # or a large one would stay in memory while the picture is turned
        for name, content in mosaic.edits:
            image = _edited(image, name, content, factor)
        return image


def _edited(image: Image.Image, name: bytes, content: bytes, factor: int) -> Image.Image:
    if name == b"irot":
        return image.rotate(90 * (content[0] & 3), expand=True) if content[0] & 3 else image
    if name == b"imir":
        flips = Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.FLIP_LEFT_RIGHT
        return image.transpose(flips[content[0] & 1])
    width, height, x, y = (each / factor for each in crop_of(content))
    left, top = round(x + (image.width - width) / 2), round(y + (image.height - height) / 2)
    return image.crop((left, top, left + math.ceil(width), top + math.ceil(height)))
