"""A weighted semaphore for memory, so that nothing Facespace is sent can take it past its limit."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

import psutil

from facespace.errors import ExceedsMemory, MemoryBusy
from facespace.vision.containers import Container
from facespace.vision.memory import private_bytes, release_freed_memory

MB = 2**20
# Work up to this size is an ordinary photo's. It has room of its own, and skips the queue.
SMALL_BYTES = 16 * MB
_KEPT_FOR_SMALL_BYTES = 24 * MB
# The part of the mapped libraries that is in constant use.
_CODE_BYTES = 20 * MB
# What every budget keeps back from large work.
KEPT_BACK_BYTES = _KEPT_FOR_SMALL_BYTES + _CODE_BYTES
_MAX_BODY_BYTES = 512 * MB
# What a server needs besides bodies, to read a phone's largest photos.
_ESSENTIAL_BYTES = 448 * MB
_PATIENCE_SECONDS = 20.0
_POLL_SECONDS = 0.1
# A database driver and its library copy a value up to three times on its way in or out.
_COPIES = 3
# No process has these ids. An announcement under the first says that some work will give memory
# back, and under the second that some is waiting for it.
_WORK_UNDER_WAY, _WORK_WAITING = 0, 2**22

_patient = ContextVar("patient", default=False)


@contextmanager
def patiently() -> Iterator[None]:
    """For work that has no caller to try again: its reservations wait however long it takes."""
    before = _patient.set(True)
    try:
        yield
    finally:
        _patient.reset(before)


@dataclass(eq=False)
class Reservation:
    n_bytes: int
    what: str | None
    """What to call the work in a refusal. Work without a name is never refused, but cut to fit."""
    endless: bool = False
    """Waiting for it to end would be in vain, as with a camera."""
    child_id: int | None = None
    """The child process that uses the memory, once it has started."""


@dataclass(frozen=True)
class _Room:
    """The bytes for all of a budget's reservations together, held or not."""

    alone: int
    """If no other process used any memory."""
    now: int
    others_at_work: bool
    others_waiting: bool


class MemoryBudget:
    """Hands out what is left of a limit, beside the process at rest, bodies and other processes.

    The process at rest is measured, since it grows with the galleries. Whoever reads request
    bodies must keep to `body_bytes`.
    """

    def __init__(
        self,
        total_bytes: int | None = None,
        container: Container | None = None,
        *,
        serving: bool = False,
        patience: float = _PATIENCE_SECONDS,
    ) -> None:
        """By default the total is the container's limit, or else the machine's memory.

        Only a server gives up after `patience` seconds, as its callers can try again.
        """
        total = total_bytes or psutil.virtual_memory().total
        self.total_bytes: int = min(total, container.limit_bytes) if container else total
        spare = max(self.total_bytes // 10, (self.total_bytes - _ESSENTIAL_BYTES) * 3 // 4)
        self.body_bytes = min(spare, _MAX_BODY_BYTES) if serving else 0
        self.bodies_held: Callable[[], int] = lambda: 0
        """How much of `body_bytes` is in memory now, so that it isn't counted twice."""
        self._container = container
        self._serving = serving
        self._patience = patience
        self._changed = threading.Condition()
        self._small_bytes = 0
        self._reads_photos = serving
        self._held: list[Reservation] = []
        self._waiting: list[Reservation] = []
        self._announced: dict[int, int] = {}
        self._at_rest = self._most_room = 0
        self._released_at = -math.inf
        self.settle()

    def settle(self) -> None:
        """Take what the process holds now as lasting, such as networks that it has just loaded."""
        with self._changed:
            self._most_room = self._measure().alone

    def room(self) -> int:
        """The most that one piece of work can hope to be given. Passing work doesn't lower it."""
        with self._changed:
            self._measure()
            return self._most_room

    def free(self) -> int:
        """What could be reserved now without waiting."""
        with self._changed:
            return max(0, self._measure().now - _total(self._held))

    def reserve(
        self, n_bytes: int, what: str, *, endless: bool = False
    ) -> AbstractContextManager[None]:
        """Wait until so many bytes are free, and hold them.

        Only an `endless` reservation may have another inside it. Two others could deadlock.
        Raises ExceedsMemory if they never will be, and MemoryBusy if a request has waited long.
        """
        return self.hold(Reservation(n_bytes, what, endless))

    def for_copying(self, file_bytes: int) -> AbstractContextManager[None]:
        """Reserve what it takes to store, load or unpack a file, before opening a transaction.

        A file that is stored must stay within reach, so at worst this waits for all the room.
        """
        if file_bytes < MB // 4:
            return nullcontext()
        return self.hold(Reservation(_COPIES * file_bytes, None))

    @contextmanager
    def hold(self, wanted: Reservation, seconds: float | None = None) -> Iterator[None]:
        """Like `reserve`. It waits for `seconds`, if they are given, whoever the caller is."""
        with self._changed:
            small = self._take_small(wanted) or self._await_turn(wanted, seconds)
        try:
            yield
        finally:
            if wanted.n_bytes > 4 * SMALL_BYTES:
                release_freed_memory()
            with self._changed:
                if small:
                    self._small_bytes -= wanted.n_bytes
                else:
                    self._held.remove(wanted)
                    self._released_at = time.monotonic()
                    self._measure()
                self._changed.notify_all()

    def hand_over(self, held: Reservation, child_id: int) -> None:
        """Count a child process's memory as part of the reservation that was made for it."""
        with self._changed:
            held.child_id = child_id
            self._measure()

    def _take_small(self, wanted: Reservation) -> bool:
        """Nothing is measured for an ordinary photo, since its room is always kept back."""
        fits = wanted.n_bytes <= min(SMALL_BYTES, _KEPT_FOR_SMALL_BYTES - self._small_bytes)
        if not fits or wanted.endless:
            return False
        self._small_bytes += wanted.n_bytes
        if not self._reads_photos:
            self._reads_photos = True
            self._measure()
        return True

    def _await_turn(self, wanted: Reservation, seconds: float | None) -> bool:
        """Returns whether the work was given the room of ordinary photos."""
        if seconds is None:
            seconds = self._patience if self._serving and not _patient.get() else math.inf
        began = calm_since = time.monotonic()
        best, trimmed = 0, False
        self._waiting.append(wanted)
        try:
            while not self._take_small(wanted):
                room = self._measure()
                if wanted.n_bytes > room.now and not trimmed:
                    release_freed_memory()
                    trimmed = True
                    continue
                now, best = time.monotonic(), max(best, self._lasting(room))
                # A job can't wait for ordinary photos to stop coming, but a request need not.
                photos = self._small_bytes and seconds < math.inf
                if room.others_at_work or self._at_work or photos:
                    calm_since = now
                elif now - calm_since >= self._patience:
                    # No work has run for so long that what is still in use must be there to stay.
                    self._most_room, calm_since, best, trimmed = best, now, 0, False
                self._cut_or_refuse(wanted, room)
                if self._take_large(wanted, room):
                    return False
                if now - began > seconds:
                    raise MemoryBusy(
                        "The server's memory is taken by other work. Try again shortly."
                    )
                self._changed.wait(_POLL_SECONDS)
            return True
        finally:
            self._waiting.remove(wanted)
            if self._announced.get(_WORK_WAITING):
                self._measure()
            self._changed.notify_all()

    @property
    def _at_work(self) -> bool:
        return any(not each.endless for each in self._held)

    def _lasting(self, room: _Room) -> int:
        """The most that can be had by waiting. A command can't wait for the server's memory."""
        endless = _total([each for each in self._held if each.endless])
        return max(0, (room.alone if self._serving else room.now) - endless)

    def _cut_or_refuse(self, wanted: Reservation, room: _Room) -> None:
        if wanted.what is None:
            wanted.n_bytes = min(wanted.n_bytes, room.alone, self._most_room)
        elif wanted.n_bytes > self._most_room and (wanted.n_bytes > SMALL_BYTES or wanted.endless):
            shared = " beside other processes" if self._most_room < room.alone else ""
            raise ExceedsMemory(
                f"{wanted.what} needs about {wanted.n_bytes // MB:,} MB of memory, and the budget "
                f"of {self.total_bytes // MB:,} MB leaves {self._most_room // MB:,} MB for "
                f"that{shared}. Send a smaller one, or give Facespace more memory "
                "(FACESPACE_MEMORY_MB, or its container's limit)."
            )

    def _take_large(self, wanted: Reservation, room: _Room) -> bool:
        # Large work starts in order of arrival, or a stream of lesser work would starve it. But
        # work that must wait for a child or another process, perhaps for minutes, is passed.
        soon = room.now - _total([each for each in self._held if each.child_id or each.endless])
        earlier = self._waiting[: self._waiting.index(wanted)]
        queued = any(SMALL_BYTES < each.n_bytes <= soon for each in earlier)
        # Another process only polls, so it would never get what this one frees and takes again.
        queued |= room.others_waiting and time.monotonic() < self._released_at + 2 * _POLL_SECONDS
        if (queued and wanted.n_bytes > SMALL_BYTES) or _total([*self._held, wanted]) > room.now:
            return False
        self._held.append(wanted)
        # Measuring announces the reservation first. Of two processes that reserve at the same
        # moment, at least one therefore sees the other, and steps back.
        if self._container and _total(self._held) > self._measure().now:
            self._held.remove(wanted)
            self._measure()
            return False
        return True

    def _measure(self) -> _Room:
        private = private_bytes()
        children = {each.child_id: each.n_bytes for each in self._held if each.child_id}
        here = _total(self._held) - sum(children.values())
        at_rest = private - self.bodies_held() - here
        # Work under way may not have taken all of its reservation yet.
        self._at_rest = max(at_rest, self._at_rest) if here else at_rest
        kept = self._at_rest + self.body_bytes + KEPT_BACK_BYTES
        used = private + sum(map(private_bytes, children))
        alone = self.total_bytes - kept
        now = min(alone, psutil.virtual_memory().available + used - self._at_rest)
        others: dict[int, int] = {}
        if container := self._container:
            others = self._exchange(container, here, children)
            yet_to_take = sum(
                max(0, size - private_bytes(process))
                for process, size in others.items()
                if process not in self._announced
            )
            taken = max(0, container.used_bytes() - used) + yet_to_take
            now = min(now, container.limit_bytes - taken - kept)
        room = _Room(max(0, alone), max(0, now), _WORK_UNDER_WAY in others, _WORK_WAITING in others)
        self._most_room = max(self._most_room, self._lasting(room))
        return room

    def _exchange(
        self, container: Container, here: int, children: dict[int, int]
    ) -> dict[int, int]:
        """Announce what this process and its children may grow to, and learn the same of others."""
        # A command that only watches a camera leaves the room of ordinary photos to the server.
        small = _KEPT_FOR_SMALL_BYTES if self._reads_photos else 0
        sizes = {
            os.getpid(): self._at_rest + self.body_bytes + small + here,
            **children,
            _WORK_UNDER_WAY: int(self._at_work),
            _WORK_WAITING: int(any(each not in self._held for each in self._waiting)),
        }
        container.announce(sizes, self._announced)
        self._announced = sizes
        return container.announced_by_others()


def _total(reservations: list[Reservation]) -> int:
    return sum(each.n_bytes for each in reservations)
