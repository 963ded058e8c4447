"""Delivering events in order, on a thread for each receiver, so that a slow one holds up nothing.

Events wait here and nowhere else, since erasures are looked for before each attempt.
"""

import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from facespace.service.cameras.events import Event, EventType, VisitEvent
from facespace.service.visits.reporter import RETRY_SECONDS
from facespace.vision.video.causes import cause_of

TIMEOUT_SECONDS = 5.0
_IDLE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 8
# Later events lose their pictures, so that a receiver's outage takes little memory.
_MAX_WAITING, _MAX_WAITING_PICTURES = 10_000, 200


class Rejected(OSError):
    """Another attempt at this event would fail too."""


class _Waiting(NamedTuple):
    event: Event
    message_id: str
    deadline: float


class Outlet(ABC):
    def __init__(self, label: str, events: Collection[EventType], *, pictures: bool) -> None:
        """Messages call the outlet by its `label`, since its address may be a secret."""
        self.label, self.events, self.wants_pictures = label, events, pictures
        self.retry_seconds = RETRY_SECONDS
        self._waiting: deque[_Waiting] = deque()
        self._woken = threading.Event()
        self._is_closing = False

    @abstractmethod
    def check(self) -> str:
        """Connect once without sending an event, and say what was found."""

    @abstractmethod
    def _send(self, event: Event, message_id: str) -> None:
        """Make one attempt. All attempts at an event share an id, so a receiver can see repeats."""

    def _stay_connected(self) -> None:  # noqa: B027
        """Called before each attempt, and every second while nothing waits."""

    def _disconnect(self) -> None:  # noqa: B027
        """Called once, at the end."""

    def start(self, sendable: Callable[[Event], Event | None], tell: Callable[[str], None]) -> None:
        """`sendable` is asked before each attempt. If it raises, the attempt has failed."""
        self._sendable, self._tell = sendable, tell
        self._thread = threading.Thread(target=self._send_all, name="outlet", daemon=True)
        self._thread.start()

    def post(self, event: Event) -> None:
        if not event.is_for(self.events):
            return
        if len(self._waiting) >= _MAX_WAITING:
            self._give_up(event, f"{_MAX_WAITING:,} others are waiting")
            return
        has_room = len(self._waiting) < _MAX_WAITING_PICTURES
        if isinstance(event, VisitEvent) and not (self.wants_pictures and has_room):
            event = replace(event, picture=None)
        deadline = time.monotonic() + self.retry_seconds
        self._waiting.append(_Waiting(event, f"msg_{uuid.uuid4().hex}", deadline))
        self._woken.set()

    def close(self, seconds: float | None = None) -> None:
        """Wait until every event is delivered or given up, but for so many seconds at most."""
        self._is_closing = True
        self._woken.set()
        self._thread.join(seconds)
        for each in self._waiting.copy():
            self._give_up(each.event, "the watcher has ended")

    def _send_all(self) -> None:
        pause = 0
        while not self._is_closing or self._waiting:
            first = self._waiting[0] if self._waiting else None
            try:
                self._stay_connected()
                if first:
                    self._attempt(first)
            except Exception as error:
                if first and (isinstance(error, Rejected) or time.monotonic() >= first.deadline):
                    self._give_up(first.event, cause_of(error))
                else:
                    if not pause:
                        self._tell(f"{self.label} gets nothing: {cause_of(error)}. Trying again.")
                    pause = min(2 * pause or 1, _LONGEST_PAUSE_SECONDS)
                    time.sleep(pause)
                    continue
            pause = 0
            if first:
                self._waiting.popleft()
            elif self._woken.wait(_IDLE_SECONDS):
                self._woken.clear()
        self._disconnect()

    def _attempt(self, waiting: _Waiting) -> None:
        event = self._sendable(waiting.event)
        if event is None:
            raise Rejected(0, "its subject is no longer in the gallery")
        self._send(event, waiting.message_id)

    def _give_up(self, event: Event, cause: str) -> None:
        self._tell(f"{self.label} did not get {event}: {cause}.")
