"""How many cores there are, and whether a photo may borrow a second one.

A second thread shortens one run by a third, but it spins between operators: next to other work
it costs more than it gives. So it is used only while photos come one at a time and the system
really grants both cores.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PAUSE_SECONDS = 1.0
# The cores that runs were granted are averaged over this much running time, because
# the system counts CPU time in coarse ticks.
_TRIAL_SECONDS = 0.05
_MIN_CORES_GRANTED = 1.4


def core_count() -> int:
    """The cores that this process may use, given its affinity and its container's CPU quota."""
    # Imported late, so that commands that count no cores don't pay for it.
    from joblib import cpu_count

    return int(cpu_count())


class Cores:
    """Tracks whether a second core is spare."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._workers: set[int] = set()
        self._paused_until = -math.inf
        self._cpu_seconds = self._wall_seconds = 0.0

    @property
    def spare(self) -> bool:
        return len(self._workers) <= 1 and time.monotonic() >= self._paused_until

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
