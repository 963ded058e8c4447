"""Video files, read frame by frame. Whatever a file says, FFmpeg opens nothing else for it."""

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

import av
from av.container import InputContainer

from facespace.errors import DamagedVideo, TooLarge, UnsupportedVideo
from facespace.vision.budget import MemoryBudget
from facespace.vision.video import mp4
from facespace.vision.video.pictures import Converter, Picture

MAX_WIDTH, MAX_HEIGHT = 4096, 2304

_OTHER_CONTAINERS = "matroska,mpeg,mpegts,mpegvideo,avi,mpjpeg"
_CODECS = {"h264", "hevc", "vp8", "vp9", "av1", "mpeg1video", "mpeg2video", "mpeg4", "mjpeg"}
_OPTIONS = {
    # A playlist would make FFmpeg open the files and addresses in it.
    "protocol_whitelist": "none",
    # It would also decode a few frames of every stream, before their size could be checked.
    "codec_whitelist": "none",
    "max_streams": "32",
}
_SUPPORTED = (
    "Send MP4, MOV, MKV, WebM, MPEG, AVI or MJPEG, coded as H.264, H.265, VP8, VP9, AV1, "
    "MPEG-1, 2 or 4, or JPEG."
)
_JPEG_START = b"\xff\xd8\xff"
_MATROSKA_START = b"\x1a\x45\xdf\xa3"
_USUAL_FRAME_RATE = 25
# A file that ends this much sooner than its header says was cut off.
_CUT_OFF_SECONDS = 0.5

# A browser's recording starts small and grows, so any clip's frames may reach this size.
_ALWAYS_ALLOWED_PIXELS = 1920 * 1080
# Decoders round a frame's sides up.
_PADDING = 1.1
# A decoder keeps up to 16 frames for reference, with their motion vectors, and a few in passing.
_FRAMES_HELD = 24
_JPEG_FRAMES_HELD = 3
_FIRST_FRAME_BYTES_PER_PIXEL = 8
# A frame in RGB, as FFmpeg and Pillow hold it, and once more turned upright.
_CONVERTED_BYTES_PER_PIXEL = 11
_INDEX_BYTES_PER_FRAME = 80
_WORKING_BYTES = 4 << 20


class Clip:
    def __init__(self, file: IO[bytes], memory: MemoryBudget) -> None:
        self._file = file
        self._memory = memory
        file.seek(0)
        self._start = file.read(12)
        self.claimed_frames = mp4.claimed_frames(file) if mp4.is_mp4(self._start) else 0
        """Of picture and sound, by its header. Opening it takes memory for each."""
        self.damaged = False
        """Some of it could not be read. Known once the pictures have ended."""

    def measure(self, most_frames: int) -> tuple[int, float]:
        """Its frames and seconds, without decoding any. Counting stops just past `most_frames`."""
        frames = 0
        with ExitStack() as reservation, self._opened(reservation) as (container, stream):
            declared = _stated_seconds(container)
            with suppress(av.FFmpegError, IndexError):  # `pictures` tells of damage
                for packet in container.demux(stream):
                    frames += bool(packet.size)
                    if frames > most_frames:
                        break
        return frames, declared

    def seconds(self) -> float:
        """How long it plays. If its header doesn't say, all of it is read, but not decoded."""
        with ExitStack() as reservation, self._opened(reservation) as (container, stream):
            if stated := _stated_seconds(container):
                return stated
            first, last = math.inf, 0.0
            with suppress(av.FFmpegError, IndexError):  # `pictures` tells of damage
                for end in filter(None, map(_end_of, container.demux(stream))):
                    first, last = min(first, end), max(last, end)
        return max(0, last - first)

    def pictures(self) -> Generator[Picture, None, None]:
        """Holds memory from the budget until it ends or is closed."""
        with ExitStack() as reservation, self._opened(reservation) as (container, stream):
            codec, converter = stream.codec_context, Converter(stream)
            allowed = _allowed_pixels(codec)
            codec.options = {"max_pixels": str(round(_PADDING * allowed))}
            codec.thread_count = 1
            step = 1 / float(stream.guessed_rate or _USUAL_FRAME_RATE)
            expected = codec.width * codec.height or allowed
            self._reserve(reservation, _FIRST_FRAME_BYTES_PER_PIXEL * expected)
            number, seconds, previous, reserved = -1, 0.0, None, 0
            for number, frame in enumerate(self._decoded(container, stream)):
                if (needed := _bytes_needed(frame, codec.name, converter)) > reserved:
                    self._reserve(reservation, reserved := needed)
                if number:
                    # Times may be missing, or start again where two files were joined.
                    passed = (frame.time or 0) - (previous or 0)
                    seconds += passed if passed > 0 else step
                previous = frame.time
                yield Picture(number, seconds, frame, converter)
        if number < 0:
            raise DamagedVideo(
                "No frame of the clip can be read: it is cut off or corrupt, or its frames are "
                f"larger than {MAX_WIDTH}×{MAX_HEIGHT}. Save a new copy from the original."
            )

    def _reserve(self, reservation: ExitStack, n_bytes: int) -> None:
        # First, since two clips that each held memory while waiting for more could deadlock.
        reservation.close()
        n_bytes += _INDEX_BYTES_PER_FRAME * self.claimed_frames + _WORKING_BYTES
        reservation.enter_context(self._memory.reserve(n_bytes, "This clip"))

    def _decoded(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[av.VideoFrame]:
        """Goes on past a damaged frame, as a player does."""
        end = 0.0
        try:
            # The sound too, as the header's duration is that of the longest stream.
            for packet in container.demux():
                end = max(end, _end_of(packet))
                if packet.stream_index == stream.index and packet.size:
                    yield from self._frames_of(stream, packet)
        except av.FFmpegError:
            self.damaged = True
        except IndexError:
            pass  # PyAV's answer, at the very end, to a stream that began after the header
        yield from self._frames_of(stream, None)
        self.damaged |= end < _stated_seconds(container) - _CUT_OFF_SECONDS

    def _frames_of(
        self, stream: av.VideoStream, packet: "av.Packet[Any] | None"
    ) -> list[av.VideoFrame]:
        self.damaged |= packet is not None and packet.is_corrupt
        try:
            return stream.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []

    @contextmanager
    def _opened(self, reservation: ExitStack) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        self._reserve(reservation, 0)
        self._file.seek(0)
        is_mp4 = mp4.is_mp4(self._start)
        # FFmpeg would take a few JPEGs in a row for one image.
        known = "mov" if is_mp4 else "mjpeg" if self._start.startswith(_JPEG_START) else None
        options = _OPTIONS | {"format_whitelist": known or _OTHER_CONTAINERS}
        try:
            container = av.open(
                self._file, "r", known, container_options=options, metadata_errors="replace"
            )
        except (av.FFmpegError, OSError, ValueError):
            if is_mp4 or self._start.startswith(_MATROSKA_START):
                raise DamagedVideo(
                    "The clip is cut off or corrupt, and its list of frames is missing. "
                    "Send it again once the recording has ended."
                ) from None
            raise UnsupportedVideo(
                f"The file is not a video that can be read. {_SUPPORTED}"
            ) from None
        with container:
            yield container, _video_stream(container)


def _video_stream(container: InputContainer) -> av.VideoStream:
    cover = av.stream.Disposition.attached_pic
    stream = next((each for each in container.streams.video if not each.disposition & cover), None)
    if stream is None:
        raise UnsupportedVideo(f"The file holds no video. {_SUPPORTED}")
    if not stream.codec_context or stream.codec_context.codec.canonical_name not in _CODECS:
        raise UnsupportedVideo(f"The clip's codec can't be read. {_SUPPORTED}")
    width, height = stream.codec_context.width, stream.codec_context.height
    if width * height > MAX_WIDTH * MAX_HEIGHT:
        raise TooLarge(
            f"The clip's frames are {width}×{height}; the limit is {MAX_WIDTH}×{MAX_HEIGHT}, or as "
            "many pixels in another shape. Send a smaller copy."
        )
    return stream


def _stated_seconds(container: InputContainer) -> float:
    """Zero for a bare stream, whose length FFmpeg only guesses from a bit rate."""
    bare = container.format.name in ("mpegvideo", "mjpeg", "mpjpeg")
    return 0 if bare else (container.duration or 0) / av.time_base


def _end_of(packet: "av.Packet[Any]") -> float:
    """In seconds. Zero if it has no time."""
    if packet.pts is None or not packet.time_base:
        return 0
    return float((packet.pts + (packet.duration or 0)) * packet.time_base)


def _allowed_pixels(codec: av.VideoCodecContext) -> int:
    """Some containers don't state a size."""
    stated = codec.width * codec.height
    return max(stated, _ALWAYS_ALLOWED_PIXELS) if stated else MAX_WIDTH * MAX_HEIGHT


def _bytes_needed(frame: av.VideoFrame, codec: str, converter: Converter) -> int:
    held = _JPEG_FRAMES_HELD if codec == "mjpeg" else _FRAMES_HELD
    shown = frame.width * frame.height * converter.pixel_aspect
    decoded = sum(plane.buffer_size for plane in frame.planes)
    return held * decoded + round(_CONVERTED_BYTES_PER_PIXEL * shown)
