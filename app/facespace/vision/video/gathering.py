"""Lets a camera's packets gather in the system's buffer, since waking for each one is costly."""

import math

_PAUSE_SECONDS = 0.15
# A packet that took this long to read was probably not in the buffer yet.
_WAITED_SECONDS = 0.005
# In a busy process any read takes that long. So the packet must also be hardly later than the most
# punctual one has been, allowing for a camera whose clock is slower than ours by this share.
_LATE_SECONDS, _CLOCK_DRIFT = 0.05, 0.0005


class Gathering:
    def __init__(self) -> None:
        self._least_offset = math.inf
        self._ready_at = 0.0

    def pause_after(self, filmed: float, arrived: float) -> float:
        """The seconds to pause after a packet. Zero while more packets wait in the buffer."""
        offset = arrived - filmed - _CLOCK_DRIFT * arrived
        self._least_offset = min(self._least_offset, offset)
        waited = arrived - self._ready_at > _WAITED_SECONDS
        pause = _PAUSE_SECONDS if waited and offset < self._least_offset + _LATE_SECONDS else 0
        self._ready_at = arrived + pause
        return pause
