"""A lock for many readers or one writer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ReadWriteLock:
    """A waiting writer holds back new readers, so that it can't starve."""

    def __init__(self) -> None:
        self._turnstile = threading.Lock()
        self._change = threading.Condition()
        self._readers = 0

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._turnstile, self._change:
            self._readers += 1
        try:
            yield
        finally:
            with self._change:
                self._readers -= 1
                self._change.notify_all()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._turnstile:
            with self._change:
                self._change.wait_for(lambda: self._readers == 0)
            yield
