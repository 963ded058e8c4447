"""Keeping the process small around work that briefly needs a lot of memory."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_IN_HEAP = 8 << 20
# Enough for a phone's photo. Taking that from the system afresh would add an eighth to its time.
_KEPT_FREE = 24 << 20


def memory_limit(root: Path = Path("/")) -> int:
    """The machine's memory, or the tightest limit of the control groups that hold this process."""
    limits: list[int] = [psutil.virtual_memory().total]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # not mounted here, or the limit is "max"
            limits.append(int(file.read_text()))
    return min(limits)


def private_bytes() -> int:
    """This process's resident memory, less the files that it maps, which the system can drop."""
    memory = psutil.Process().memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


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
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_IN_HEAP)
        libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_FREE)


def release_freed_memory() -> None:
    """Hand the free part of the heap back to the system."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
