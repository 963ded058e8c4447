"""Keeping the process small around work that briefly needs a lot of memory."""

import ctypes
import platform
from contextlib import suppress
from pathlib import Path

import psutil

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_IN_HEAP = 8 << 20
# Enough for a phone's photo. Taking that from the system afresh would add an eighth to its time.
_KEPT_FREE = 24 << 20


def private_bytes(process_id: int | None = None) -> int:
    """A process's resident memory, less the files that it maps, which the system can drop."""
    try:
        memory = psutil.Process(process_id).memory_info()
    except psutil.Error:  # it has just ended
        return 0
    return int(memory.rss - getattr(memory, "shared", 0))


def offer_to_be_killed_first() -> None:
    """If memory runs out all the same, Linux ends this process, and not the server beside it."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def keep_heap_small() -> None:
    """Make glibc keep little free memory. Call this before any thread starts.

    Left alone, glibc gives each thread a heap, and learns from one large photo to keep up to 64 MB
    free in each.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_IN_HEAP)
        libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_FREE)


def release_freed_memory() -> None:
    """Hand the free part of the heap back to the system."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
