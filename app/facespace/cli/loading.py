"""Importing much code at once."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting() -> Iterator[None]:
    """Hide imported modules from the garbage collector, since they are never freed anyway."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
