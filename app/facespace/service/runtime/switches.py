"""Repeat work that a gallery's switch of embedder has overtaken.

No use case does this itself. It is done wherever work is started: on a request's threads, for a
job, for a command, and for each file of a folder.
"""

import time
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class SpaceChanged(Exception):
    """The gallery moved to another feature space after it was opened."""

    def __init__(self, opened_at: float) -> None:
        self.opened_at = opened_at


def repeated_after_switch(work: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Work that was handed an open gallery would only fail again, so its caller is repeated."""

    @wraps(work)
    def repeated(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        while True:
            started_at = time.perf_counter()
            try:
                return work(*args, **kwargs)
            except SpaceChanged as changed:
                if changed.opened_at < started_at:
                    raise

    return repeated
