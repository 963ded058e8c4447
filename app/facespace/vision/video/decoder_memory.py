"""What a video decoder takes from the memory budget, for a clip and a camera alike."""

from contextlib import ExitStack
from typing import Self

from facespace.vision.budget import MemoryBudget
from facespace.vision.video.pictures import Picture

# A decoder keeps up to 16 frames for reference, with their motion vectors, and a few in passing.
_FRAMES_HELD = 24
# Up to these levels, as most cameras state, the frames for reference have so many pixels in all.
_MODEST_LEVELS, _MODEST_PIXELS, _FRAMES_IN_PASSING = {"h264": 42, "hevc": 123}, 13_400_000, 6
_UNPREDICTED_FRAMES_HELD = 3
# These codecs predict no frame from another. Webcams use them.
_UNPREDICTED = ("mjpeg", "rawvideo")
_FIRST_FRAME_BYTES_PER_PIXEL = 8
# A frame in RGB, as FFmpeg and Pillow hold it, and once more turned upright.
_CONVERTED_BYTES_PER_PIXEL = 11
_WORKING_BYTES = 4 << 20


class DecoderMemory:
    """A reservation that grows with the frames, and lasts until the end of a `with` block."""

    def __init__(
        self, memory: MemoryBudget, what: str, index_bytes: int = 0, *, endless: bool = False
    ) -> None:
        self._memory, self._what, self._endless = memory, what, endless
        self._fixed_bytes = index_bytes + _WORKING_BYTES
        self._reservation = ExitStack()
        self._packet_bytes = 0
        self._n_bytes = -1

    def __enter__(self) -> Self:
        self._grow_to(0)
        return self

    def __exit__(self, *_: object) -> None:
        self._reservation.close()

    def expect(self, pixels: int, packet_bytes: int = 0) -> None:
        """Make room for waiting packets and the first frame, which alone tells the others' size."""
        self._packet_bytes = packet_bytes
        self._grow_to(_FIRST_FRAME_BYTES_PER_PIXEL * pixels)

    def fit(self, picture: Picture, codec: str, level: int | None = None) -> None:
        """Make room for a video of such pictures. Give its `level` only if that can be trusted."""
        frame = picture.decoded
        held = _UNPREDICTED_FRAMES_HELD if codec in _UNPREDICTED else _FRAMES_HELD
        if level and 0 < level <= _MODEST_LEVELS.get(codec, 0):
            held = min(held, _MODEST_PIXELS // (frame.width * frame.height) + _FRAMES_IN_PASSING)
        shown = frame.width * frame.height * picture.pixel_aspect
        decoded = sum(plane.buffer_size for plane in frame.planes)
        self._grow_to(held * decoded + round(_CONVERTED_BYTES_PER_PIXEL * shown))

    def _grow_to(self, frame_bytes: int) -> None:
        n_bytes = self._fixed_bytes + self._packet_bytes + frame_bytes
        if n_bytes <= self._n_bytes:
            return
        # First, since two videos that each held memory while waiting for more could deadlock.
        self._reservation.close()
        self._reservation.enter_context(
            self._memory.reserve(n_bytes, self._what, endless=self._endless)
        )
        self._n_bytes = n_bytes
