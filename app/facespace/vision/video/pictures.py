"""A decoded frame of a video, converted only as far as it is needed. Most are never looked at."""

import struct
from dataclasses import dataclass

import av
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.reformatter import VideoReformatter
from PIL import Image

from facespace.vision.faces.detect import DETECTION_SIDE
from facespace.vision.images.frame import Frame
from facespace.vision.video.pacing import THUMBNAIL_SIZE

# A phone stores its frames as the sensor saw them, with a matrix that says how to turn or flip
# them. The keys are whether it swaps the axes, and whether it then reverses x and y.
_TURNS = {
    (False, True, False): Image.Transpose.FLIP_LEFT_RIGHT,
    (False, False, True): Image.Transpose.FLIP_TOP_BOTTOM,
    (False, True, True): Image.Transpose.ROTATE_180,
    (True, False, False): Image.Transpose.TRANSPOSE,
    (True, True, False): Image.Transpose.ROTATE_270,
    (True, False, True): Image.Transpose.ROTATE_90,
    (True, True, True): Image.Transpose.TRANSVERSE,
}
# The colour matrices that FFmpeg can convert, by their numbers in H.273. It fails on the others,
# so those are read as if they were not stated, which at worst tints the picture.
_CONVERTIBLE, _UNSTATED = {0, 1, 2, 4, 5, 6, 7, 9}, 2
# A thumbnail's pixel is the mean of 16 that are picked from the frame, which evens out noise.
_PICKED = 4
# Pixels that are further than this from square would distort a face, as some recorders' do.
_SQUARE_ENOUGH = 1.15
_MAX_STRETCH = 3.0


class Converter:
    """One video's scalers. Setting one up costs more than using it, so they are kept."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._codec, self._stated_aspect = stream.codec_context, stream.sample_aspect_ratio
        self.for_thumbnails = VideoReformatter()
        self.for_searches = VideoReformatter()
        self.for_details = VideoReformatter()
        self.for_shrinking = VideoReformatter()

    def picture(self, number: int, seconds: float, decoded: av.VideoFrame) -> "Picture":
        """Wrap a frame as soon as it is decoded, as only the decoder may know its pixels' shape."""
        aspect = float(self._stated_aspect or self._codec.sample_aspect_ratio or 1)
        distorts = _SQUARE_ENOUGH < max(aspect, 1 / aspect) <= _MAX_STRETCH
        if decoded.colorspace not in _CONVERTIBLE:
            decoded.colorspace = _UNSTATED
        return Picture(number, seconds, decoded, self, aspect if distorts else 1)


@dataclass(frozen=True)
class Picture:
    number: int
    seconds: float
    decoded: av.VideoFrame
    converter: Converter
    pixel_aspect: float
    stands_in: bool = False
    """It is from a camera's small stream, to which sizes in pixels don't apply."""

    def thumbnail(self) -> Image.Image:
        """A tiny grey copy of the picture, to compare with those of other frames."""
        width, height = (_PICKED * side for side in THUMBNAIL_SIZE)
        picked = self.converter.for_thumbnails.reformat(
            self.decoded, width, height, "gray", interpolation="POINT", threads=1
        )
        return _upright(_image(picked, "L").reduce(_PICKED), _turn(self.decoded))

    def frame(self) -> Frame:
        return _VideoFrame(self.decoded, self.converter, self.pixel_aspect)


class _VideoFrame(Frame):
    """A frame that is converted at the size that a search needs, until a face needs more."""

    def __init__(self, decoded: av.VideoFrame, converter: Converter, pixel_aspect: float) -> None:
        self._decoded, self._converter, self._turn = decoded, converter, _turn(decoded)
        self._size = max(1, round(decoded.width * pixel_aspect)), decoded.height
        self.width, self.height = self._size[:: -1 if self._turn[0] else 1]
        self._convert(converter.for_searches, min(1, DETECTION_SIDE / max(self._size)))

    def ensure_resolution(self, long_side: float) -> None:
        if max(self.image.size) < min(long_side, max(self._size)):
            self._convert(self._converter.for_details, 1)

    def _convert(self, scaler: VideoReformatter, zoom: float) -> None:
        width, height = (max(1, round(side * zoom)) for side in self._size)
        source = self._decoded
        if zoom < 1:  # shrinking and converting take half as long apart as in one step
            source = self._converter.for_shrinking.reformat(source, width, height, threads=1)
        image = _image(scaler.reformat(source, width, height, "rgb24", threads=1), "RGB")
        self.image = _upright(image, self._turn)


def _turn(decoded: av.VideoFrame) -> tuple[bool, bool, bool]:
    # `decoded.side_data` would tie the frame in a cycle, and so keep its pixels in memory.
    matrix = SideDataContainer(decoded).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
    if matrix is None:
        return False, False, False
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def _upright(image: Image.Image, turn: tuple[bool, bool, bool]) -> Image.Image:
    return image.transpose(_TURNS[turn]) if any(turn) else image


def _image(frame: av.VideoFrame, mode: str) -> Image.Image:
    plane, size = frame.planes[0], (frame.width, frame.height)
    if plane.line_size < 0:  # stored bottom up
        return Image.fromarray(frame.to_ndarray())
    return Image.frombytes(mode, size, memoryview(plane), "raw", mode, plane.line_size)
