"""A server's threads, queue and memory for bodies, and each client's share of them.

Amounts are counted for each key, and what doesn't fit is refused at once. Threads take turns
between each key's galleries too, as one key may serve several.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from contextvars import copy_context
from functools import partial
from itertools import islice
from typing import ParamSpec, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from facespace.api.downloads import DownloadResponse
from facespace.api.fairness import Quota, Turns
from facespace.service.runtime.switches import repeated_after_switch

Item = TypeVar("Item")
Params = ParamSpec("Params")
Result = TypeVar("Result")

# These limits are for one key.
MIN_QUEUE_LENGTH = 64
QUEUE_LENGTH_PER_WORKER = 16
MAX_ARCHIVE_UPLOADS = 4
MAX_STREAMS = 64

_PART_OF_BODIES = 0.75
_LOOKUP_THREADS = 4
_SPARE_IMAGE_THREADS = 4
_ORDINARY_PHOTO_BYTES = 2**20
_LINES_AT_ONCE = 1000
_NEWCOMER = object()


class Threads:
    """A pool of threads on which clients take turns."""

    def __init__(self, name: str, width: int, most: int) -> None:
        self.width = width
        self._turns = Turns(width, most)
        self._pool = ThreadPoolExecutor(most, name)

    async def run(self, client: Hashable, work: Callable[[], Result]) -> Result:
        async with self._turns.turn(client):
            loop = asyncio.get_running_loop()
            # In the request's context, which holds its id and its entry of the access log.
            return await loop.run_in_executor(self._pool, copy_context().run, work)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class Workload:
    def __init__(self, workers: int, connections: int, body_bytes: int) -> None:
        self.stopping = False
        self.requests = Quota(connections // 2)
        self.queue = Quota(max(MIN_QUEUE_LENGTH, QUEUE_LENGTH_PER_WORKER * workers))
        self.bodies = Quota(int(body_bytes * _PART_OF_BODIES), _PART_OF_BODIES)
        self.archives = Quota(MAX_ARCHIVE_UPLOADS)
        self.streams = Quota(MAX_STREAMS)
        self.image_threads = Threads("images", workers, 2 * workers + _SPARE_IMAGE_THREADS)
        self.analysis_threads = Threads("analyses", width=1, most=2)
        # A clip keeps its decoder, and so its thread, for up to minutes.
        self.clip_threads = Threads("clips", workers, most=workers + 1)
        # These are turns on Starlette's own 40 threads, where it runs routes that are not async.
        self.database_turns = Turns(width=8, most=40)
        # Their own threads, so that key and health checks never wait behind other work.
        self._lookup_threads = ThreadPoolExecutor(_LOOKUP_THREADS, "lookups")

    @property
    def has_room(self) -> bool:
        """Whether a photo from a key with no other request would be taken."""
        return (
            self.requests.has_room(_NEWCOMER)
            and self.queue.has_room(_NEWCOMER)
            and self.bodies.has_room(_NEWCOMER, _ORDINARY_PHOTO_BYTES)
        )

    @contextmanager
    def admit(self, key_id: int | None, gallery_id: int | None) -> Iterator["Share"]:
        share = Share(self, key_id, gallery_id)
        with self.requests.holding(key_id):
            try:
                yield share
            finally:
                share.release()

    async def look_up(
        self, work: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        """For one quick read of the database."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._lookup_threads, partial(work, *args, **kwargs))

    def close(self) -> None:
        self.image_threads.close()
        self.analysis_threads.close()
        self.clip_threads.close()
        self._lookup_threads.shutdown(cancel_futures=True)


class Share:
    """One request's use of the server's threads and buffers, counted against its client."""

    def __init__(self, whole: Workload, key_id: int | None, gallery_id: int | None) -> None:
        self.whole = whole
        self.buffered_bytes = 0
        self._key_id = key_id
        self._client = key_id, gallery_id

    def buffer(self, n_bytes: int) -> None:
        """Count bytes of the body that have arrived. They are held until the request ends."""
        self.whole.bodies.take(self._key_id, n_bytes)
        self.buffered_bytes += n_bytes

    def release(self) -> None:
        self.whole.bodies.give_back(self._key_id, self.buffered_bytes)
        self.buffered_bytes = 0

    def download(
        self, content: bytes, media_type: str, headers: dict[str, str] | None = None
    ) -> Response:
        """A file that counts as a body until the client has taken it."""
        bodies = self.whole.bodies
        counted = min(len(content), bodies.for_one_client)
        bodies.take(self._key_id, counted)
        give_back = partial(bodies.give_back, self._key_id, counted)
        return DownloadResponse(content, media_type, headers, give_back)

    async def download_csv(self, lines: Iterator[bytes], filename: str) -> Response:
        """A spreadsheet whose lines are read from the database as the client takes them."""

        async def next_piece() -> bytes:
            return await self.call(b"".join, islice(lines, _LINES_AT_ONCE))

        async def body(piece: bytes) -> AsyncIterator[bytes]:
            while piece:
                yield piece
                piece = await next_piece()

        # The first piece is read now, while a failure can still be answered as a problem.
        headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
        return StreamingResponse(body(await next_piece()), media_type="text/csv", headers=headers)

    @contextmanager
    def slot(self, *, analysis: bool = False) -> Iterator["Slot"]:
        """Take a slot in the queue, before any of the request's body is read.

        An `analysis` of a whole gallery can take many seconds, so it stays off the image threads.
        """
        threads = self.whole.analysis_threads if analysis else self.whole.image_threads
        with self.whole.queue.holding(self._key_id):
            yield Slot(threads, self._client)

    def archive_slot(self) -> AbstractContextManager[None]:
        return self.whole.archives.holding(self._key_id)

    def stream_slot(self) -> AbstractContextManager[None]:
        return self.whole.streams.holding(self._key_id)

    def database_turn(self) -> AbstractAsyncContextManager[None]:
        return self.whole.database_turns.turn(self._client)

    async def call(
        self, work: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        """For work that mostly waits for the database."""
        async with self.database_turn():
            return await run_in_threadpool(repeated_after_switch(work), *args, **kwargs)


class Slot:
    """One request's place in the queue, and its right to the threads that compute."""

    def __init__(self, threads: Threads, client: Hashable) -> None:
        self._threads = threads
        self._client = client

    async def run(
        self, work: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        call = partial(repeated_after_switch(work), *args, **kwargs)
        return await self._threads.run(self._client, call)

    async def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The work on each item, in order. Of several failures, the first item's is raised.

        Only as many queue as can run at once, so that they don't hold up the client's other work.
        """
        waiting = deque(enumerate(items))
        results: dict[int, Result] = {}
        failures: dict[int, Exception] = {}

        async def work_through() -> None:
            while waiting and not failures:
                place, item = waiting.popleft()
                try:
                    results[place] = await self.run(work, item)
                except Exception as failure:
                    failures[place] = failure

        await asyncio.gather(*(work_through() for _ in range(self._threads.width)))
        if failures:
            raise failures[min(failures)]
        return [results[place] for place in range(len(items))]

    def on(self, threads: Threads) -> "Slot":
        """The same place in the queue, for work that turns out to belong on other threads."""
        return Slot(threads, self._client)
