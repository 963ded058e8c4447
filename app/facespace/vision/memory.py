"""Keeping the process small around work that briefly needs a lot of memory."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

import psutil

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_KEPT_BYTES = 8 << 20


def memory_limit(root: Path = Path("/")) -> int:
    """The machine's memory, or the tightest limit of the control groups that hold this process."""
    limits: list[int] = [psutil.virtual_memory().total]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # not mounted here, or the limit is "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    with suppress(OSError):  # only Linux has control groups
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = PurePosixPath(path.lstrip("/"))
            # A container may see its own group at the top, under the path that the host gave it.
            for folder in (group, *group.parents):
                if not controllers:
                    yield root / "sys/fs/cgroup" / folder / "memory.max"
                elif "memory" in controllers.split(","):  # version 1
                    yield root / "sys/fs/cgroup/memory" / folder / "memory.limit_in_bytes"


def keep_heap_small() -> None:
    """Call before any thread starts.

    Left alone, glibc gives each thread a heap, and learns from one large photo to keep up to 64 MB
    free in each.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, _KEPT_BYTES)
        libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)


def release_freed_memory() -> None:
    """Hand the free part of the heap back to the system."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class MemoryBudget:
    """Makes callers wait, in order of arrival, until their bytes fit.

    One that asks for more than the whole budget runs alone.
    """

    def __init__(self, total_bytes: int) -> None:
        self._total = self._free = total_bytes
        self._changed = threading.Condition()
        # Held while waiting, so that a stream of small requests can't starve a large one.
        self._turn = threading.Lock()

    @contextmanager
    def reserve(self, n_bytes: int) -> Iterator[None]:
        share = min(n_bytes, self._total)
        with self._turn, self._changed:
            self._changed.wait_for(lambda: self._free >= share)
            self._free -= share
        try:
            yield
        finally:
            with self._changed:
                self._free += share
                self._changed.notify()
