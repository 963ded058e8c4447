"""Image work leaves the event loop for a bounded pool. What doesn't fit is refused at once."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import ParamSpec, TypeVar

from facespace.errors import Overloaded

Params = ParamSpec("Params")
Result = TypeVar("Result")

MIN_QUEUE_LENGTH = 64
QUEUE_LENGTH_PER_WORKER = 16
MAX_BUFFERED_BYTES = 512 * 2**20
MAX_ARCHIVE_UPLOADS = 4
_LOOKUP_THREADS = 4
_BUSY = "The server has more work than it can queue. Try again in a moment, or add a replica."


class Workload:
    """The counts belong to the event loop, so they need no lock."""

    def __init__(self, workers: int) -> None:
        self.queued = 0
        self.buffered_bytes = 0
        self.stopping = False
        self._archives = 0
        self._queue_length = max(MIN_QUEUE_LENGTH, QUEUE_LENGTH_PER_WORKER * workers)
        self._image_threads = ThreadPoolExecutor(workers, "images")
        # Their own threads, so that key and health checks never wait behind other work.
        self._lookup_threads = ThreadPoolExecutor(_LOOKUP_THREADS, "lookups")

    @contextmanager
    def slot(self) -> Iterator["Slot"]:
        """Take a slot in the queue, before any of the request's body is read."""
        if self.queued >= self._queue_length:
            raise Overloaded(_BUSY)
        slot = Slot(self, self._image_threads)
        self.queued += 1
        try:
            yield slot
        finally:
            self.queued -= 1
            self.buffered_bytes -= slot.reserved_bytes

    @contextmanager
    def archive_slot(self) -> Iterator[None]:
        if self._archives >= MAX_ARCHIVE_UPLOADS:
            raise Overloaded(_BUSY)
        self._archives += 1
        try:
            yield
        finally:
            self._archives -= 1

    async def look_up(
        self, work: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        """For one quick read of the database."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._lookup_threads, partial(work, *args, **kwargs))

    def close(self) -> None:
        self._image_threads.shutdown(cancel_futures=True)
        self._lookup_threads.shutdown(cancel_futures=True)


class Slot:
    """One request's share of the memory for bodies, and its right to the image threads."""

    def __init__(self, workload: Workload, threads: ThreadPoolExecutor) -> None:
        self._workload = workload
        self._threads = threads
        self.reserved_bytes = 0

    def reserve(self, total_bytes: int) -> None:
        more = total_bytes - self.reserved_bytes
        if more > 0:
            if self._workload.buffered_bytes + more > MAX_BUFFERED_BYTES:
                raise Overloaded(_BUSY)
            self._workload.buffered_bytes += more
            self.reserved_bytes = total_bytes

    async def run(
        self, work: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, partial(work, *args, **kwargs))
