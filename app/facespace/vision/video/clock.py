"""When a video's frames were filmed, from stamps that may be missing, disordered or start anew."""

import math
from typing import Any

import av

_USUAL_FRAME_RATE = 25
# A stamp that is further back than this starts a new recording, and isn't just out of order.
_REORDERED_SECONDS = 0.7
# Where recordings can be joined end to end, a longer leap is a seam. FFmpeg's player agrees.
SEAM_SECONDS = 10.0


class StreamClock:
    """Gives seconds from 0, which never run backwards, to one stream's frames or its packets."""

    def __init__(self, stream: av.VideoStream, longest_gap: float = math.inf) -> None:
        self._unit = float(stream.time_base or 0)
        # Where few frames have stamps, FFmpeg's guess is too low.
        rates = stream.guessed_rate, stream.codec_context.framerate
        self._step = 1 / max((float(rate) for rate in rates if rate), default=_USUAL_FRAME_RATE)
        self._shown, self._decoded = Timeline(longest_gap), Timeline(longest_gap)
        self.seconds = 0.0

    def tick(self, item: "av.VideoFrame | av.Packet[Any]") -> float:
        for timeline, stamp in (self._shown, item.pts), (self._decoded, item.dts):
            timeline.add(None if stamp is None else stamp * self._unit, self._step)
        # Packets come in the order of decoding, and frames in that of showing. But either kind of
        # stamp may be missing or made up: AVI, for one, doesn't know when a frame is shown.
        order = -1 if isinstance(item, av.Packet) else 1
        best = min([self._shown, self._decoded][::order], key=lambda each: each.faults)
        self.seconds = max(self.seconds, best.seconds)
        return self.seconds


class Timeline:
    """Follows one series of stamps, and goes on by the frame rate where they are of no use."""

    def __init__(self, longest_gap: float) -> None:
        self._longest_gap = longest_gap
        self._latest = self._origin = math.nan
        self._begun = False
        self._skipped = self.seconds = 0.0
        self.faults = 0

    def add(self, stamp: float | None, step: float) -> None:
        guess = self.seconds + step * self._begun
        self._begun = True
        if stamp is None or -_REORDERED_SECONDS < stamp - self._latest <= 0:
            self.faults += 1
            if stamp is not None and self._skipped > step / 2:
                self._skipped -= step  # a B-frame, which fills a gap that its successor left
            else:
                self.seconds = guess
            return
        if not (stamp > self._latest and stamp - self._origin - guess <= self._longest_gap):
            self._origin = stamp - guess
            self.faults += stamp < self._latest
        self.seconds, self._latest = max(self.seconds, stamp - self._origin), stamp
        self._skipped = min(max(0, self._skipped + self.seconds - guess), _REORDERED_SECONDS)
