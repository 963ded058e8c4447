"""This process's memory budget, and what training and evaluation ask of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from facespace.errors import CannotTrain, ExceedsMemory
from facespace.service.runtime.settings import Settings
from facespace.vision.budget import MB, MemoryBudget
from facespace.vision.containers import find_container
from facespace.vision.memory import keep_heap_small, offer_to_be_killed_first


def open_budget(settings: Settings, *, serving: bool = False) -> MemoryBudget:
    container = find_container()
    if container and not serving:  # a server may be running in the same container
        keep_heap_small()
        offer_to_be_killed_first()
    return MemoryBudget((settings.memory_mb or 0) * MB, container, serving=serving)


def require_memory(memory: MemoryBudget, n_bytes: int, what: str) -> None:
    """Refuse a fit that is too large even when no other work is running."""
    if n_bytes > memory.room():
        raise _cannot_train(memory, n_bytes, what)


@contextmanager
def reserved_for_fit(memory: MemoryBudget, n_bytes: int, what: str) -> Iterator[None]:
    try:
        with memory.reserve(n_bytes, what):
            yield
    except ExceedsMemory:
        raise _cannot_train(memory, n_bytes, what) from None


def _cannot_train(memory: MemoryBudget, n_bytes: int, what: str) -> CannotTrain:
    return CannotTrain(
        f"{what} needs about {n_bytes / 1e9:.2f} GB of memory, and the budget leaves "
        f"{memory.room() / 1e9:.2f} GB. Use fewer or smaller images, smaller parameters, or more "
        "memory."
    )
