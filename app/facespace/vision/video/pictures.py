"""A decoded frame of a video, converted only as far as it is needed. Most are never looked at."""

from dataclasses import dataclass

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from facespace.vision.faces.detect import DETECTION_SIDE
from facespace.vision.images.frame import Frame
from facespace.vision.video.pacing import THUMBNAIL_SIZE

# A phone stores its frames as the sensor saw them, with a tag that says how far to turn them.
_TURNS = {
    90: Image.Transpose.ROTATE_90,
    180: Image.Transpose.ROTATE_180,
    270: Image.Transpose.ROTATE_270,
}
# A thumbnail's pixel is the mean of 16 that are picked from the frame, which evens out noise.
_PICKED = 4
# Pixels that are further than this from square would distort a face, as some recorders' do.
_SQUARE_ENOUGH = 1.15
_MAX_STRETCH = 3.0


class Converter:
    """One video's scalers. Setting one up costs more than using it, so they are kept."""

    def __init__(self, stream: av.VideoStream) -> None:
        aspect = float(stream.sample_aspect_ratio or 1)
        distorts = _SQUARE_ENOUGH < max(aspect, 1 / aspect) <= _MAX_STRETCH
        self.pixel_aspect = aspect if distorts else 1.0
        self.for_thumbnails = VideoReformatter()
        self.for_searches = VideoReformatter()
        self.for_details = VideoReformatter()


@dataclass(frozen=True)
class Picture:
    number: int
    seconds: float
    decoded: av.VideoFrame
    converter: Converter

    def thumbnail(self) -> Image.Image:
        """Tiny and grey, to compare with others."""
        width, height = (_PICKED * side for side in THUMBNAIL_SIZE)
        picked = self.converter.for_thumbnails.reformat(
            self.decoded, width, height, "gray", interpolation="POINT", threads=1
        )
        return _upright(_image(picked, "L").reduce(_PICKED), self.decoded)

    def frame(self) -> Frame:
        return _VideoFrame(self.decoded, self.converter)


class _VideoFrame(Frame):
    """At the size that a search for faces needs, until a face needs more."""

    def __init__(self, decoded: av.VideoFrame, converter: Converter) -> None:
        self._decoded, self._converter = decoded, converter
        self._size = max(1, round(decoded.width * converter.pixel_aspect)), decoded.height
        self.width, self.height = self._size[:: -1 if _degrees(decoded) % 180 else 1]
        self._convert(converter.for_searches, min(1, DETECTION_SIDE / max(self._size)))

    def ensure_resolution(self, long_side: float) -> None:
        if max(self.image.size) < min(long_side, max(self._size)):
            self._convert(self._converter.for_details, 1)

    def _convert(self, scaler: VideoReformatter, zoom: float) -> None:
        width, height = (max(1, round(side * zoom)) for side in self._size)
        image = _image(scaler.reformat(self._decoded, width, height, "rgb24", threads=1), "RGB")
        self.image = _upright(image, self._decoded)


def _degrees(decoded: av.VideoFrame) -> int:
    return round(decoded.rotation / 90) % 4 * 90


def _upright(image: Image.Image, decoded: av.VideoFrame) -> Image.Image:
    degrees = _degrees(decoded)
    return image.transpose(_TURNS[degrees]) if degrees else image


def _image(frame: av.VideoFrame, mode: str) -> Image.Image:
    plane, size = frame.planes[0], (frame.width, frame.height)
    if plane.line_size < 0:  # stored bottom up
        return Image.fromarray(frame.to_ndarray())
    return Image.frombytes(mode, size, memoryview(plane), "raw", mode, plane.line_size)
