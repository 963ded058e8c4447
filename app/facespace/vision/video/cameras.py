"""A live camera, which doesn't wait: whoever reads it too slowly loses frames, never time."""

import math
import threading
import time
import zlib
from collections import OrderedDict
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from http.client import HTTPException
from typing import NoReturn

import av
from av.container import InputContainer

from facespace.errors import Unauthorized
from facespace.vision.budget import MemoryBudget
from facespace.vision.video.backlog import Arrival, Backlog
from facespace.vision.video.causes import cause_of
from facespace.vision.video.clock import SEAM_SECONDS, StreamClock
from facespace.vision.video.connections import SILENT_SECONDS, CameraConnection, Connector
from facespace.vision.video.decoder_memory import DecoderMemory
from facespace.vision.video.gathering import Gathering
from facespace.vision.video.pictures import Converter, Picture
from facespace.vision.video.sources import CameraSource

# The first pause is also the one between snapshots.
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.25, 4.0
# An address that only sends the same video again is asked less often.
_LAST_REPEAT_SECONDS = 30.0
# Some cameras refuse any password while they start, and lock an address out after five wrong ones.
_FIRST_PASSWORD_MINUTES, _LATER_PASSWORD_MINUTES = 1, 30
# A stale frame is shown this often all the same, or a machine that can barely decode sees nothing.
_BLIND_SECONDS = 0.5
# Frames that can't be decoded are told of, and later cause a new connection: the codec may differ.
_UNDECODED_SECONDS, _MOST_UNDECODED_SECONDS = 5.0, 30.0
_USUAL_PIXELS = 1920 * 1080
_REMEMBERED_PACKETS = 100_000
_BREAKS = (av.FFmpegError, OSError, HTTPException)
_UNDECODED = "its frames can't be decoded"


class Camera:
    def __init__(
        self,
        source: CameraSource,
        tell: Callable[[str], None],
        memory: MemoryBudget | None = None,
        *,
        persistent: bool = False,
    ) -> None:
        """`tell` is given a sentence whenever the connection's state changes.

        A `persistent` camera is tried again after any failure, so that others need not end with it.
        """
        self.trouble: str | None = None
        """Why it gives no pictures, if that is known."""
        self.heard_at = self.shown_at = 0.0
        """When its last packet came, and when `play` last showed a picture. 0 is never."""
        self._persistent = persistent
        self._label, self._connector = source.label, Connector(source)
        self._tell = tell
        self._memory = memory or MemoryBudget()
        self._told = ""
        self._frames = 0
        self._seconds = -math.inf
        self._undecoded_seconds = self._tried_at = 0.0
        self._received: OrderedDict[int, StreamClock] = OrderedDict()

    def play(
        self, show: Callable[[Picture], object], may_rest: Callable[[], bool] = lambda: False
    ) -> NoReturn:
        """Show every picture. Nothing is decoded while `may_rest` says so.

        A failure ends it, unless the camera is persistent, or refuses a password that has worked.
        """
        minutes = _FIRST_PASSWORD_MINUTES
        while True:
            try:
                with closing(self.pictures(may_rest)) as pictures:
                    for picture in pictures:
                        show(picture)
                        self.shown_at, minutes = time.monotonic(), _FIRST_PASSWORD_MINUTES
            except Exception as failure:
                is_password = isinstance(failure, Unauthorized)
                if not (self._persistent or (is_password and self._frames)):
                    raise
                self._announce(f"{cause_of(failure)}. Trying again in {minutes} min.")
            time.sleep(60 * minutes)
            minutes = _LATER_PASSWORD_MINUTES if is_password else _FIRST_PASSWORD_MINUTES

    def pictures(
        self, may_rest: Callable[[], bool] = lambda: False
    ) -> Generator[Picture, None, None]:
        """The camera's pictures, over one connection after another, timed by `time.monotonic`.

        The decoder's memory stays reserved between connections, so that no other work takes it.
        """
        pause = _FIRST_RETRY_SECONDS
        with self._decoder_memory() as memory:
            while True:
                frames_before, longest_pause = self._frames, _LAST_RETRY_SECONDS
                try:
                    yield from self._of_one_connection(memory, may_rest)
                    # A snapshot always ends, so an end is told of only if nothing new came.
                    if self._frames == frames_before:
                        self._trouble("it sends no new video")
                        longest_pause = _LAST_REPEAT_SECONDS if self._received else longest_pause
                except _BREAKS as error:
                    self._trouble(cause_of(error))
                has_worked = self._frames > frames_before
                pause = _FIRST_RETRY_SECONDS if has_worked else min(2 * pause, longest_pause)
                time.sleep(pause)

    def first_picture(self) -> Picture:
        """Connect only once. An error may hold the address, so show only its `cause_of`."""
        with (
            self._decoder_memory() as memory,
            closing(self._of_one_connection(memory, lambda: False)) as pictures,
        ):
            for picture in pictures:
                return picture
        raise ConnectionError(0, "it sends no video")

    def _decoder_memory(self) -> DecoderMemory:
        return DecoderMemory(self._memory, "This camera's video", endless=True)

    def _of_one_connection(
        self, memory: DecoderMemory, may_rest: Callable[[], bool]
    ) -> Generator[Picture, None, None]:
        """Another thread receives, so that the reader's pace never holds up the camera."""
        with ExitStack() as opening:
            connection = opening.enter_context(self._connector.connect(again=self._frames > 0))
            stream = _video_stream(connection.container)
            codec, converter = stream.codec_context, Converter(stream)
            codec.thread_count = 1  # more threads only add CPU time at a camera's pace
            pixels = codec.width * codec.height
            backlog = Backlog(pixels or _USUAL_PIXELS, stored=connection.stored)
            memory.expect(pixels, backlog.max_bytes)
            arguments = opening.pop_all(), connection, stream, backlog
        threading.Thread(target=self._receive, args=arguments, name="camera", daemon=True).start()
        shown_at = 0.0
        # Stored video is too far behind for another stream to tell when it is wanted.
        arrivals = backlog.timed(
            self._seconds, lambda: shown_at > 0 and not connection.stored and may_rest()
        )
        try:
            for arrival, seconds, fresh in arrivals:
                frames = self._decoded(codec, arrival, seconds)
                due = fresh or time.monotonic() - shown_at > _BLIND_SECONDS
                if frames and due and arrival.number is not None:
                    self._seconds = max(self._seconds, seconds)
                    picture = converter.picture(arrival.number, self._seconds, frames[-1])
                    memory.fit(picture, codec.name, codec.level)
                    self._announce(None)
                    yield picture
                    shown_at = time.monotonic()
        finally:
            backlog.end()

    def _decoded(
        self, codec: av.VideoCodecContext, arrival: Arrival, seconds: float
    ) -> list[av.VideoFrame]:
        # The time of an outage doesn't count.
        self._undecoded_seconds += min(max(0, seconds - self._tried_at), 1)
        self._tried_at = seconds
        with suppress(av.FFmpegError):  # the next key frame mends it
            if frames := codec.decode(arrival.packet):
                self._undecoded_seconds = 0
                return frames
        if self._undecoded_seconds > _MOST_UNDECODED_SECONDS:
            self._undecoded_seconds = 0
            raise ConnectionError(0, _UNDECODED)
        if self._undecoded_seconds > _UNDECODED_SECONDS:
            self._trouble(_UNDECODED)
        return []

    def _receive(
        self,
        opened: ExitStack,
        connection: CameraConnection,
        stream: av.VideoStream,
        backlog: Backlog,
    ) -> None:
        try:
            with opened:
                clock, is_new = StreamClock(stream, SEAM_SECONDS), True
                gathering = Gathering() if connection.container.format.name == "rtsp" else None
                for packet in _packets(connection.container, stream):
                    if backlog.ended:
                        break
                    self.heard_at = now = time.monotonic()
                    filmed = clock.tick(packet) if connection.stamped else now
                    if connection.stored:
                        # A repeat begins at a key frame. Others may be alike in any still scene.
                        is_new = self._is_new(packet, clock) or (is_new and not packet.is_keyframe)
                    backlog.put(Arrival(packet, self._frames if is_new else None, filmed, now))
                    self._frames += is_new
                    if gathering and (pause := gathering.pause_after(filmed, now)):
                        time.sleep(pause)
        except Exception as failure:
            backlog.end(failure)
        else:
            backlog.end()

    def _is_new(self, packet: "av.Packet[av.VideoStream]", clock: StreamClock) -> bool:
        """False if an earlier connection, known by its clock, had these bytes with this stamp."""
        stamp = clock.seconds if packet.pts is None else packet.pts
        first = self._received.setdefault(hash((stamp, zlib.crc32(packet))), clock)
        if len(self._received) > _REMEMBERED_PACKETS:
            self._received.popitem(last=False)
        return first is clock

    def _trouble(self, cause: str) -> None:
        self._announce(f"No picture from {self._label}: {cause}. Trying again.")

    def _announce(self, trouble: str | None) -> None:
        self.trouble, news = trouble, trouble or f"Watching {self._label}."
        if news != self._told:
            self._tell(news)
        self._told = news


def _video_stream(container: InputContainer) -> av.VideoStream:
    stream = next((each for each in container.streams.video if each.codec_context), None)
    if stream is None:
        raise ConnectionError(0, "it sends no video that can be read")
    for other in container.streams:
        if other is not stream:  # or every size that a playlist offers would be fetched
            other.discard = av.stream.Discard.all
    return stream


def _packets(
    container: InputContainer, stream: av.VideoStream
) -> Iterator["av.Packet[av.VideoStream]"]:
    heard_at = time.monotonic()
    while True:
        try:
            # An IndexError is PyAV's answer, at the very end, to a stream that began late.
            with suppress(IndexError):
                for packet in container.demux(stream):
                    heard_at = time.monotonic()
                    if packet.size:
                        yield packet
            return
        except BlockingIOError:  # a webcam on macOS has no frame yet
            if time.monotonic() - heard_at > SILENT_SECONDS:
                raise TimeoutError from None
            time.sleep(0.005)
