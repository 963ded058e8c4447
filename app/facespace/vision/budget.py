"""One process's memory, shared out so that nothing it is sent can take it past its limit."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import psutil

from facespace.errors import ExceedsMemory, MemoryBusy
from facespace.vision.memory import memory_limit, release_freed_memory

Result = TypeVar("Result")

MB = 2**20
# Work up to this size is an ordinary photo's. It has room of its own, and skips the queue.
SMALL_BYTES = 12 * MB
_KEPT_FOR_SMALL_BYTES = 2 * SMALL_BYTES
_MAX_BODY_BYTES = 512 * MB
# What a server needs besides bodies, to read a phone's largest photos.
_ESSENTIAL_BYTES = 448 * MB
_PATIENCE_SECONDS = 20.0


@dataclass(eq=False)
class _Claim:
    n_bytes: int
    lasting: bool


class MemoryBudget:
    """Three parts: what the process holds at rest, request bodies, and room for work.

    The first is measured, since it grows with the galleries. The second is `body_bytes`, which
    whoever reads bodies must keep to. The rest is handed out by `reserve`.
    """

    def __init__(self, total_bytes: int | None = None, *, serving: bool = False) -> None:
        """By default the total is the container's limit, or else the machine's memory."""
        self.total_bytes = total_bytes or memory_limit()
        spare = max(self.total_bytes // 10, (self.total_bytes - _ESSENTIAL_BYTES) * 3 // 4)
        self.body_bytes = min(spare, _MAX_BODY_BYTES) if serving else 0
        self.bodies_held: Callable[[], int] = lambda: 0
        """How much of `body_bytes` is in memory now, so that it isn't counted twice."""
        self._changed = threading.Condition()
        self._held: list[_Claim] = []
        self._waiting: list[_Claim] = []
        self._room = 0

    def room(self) -> int:
        """The most that one piece of work can be given."""
        with self._changed:
            # While large work is under way, its memory can't be told from the rest.
            if all(claim.n_bytes <= SMALL_BYTES for claim in self._held):
                at_rest = psutil.Process().memory_info().rss - self.bodies_held()
                room = self.total_bytes - at_rest - self.body_bytes - _KEPT_FOR_SMALL_BYTES
                self._room = max(SMALL_BYTES, min(room, psutil.virtual_memory().available))
            return self._room

    def too_large(self, what: str, n_bytes: int, room: int, cure: str) -> ExceedsMemory:
        return ExceedsMemory(
            f"{what} needs about {n_bytes // MB:,} MB of memory, and the budget of "
            f"{self.total_bytes // MB:,} MB leaves {room // MB:,} MB for that. {cure}, or give "
            "Facespace more memory (FACESPACE_MEMORY_MB, or its container's limit)."
        )

    @contextmanager
    def reserve(self, n_bytes: int, what: str, *, lasting: bool = False) -> Iterator[None]:
        """Wait until so many bytes are free, and hold them. Never nest two of these.

        Raises ExceedsMemory at once if they never will be, and MemoryBusy after a long wait.
        `lasting` is for work that may take minutes.
        """
        claim = _Claim(n_bytes, lasting)
        large = n_bytes > SMALL_BYTES
        if large and n_bytes > self.room():
            release_freed_memory()
            if n_bytes > (room := self.room()):
                raise self.too_large(what, n_bytes, room, "Send a smaller copy")
        with self._changed:
            self._waiting.append(claim)
            admitted = self._changed.wait_for(lambda: self._may_start(claim), _PATIENCE_SECONDS)
            self._waiting.remove(claim)
            self._changed.notify_all()
            if not admitted:
                raise MemoryBusy("The server's memory is taken by other work. Try again shortly.")
            self._held.append(claim)
        try:
            yield
        finally:
            if large:
                release_freed_memory()
            with self._changed:
                self._held.remove(claim)
                self._changed.notify_all()

    def _may_start(self, claim: _Claim) -> bool:
        held = sum(each.n_bytes for each in self._held)
        if claim.n_bytes <= SMALL_BYTES:
            needed = held + claim.n_bytes - _KEPT_FOR_SMALL_BYTES
            return needed <= self._room or needed <= self.room()
        small = sum(each.n_bytes for each in self._held if each.n_bytes <= SMALL_BYTES)
        # In order of arrival, but nobody queues behind one that has to outwait lasting work.
        soon_free = self._room - sum(each.n_bytes for each in self._held if each.lasting)
        earlier = self._waiting[: self._waiting.index(claim)]
        if any(SMALL_BYTES < each.n_bytes <= soon_free for each in earlier):
            return False
        held -= min(small, _KEPT_FOR_SMALL_BYTES)
        return held == 0 or held + claim.n_bytes <= self._room


def patiently(work: Callable[[], Result]) -> Result:
    """For jobs, which have no caller to try again: wait for memory however long it takes."""
    while True:
        with suppress(MemoryBusy):
            return work()
