"""How many cores there are, and how a photo borrows those that are idle.

A photo's faces and tiles are independent, so idle cores take some of them. One run of a network
can use a second thread too, which shortens it by a third. But that thread spins between operators:
next to other work it costs more than it gives. So it is used only while photos come one at a time
and the system really grants both cores.
"""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

from facespace.vision.containers import cpu_quota

Item = TypeVar("Item")
Result = TypeVar("Result")

_PAUSE_SECONDS = 1.0
# The cores that runs were granted are averaged over this much running time, because
# the system counts CPU time in coarse ticks.
_TRIAL_SECONDS = 0.05
_MIN_CORES_GRANTED = 1.4


def core_count() -> int:
    """The cores that this process may use, given its affinity and its CPU quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


class Cores:
    """Tracks which cores are busy with pictures."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._workers: set[int] = set()
        self._lent = False
        self._paused_until = -math.inf
        self._cpu_seconds = self._wall_seconds = 0.0

    @property
    def spare(self) -> bool:
        """Whether a run of a network may use a second thread."""
        alone = len(self._workers) <= 1 and not self._lent
        return alone and time.monotonic() >= self._paused_until

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The work on each item, in order. Idle cores help, if no other photo has them."""
        if len(items) < 2 or not self._borrow():
            return [work(item) for item in items]
        tasks = [self._helpers.submit(work, item) for item in items]
        try:
            # The helpers start from the front, and this thread from the back, until they meet.
            own: list[Result] = []
            while len(own) < len(tasks) and tasks[-1 - len(own)].cancel():
                own.append(work(items[-1 - len(own)]))
            return [task.result() for task in tasks[: len(tasks) - len(own)]] + own[::-1]
        finally:
            # After a failure too, or a helper would be left with a picture that is being closed.
            wait([task for task in tasks if not task.cancel()])
            self._lent = False

    def _borrow(self) -> bool:
        with self._lock:
            if self._lent or max(1, len(self._workers)) >= self._count:
                return False
            self._lent = True
            return True

    @cached_property
    def _count(self) -> int:
        return core_count()

    @cached_property
    def _helpers(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self._count - 1, "faces")

    @contextmanager
    def working(self) -> Iterator[None]:
        """Count this thread as busy with a picture. Nested calls count once."""
        thread = threading.get_ident()
        if thread in self._workers:
            yield
            return
        with self._lock:
            self._workers.add(thread)
        try:
            yield
        finally:
            with self._lock:
                self._workers.remove(thread)
                if self._workers:
                    self._pause()

    def record(self, cpu_seconds: float, wall_seconds: float) -> None:
        """Note the CPU time of a run on two threads. Other processes or a quota may cut it."""
        with self._lock:
            self._cpu_seconds += cpu_seconds
            self._wall_seconds += wall_seconds
            if self._wall_seconds >= _TRIAL_SECONDS:
                if self._cpu_seconds < _MIN_CORES_GRANTED * self._wall_seconds:
                    self._pause()
                self._cpu_seconds = self._wall_seconds = 0.0

    def _pause(self) -> None:
        self._paused_until = time.monotonic() + _PAUSE_SECONDS
