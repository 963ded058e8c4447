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
    work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Generator[Result, None, None]:
    """The work on each item, in order. The work waits for memory however long that takes.

    Items are taken only a little ahead of the results. Closing the generator cancels the rest.
    """
    ahead: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers, "photos")
    try:
        # Each worker has a core of its own, and numpy's threads would only compete with them.
        with threadpool_limits(1, "blas"):
            for item in items:
                ahead.append(pool.submit(patiently()(work), item))
                if len(ahead) >= _AHEAD_FOR_EACH_WORKER * workers:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
