"""One process's memory, shared out so that nothing it is sent can take it past its limit."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import TypeVar

import psutil

from facespace.errors import ExceedsMemory, MemoryBusy
from facespace.vision.memory import memory_limit, private_bytes, release_freed_memory

Result = TypeVar("Result")

MB = 2**20
# Work up to this size is an ordinary photo's. It has room of its own, and skips the queue.
SMALL_BYTES = 16 * MB
_KEPT_FOR_SMALL_BYTES = 24 * MB
# The part of the mapped libraries that is in constant use.
_CODE_BYTES = 20 * MB
_MAX_BODY_BYTES = 512 * MB
# What a server needs besides bodies, to read a phone's largest photos.
_ESSENTIAL_BYTES = 448 * MB
_PATIENCE_SECONDS = 20.0
_POLL_SECONDS = 0.1
# Room that was there this recently is expected back, so work waits for it and is not refused.
_RECALL_SECONDS = 15.0
# A database driver and its library copy a value up to three times on its way in or out.
_COPIES = 3


@dataclass(eq=False)
class _Claim:
    n_bytes: int
    what: str | None
    """What to call it in a refusal. Without that it is never refused, but cut to fit."""
    lasting: bool = False


class MemoryBudget:
    """Three parts: what the process holds at rest, request bodies, and room for work.

    The first is measured, since it grows with the galleries. The second is `body_bytes`, which
    whoever reads bodies must keep to. The rest is handed out by `reserve`.
    """

    def __init__(
        self,
        total_bytes: int | None = None,
        *,
        serving: bool = False,
        patience: float = _PATIENCE_SECONDS,
    ) -> None:
        """By default the total is the container's limit, or else the machine's memory."""
        self.total_bytes = total_bytes or memory_limit()
        spare = max(self.total_bytes // 10, (self.total_bytes - _ESSENTIAL_BYTES) * 3 // 4)
        self.body_bytes = min(spare, _MAX_BODY_BYTES) if serving else 0
        self.bodies_held: Callable[[], int] = lambda: 0
        """How much of `body_bytes` is in memory now, so that it isn't counted twice."""
        self._changed = threading.Condition()
        self._held: list[_Claim] = []
        self._waiting: list[_Claim] = []
        self._patience = patience
        self._room = self._best_room = 0
        self._best_until = 0.0

    def room(self) -> int:
        """The most that one piece of work can hope to be given."""
        with self._changed:
            self._measure()
            return self._best_room

    def _measure(self) -> None:
        large = sum(claim.n_bytes for claim in self._held if claim.n_bytes > SMALL_BYTES)
        here = sum(c.n_bytes for c in self._held if c.n_bytes > SMALL_BYTES and not c.lasting)
        at_rest = private_bytes() + _CODE_BYTES - self.bodies_held() - here
        room = self.total_bytes - at_rest - self.body_bytes - _KEPT_FOR_SMALL_BYTES
        room = max(0, min(room, psutil.virtual_memory().available + large))
        # Work under way may not have taken all of its claim yet, which makes the room look larger.
        self._room = min(room, self._room) if here else room
        if self._room >= self._best_room or time.monotonic() > self._best_until:
            self._best_room, self._best_until = self._room, time.monotonic() + _RECALL_SECONDS

    def _too_large(self, what: str, n_bytes: int, room: int) -> ExceedsMemory:
        return ExceedsMemory(
            f"{what} needs about {n_bytes // MB:,} MB of memory, and the budget of "
            f"{self.total_bytes // MB:,} MB leaves {room // MB:,} MB for that. "
            "Send a smaller one, or give Facespace more "
            "memory (FACESPACE_MEMORY_MB, or its container's limit)."
        )

    def reserve(self, n_bytes: int, what: str) -> AbstractContextManager[None]:
        """Wait until so many bytes are free, and hold them. Never nest two reservations.

        Raises ExceedsMemory if they never will be, and MemoryBusy after a long wait.
        """
        return self._hold(_Claim(n_bytes, what), self._patience)

    def for_copying(
        self, file_bytes: int, *, patient: bool = False
    ) -> AbstractContextManager[None]:
        """Reserve what it takes to store, load or unpack a file, before opening a transaction.

        A file that is stored must stay within reach, so at worst this waits for all the room.
        """
        if file_bytes < MB // 4:
            return nullcontext()
        claim = _Claim(_COPIES * file_bytes, None)
        return self._hold(claim, math.inf if patient else self._patience)

    def for_child(self, n_bytes: int) -> AbstractContextManager[None]:
        """Reserve for a child process, which may take minutes. Raises MemoryBusy after a wait."""
        return self._hold(_Claim(n_bytes, None, lasting=True), _POLL_SECONDS * 10)

    @contextmanager
    def _hold(self, claim: _Claim, patience: float) -> Iterator[None]:
        with self._changed:
            self._waiting.append(claim)
            try:
                self._await_turn(claim, patience)
                self._held.append(claim)
            finally:
                self._waiting.remove(claim)
                self._changed.notify_all()
        try:
            yield
        finally:
            if claim.n_bytes > 4 * SMALL_BYTES:
                release_freed_memory()
            with self._changed:
                self._held.remove(claim)
                self._changed.notify_all()

    def _await_turn(self, claim: _Claim, patience: float) -> None:
        deadline, trimmed = time.monotonic() + patience, False
        while not self._may_start(claim):
            if claim.n_bytes > max(SMALL_BYTES, self._room) and not trimmed:
                release_freed_memory()
                trimmed = True
            elif claim.what and claim.n_bytes > max(SMALL_BYTES, self._best_room):
                raise self._too_large(claim.what, claim.n_bytes, self._best_room)
            elif not claim.what and claim.n_bytes > max(SMALL_BYTES, self._room):
                claim.n_bytes = self._room
            elif time.monotonic() > deadline:
                raise MemoryBusy("The server's memory is taken by other work. Try again shortly.")
            else:
                self._changed.wait(_POLL_SECONDS)

    def _may_start(self, claim: _Claim) -> bool:
        held = sum(each.n_bytes for each in self._held)
        small = sum(each.n_bytes for each in self._held if each.n_bytes <= SMALL_BYTES)
        if claim.n_bytes <= SMALL_BYTES and small + claim.n_bytes <= _KEPT_FOR_SMALL_BYTES:
            return True
        self._measure()
        if claim.n_bytes <= SMALL_BYTES:
            return held + claim.n_bytes <= self._room + _KEPT_FOR_SMALL_BYTES
        # In order of arrival, but nobody queues behind one that has to outwait lasting work.
        soon_free = self._room - sum(each.n_bytes for each in self._held if each.lasting)
        earlier = self._waiting[: self._waiting.index(claim)]
        if any(SMALL_BYTES < each.n_bytes <= soon_free for each in earlier):
            return False
        return held - min(small, _KEPT_FOR_SMALL_BYTES) + claim.n_bytes <= self._room


def patiently(work: Callable[[], Result]) -> Result:
    """For jobs, which have no caller to try again: wait for memory however long it takes."""
    while True:
        with suppress(MemoryBusy):
            return work()
