"""A live camera, which doesn't wait: whoever reads it too slowly loses frames, never time."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import av

from facespace.errors import InvalidRequest, Unauthorized
from facespace.vision.video.pictures import Converter, Picture
from facespace.vision.video.sources import CameraSource

_TIMEOUT_SECONDS = 5.0
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.25, 4.0
# A frame that has waited this long is decoded, as later ones build on it, but not shown. One is
# shown now and then all the same, or a machine that can barely decode would see nothing.
_STALE_SECONDS = 0.25
_BLIND_SECONDS = 0.5
# Once a packet has waited this long, everything before the next key frame is dropped undecoded.
_BEHIND_SECONDS = 0.5
_MAX_WAITING_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Arrival:
    packet: "av.Packet[av.VideoStream]"
    number: int
    seconds: float


class Backlog:
    """The packets that one thread has received and another has yet to decode."""

    def __init__(self) -> None:
        self._waiting: deque[Arrival] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._ended = False

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            behind = self._waiting and arrival.seconds - self._waiting[0].seconds > _BEHIND_SECONDS
            if (behind and arrival.packet.is_keyframe) or self._bytes > _MAX_WAITING_BYTES:
                self._waiting.clear()
                self._bytes = 0
            self._waiting.append(arrival)
            self._bytes += arrival.packet.size
            self._changed.notify()

    def end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify()

    def take(self) -> Arrival | None:
        """Waits for the next. None once it has ended and is empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._ended)
            if not self._waiting:
                return None
            self._bytes -= self._waiting[0].packet.size
            return self._waiting.popleft()


class Camera:
    def __init__(self, source: CameraSource, tell: Callable[[str], None]) -> None:
        """`tell` is given a sentence whenever the connection's state changes."""
        self._source = source
        self._tell = tell
        self._told = ""
        self._frames = 0
        self._failure = ""

    def pictures(self) -> Iterator[Picture]:
        """The pictures of one connection after another, for ever. Their clock is `time.monotonic`.

        A wrong password or a missing webcam is an error, unless the camera has worked before.
        """
        source, pause = self._source, _FIRST_RETRY_SECONDS
        while True:
            frames_before, self._failure = self._frames, "the stream ended"
            try:
                container = av.open(
                    source.address,
                    "r",
                    source.device_format,
                    container_options=source.options,
                    metadata_errors="replace",
                    timeout=_TIMEOUT_SECONDS,
                )
            except av.FFmpegError as error:
                self._failure = _cause(error)
                if not self._frames:
                    self._refuse_if_hopeless(error)
            else:
                yield from self._pictures(container)
            self._announce(f"No picture from {source.label}: {self._failure}. Trying again.")
            worked = self._frames > frames_before
            pause = _FIRST_RETRY_SECONDS if worked else min(2 * pause, _LAST_RETRY_SECONDS)
            time.sleep(pause)

    def _refuse_if_hopeless(self, error: av.FFmpegError) -> None:
        label = self._source.label
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            raise Unauthorized(f"{label} refused the user's name or password.") from None
        if self._source.device_format:
            raise InvalidRequest(f"Can't open {label}: {self._failure}.") from None

    def _pictures(self, container: av.container.InputContainer) -> Iterator[Picture]:
        stream = next((each for each in container.streams.video if each.codec_context), None)
        if stream is None:
            self._failure = "it sends no video that can be read"
            container.close()
            return
        codec, converter = stream.codec_context, Converter(stream)
        backlog, unwanted, shown_at = Backlog(), threading.Event(), 0.0
        arguments = container, stream, backlog, unwanted
        threading.Thread(target=self._receive, args=arguments, name="camera", daemon=True).start()
        try:
            while arrival := backlog.take():
                frames = []
                with suppress(av.FFmpegError):  # the next key frame mends it
                    frames = codec.decode(arrival.packet)
                now = time.monotonic()
                fresh = now - arrival.seconds < _STALE_SECONDS
                if frames and (fresh or now - shown_at > _BLIND_SECONDS):
                    self._announce(f"Watching {self._source.label}.")
                    yield converter.picture(arrival.number, arrival.seconds, frames[-1])
                    shown_at = time.monotonic()
        finally:
            unwanted.set()

    def _receive(
        self,
        container: av.container.InputContainer,
        stream: av.VideoStream,
        backlog: Backlog,
        unwanted: threading.Event,
    ) -> None:
        try:
            with container:
                for packet in container.demux(stream):
                    if unwanted.is_set():
                        break
                    if packet.size:
                        backlog.put(Arrival(packet, self._frames, time.monotonic()))
                        self._frames += 1
        except av.FFmpegError as error:
            self._failure = _cause(error)
        finally:
            backlog.end()

    def _announce(self, news: str) -> None:
        if news != self._told:
            self._tell(news)
        self._told = news


def _cause(error: av.FFmpegError) -> str:
    """Never the error's whole message, which has the address in it."""
    return "it doesn't answer" if isinstance(error, av.ExitError) else str(error.strerror)
