"""The packets that one thread has received from a camera, and another has yet to decode.

Packets may come in bursts, such as a whole HLS segment, so their arrival is no clock. They keep the
spacing of their own stamps, and only the newest ties that to `time.monotonic`.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import av

# A reader who wakes from a rest gets the packets of at least so long before.
LEAD_SECONDS = 2.5
# A live stream's room, which for 1080p is 12 MB, holds several seconds of any usual bit rate.
_BYTES_PER_PIXEL, _LEAST_BYTES, _STORED_BYTES = 6, 4 * 2**20, 32 * 2**20
# What a packet takes besides its content, so that a flood of tiny ones is bounded too.
_PACKET_BYTES = 1000
# What a camera has in store comes at once. It has all come when, in so long, no more came than
# could be filmed in twice the time.
_BURST_SECONDS = 0.25
# The camera's clock is drawn towards ours by at most this share of the time that passes.
_SLEW = 0.01
# For a reader who is this many times its patience behind, packets are dropped undecoded.
_FAR_BEHIND = 2


@dataclass(frozen=True)
class Arrival:
    packet: "av.Packet[av.VideoStream]"
    number: int | None
    """None if it was shown before, and is only needed to decode the next."""
    filmed: float
    """By the camera's clock."""
    arrived: float

    @property
    def offset(self) -> float:
        return self.arrived - self.filmed

    @property
    def n_bytes(self) -> int:
        return self.packet.size + _PACKET_BYTES


class Backlog:
    def __init__(self, pixels: int, *, stored: bool) -> None:
        """`stored` video comes in pieces that were filmed a while ago."""
        self._stored = stored
        self.max_bytes = _STORED_BYTES if stored else max(_LEAST_BYTES, _BYTES_PER_PIXEL * pixels)
        # How far the reader may fall behind, and how far the camera's clock.
        self._patience, self._most_delay = (5.0, 30.0) if stored else (0.25, 3.0)
        self._waiting: deque[Arrival] = deque()
        self._bytes = 0
        self._newest_offset = math.inf
        self._changed = threading.Condition()
        self._failure: Exception | None = None
        self.ended = False

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            if self._stored:
                self._changed.wait_for(lambda: self._bytes <= self.max_bytes or self.ended)
            if self._bytes > self.max_bytes and not self._stored:
                self._drop(len(self._waiting))
            if arrival.number is None and arrival.packet.is_keyframe:
                self._drop(len(self._waiting))
            self._waiting.append(arrival)
            self._bytes += arrival.n_bytes
            self._newest_offset = arrival.offset
            if len(self._waiting) == 1:  # a reader who rests is not woken
                self._changed.notify_all()

    def end(self, failure: Exception | None = None) -> None:
        """End the backlog, from either side. The reader gets a failure after the last packet."""
        with self._changed:
            self.ended, self._failure = True, failure
            self._changed.notify_all()

    def timed(
        self, not_before: float, may_rest: Callable[[], bool]
    ) -> Iterator[tuple[Arrival, float, bool]]:
        """Each packet with its time, which is never in the future, and whether it is fresh."""
        self._await_burst()
        offset, filmed, excused = self._newest_offset, None, 0.0
        while True:
            with self._changed:
                idle = self._rest(may_rest) or filmed is None or not self._waiting
                self._changed.wait_for(lambda: self._waiting or self.ended)
                if not self._waiting:
                    break
                if not idle:
                    self._skip(time.monotonic() - offset - excused)
                arrival, newest = self._waiting[0], self._newest_offset
                self._drop(1)
            if filmed is not None:
                reach = _SLEW * (arrival.filmed - filmed)
                offset += min(max(newest - offset, -reach), reach)
            if self._stored and arrival.number is not None:
                offset = max(offset, not_before - arrival.filmed)
            offset = max(offset, newest - self._most_delay)
            if not self._stored:
                offset = min(offset, newest, arrival.offset)
            filmed, seconds = arrival.filmed, arrival.filmed + offset
            late = time.monotonic() - seconds
            if late < 0:
                time.sleep(-late)
            # Only the reader's own slowness counts, not how late the packet came.
            excused = max(0, late) if idle or late < 0 else max(excused, arrival.arrived - seconds)
            yield arrival, seconds, late - excused < self._patience
        if self._failure:
            raise self._failure

    def _await_burst(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self.ended)
            before = math.inf
            while before - self._newest_offset > _BURST_SECONDS:
                before = self._newest_offset
                self._changed.wait_for(lambda: self.ended, _BURST_SECONDS)

    def _skip(self, due: float) -> None:
        """Skips to the last key frame that is due, if the reader is far behind."""
        if due - self._waiting[0].filmed > _FAR_BEHIND * self._patience:
            self._drop_to_key_frame(lambda each: each.filmed <= due)

    def _rest(self, may_rest: Callable[[], bool]) -> bool:
        """Keep only what it takes to decode the latest seconds. Returns whether it has rested.

        Where key frames are so far apart that this takes much room, the reader decodes on.
        """
        rested = False
        while may_rest() and not self.ended and self._bytes < 0.75 * self.max_bytes:
            self._drop_to_key_frame(lambda each: each.arrived < time.monotonic() - LEAD_SECONDS)
            self._changed.wait(_BURST_SECONDS)
            rested = True
        return rested

    def _drop_to_key_frame(self, is_due: Callable[[Arrival], bool]) -> None:
        keys = (
            n for n, each in enumerate(self._waiting) if each.packet.is_keyframe and is_due(each)
        )
        self._drop(max(keys, default=0))

    def _drop(self, count: int) -> None:
        for _ in range(count):
            self._bytes -= self._waiting.popleft().n_bytes
        self._changed.notify_all()
