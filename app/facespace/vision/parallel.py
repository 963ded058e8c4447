"""The one way to work through many photos on every core."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from facespace.vision.budget import patiently

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough that one slow photo doesn't leave the other cores idle.
_AHEAD_FOR_EACH_WORKER = 32


def map_in_threads(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    size_of: Callable[[Item], int] = lambda _: 0,
    most_bytes: int = 0,
) -> Generator[Result, None, None]:
    """The work on each item, in order. The work waits for memory however long that takes.

    Items are taken only a little ahead of the results, and no further once their sizes add up to
    more than `most_bytes`. Closing the generator cancels the rest.
    """
    ahead: deque[tuple[Future[Result], int]] = deque()
    pool, held = ThreadPoolExecutor(workers, "photos"), 0
    try:
        # Each worker has a core of its own, and numpy's threads would only compete with them.
        with threadpool_limits(1, "blas"):
            for item in items:
                ahead.append((pool.submit(patiently()(work), item), size_of(item)))
                held += ahead[-1][1]
                del item  # or it would stay in memory while the next one is made
                while held > most_bytes or len(ahead) >= _AHEAD_FOR_EACH_WORKER * workers:
                    held -= ahead[0][1]
                    yield ahead.popleft()[0].result()
            while ahead:
                yield ahead.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)
