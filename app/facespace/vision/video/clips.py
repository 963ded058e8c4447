"""Video files, read frame by frame."""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import av
from av.container import InputContainer

from facespace.errors import DamagedVideo, TooLarge
from facespace.vision.budget import MemoryBudget
from facespace.vision.video import formats, mp4
from facespace.vision.video.clock import SEAM_SECONDS, StreamClock
from facespace.vision.video.decoder_memory import DecoderMemory
from facespace.vision.video.pictures import Converter, Picture

MAX_WIDTH, MAX_HEIGHT = 4096, 2304

# A file that ends this much sooner than its header says was cut off.
_CUT_OFF_SECONDS = 0.5

# A browser's recording starts small and grows, so any clip's frames may reach this size.
_ALWAYS_ALLOWED_PIXELS = 1920 * 1080
# Decoders round a frame's sides up.
_PADDING = 1.1
_INDEX_BYTES_PER_FRAME = 80


class Clip:
    def __init__(self, file: IO[bytes], memory: MemoryBudget) -> None:
        self._memory = memory
        file.seek(0)
        self._file, self.claimed_frames = (
            mp4.checked(file) if mp4.is_mp4(file.read(8)) else (file, 0)
        )
        """The frames of picture and sound that the header claims. Each takes memory to open."""
        self.damaged = False
        """Whether a part of the clip could not be read. It is known once the pictures end."""

    def measure(self, most_frames: float = math.inf) -> tuple[int, float]:
        """Count the clip's frames and seconds without decoding, to just past `most_frames`."""
        frames = 0
        with self._decoder_memory(), self._opened() as (container, stream):
            clock = _clock(container, stream)
            with suppress(av.FFmpegError, IndexError):  # `pictures` tells of damage
                for packet in container.demux(stream):
                    frames += bool(packet.size)
                    if packet.size and not packet.is_discard:
                        clock.tick(packet)
                    if frames > most_frames:
                        break
        return frames, clock.seconds

    def seconds(self) -> float:
        """The clip's length. The whole file is read, as few headers can be believed."""
        return self.measure()[1]

    def pictures(self) -> Generator[Picture, None, None]:
        """The clip's pictures. The generator holds memory until it ends or is closed."""
        with self._decoder_memory() as memory, self._opened() as (container, stream):
            codec, converter = stream.codec_context, Converter(stream)
            allowed = _allowed_pixels(codec)
            codec.options = {"max_pixels": str(round(_PADDING * allowed))}
            codec.thread_count = 1
            memory.expect(codec.width * codec.height or allowed)
            clock, number = _clock(container, stream), -1
            for number, frame in enumerate(self._decoded(container, stream)):
                picture = converter.picture(number, clock.tick(frame), frame)
                memory.fit(picture, codec.name)
                yield picture
        if number < 0:
            raise DamagedVideo(
                "No frame of the clip can be read: it is cut off or corrupt, or its frames are "
                f"larger than {MAX_WIDTH}×{MAX_HEIGHT}. Save a new copy from the original."
            )

    def _decoder_memory(self) -> DecoderMemory:
        index_bytes = _INDEX_BYTES_PER_FRAME * self.claimed_frames
        return DecoderMemory(self._memory, "This clip", index_bytes)

    def _decoded(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[av.VideoFrame]:
        """Decode the frames, and go on past a damaged one, as a player does."""
        end, joinable = 0.0, _is_joinable(container)
        try:
            # The sound too, as the header's duration is that of the longest stream.
            for packet in container.demux():
                end = max(end, _end_of(packet))
                if packet.stream_index == stream.index and packet.size:
                    # Where two recordings were joined, a whole packet is marked as corrupt too.
                    self.damaged |= packet.is_corrupt and not joinable
                    yield from self._frames_of(stream, packet)
        except av.FFmpegError:
            self.damaged = True
        except IndexError:
            pass  # PyAV's answer, at the very end, to a stream that began after the header
        yield from self._frames_of(stream, None)
        if not joinable:
            self.damaged |= end < (container.duration or 0) / av.time_base - _CUT_OFF_SECONDS

    def _frames_of(
        self, stream: av.VideoStream, packet: "av.Packet[Any] | None"
    ) -> list[av.VideoFrame]:
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []
        self.damaged |= any(frame.is_corrupt for frame in frames)
        return frames

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        with formats.open_clip(self._file) as container:
            stream = formats.video_stream(container)
            width, height = stream.codec_context.width, stream.codec_context.height
            if width * height > MAX_WIDTH * MAX_HEIGHT:
                raise TooLarge(
                    f"The clip's frames are {width}×{height}; the limit is {MAX_WIDTH}×"
                    f"{MAX_HEIGHT}, or as many pixels in another shape. Send a smaller copy."
                )
            yield container, stream


def _is_joinable(container: InputContainer) -> bool:
    """Whether no header covers the whole file, so that FFmpeg only guesses its length."""
    kinds: Any = av.format.Flags.ts_discont | av.format.Flags.no_timestamps
    return bool(container.format.flags & kinds.value) or container.format.name == "mpjpeg"


def _clock(container: InputContainer, stream: av.VideoStream) -> StreamClock:
    return StreamClock(stream, SEAM_SECONDS if _is_joinable(container) else math.inf)


def _end_of(packet: "av.Packet[Any]") -> float:
    """The second at which a packet ends, or zero if it has no time."""
    if packet.pts is None or not packet.time_base:
        return 0
    return float((packet.pts + (packet.duration or 0)) * packet.time_base)


def _allowed_pixels(codec: av.VideoCodecContext) -> int:
    """The most pixels that a frame may have. Some containers don't state a size."""
    stated = codec.width * codec.height
    return max(stated, _ALWAYS_ALLOWED_PIXELS) if stated else MAX_WIDTH * MAX_HEIGHT
