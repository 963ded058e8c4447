"""The limits of a container or a systemd unit, and how its processes share its memory.

Counting only the memory in use would let two processes take the same free memory at once. So each
announces what it may grow to, as the length of a shared lock on the file that holds the limit. Such
a lock needs no writable folder, is seen by every user in the container, and ends with its process.
"""

import math
import os
import struct
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

if sys.platform == "linux":
    import fcntl

# The lines of memory.stat, in versions 1 and 2, that count what the system can't take back.
_IN_USE = {"total_rss", "total_shmem"}, {"anon", "shmem", "slab_unreclaimable", "pagetables"}
# A process's lock starts at its id times this, and has a byte for each kilobyte.
_SLOT = 2**36
_END = _SLOT * 2**23
# Linux's `struct flock`: type, whence, start, length and process.
_LOCK = struct.Struct("hhqqi4x")


class Container:
    """A control group with a memory limit. Only Linux has them."""

    def __init__(self, limit_file: Path) -> None:
        self.limit_bytes = int(limit_file.read_text())
        self._stat_file = limit_file.with_name("memory.stat")
        self._in_use = _IN_USE[limit_file.name == "memory.max"]
        self._locks = os.open(limit_file, os.O_RDONLY)

    def __del__(self) -> None:
        with suppress(AttributeError):  # it had no limit, and was never opened
            os.close(self._locks)

    def used_bytes(self) -> int:
        """What all its processes hold, without the page cache, which the system can drop."""
        with suppress(OSError):  # some sandboxes state only the limit
            lines = map(str.split, self._stat_file.read_text().splitlines())
            return sum(int(value) for name, value in lines if name in self._in_use)
        return 0

    def announce(self, sizes: Mapping[int, int], before: Mapping[int, int]) -> None:
        """Replace `before` with `sizes`: the bytes that each process, by its id, may grow to."""
        with suppress(OSError):  # without locks, the processes still see each other's use
            for process in {*before, *sizes}:
                start, length = process * _SLOT, -(-sizes.get(process, 0) // 1024)
                if length:
                    self._lock(fcntl.F_OFD_SETLK, fcntl.F_RDLCK, start, length)
                self._lock(fcntl.F_OFD_SETLK, fcntl.F_UNLCK, start + length, _SLOT - length)

    def announced_by_others(self) -> dict[int, int]:
        sizes: dict[int, int] = {}
        unsearched = [(0, _END)]
        with suppress(OSError):
            while unsearched:
                low, high = unsearched.pop()
                if low >= high:
                    continue
                # The system names one lock in the range, and not always the first.
                kind, start, length = self._lock(fcntl.F_OFD_GETLK, fcntl.F_WRLCK, low, high - low)
                if kind != fcntl.F_UNLCK and length:
                    sizes[start // _SLOT] = length * 1024
                    unsearched += [(low, min(start, high)), (start + length, high)]
        return sizes

    def _lock(self, command: int, kind: int, start: int, length: int) -> tuple[int, int, int]:
        answer = fcntl.fcntl(self._locks, command, _LOCK.pack(kind, os.SEEK_SET, start, length, 0))
        kind, _, start, length, _ = _LOCK.unpack(answer)
        return kind, start, length


def find_container(root: Path = Path("/")) -> Container | None:
    """The tightest control group around this process, if it allows less than the machine has."""
    found = []
    for (file,) in _limit_files(root, "memory", ["memory.limit_in_bytes"]):
        with suppress(OSError, ValueError):  # not mounted here, or the limit is "max"
            found.append(Container(file))
    limited = [each for each in found if each.limit_bytes < psutil.virtual_memory().total]
    # Of two equal limits the outer one binds, as it holds more processes.
    return min(reversed(limited), key=lambda each: each.limit_bytes, default=None)


def cpu_quota(root: Path = Path("/")) -> float:
    """How many cores' worth of time the control groups around this process allow it."""
    quotas = [math.inf]
    for files in _limit_files(root, "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # not mounted here, or the quota is "max"
            quota, period = (int(word) for file in files for word in file.read_text().split())
            quotas.append(quota / period if quota > 0 else math.inf)
    return min(quotas)


def _limit_files(root: Path, controller: str, version_1_names: list[str]) -> Iterator[list[Path]]:
    """The files that state the controller's limit, for this process's group and each above it."""
    top = root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = PurePosixPath(path.lstrip("/"))
            # A container may see its own group at the top, under the path that the host gave it.
            for folder in (group, *group.parents):
                if not controllers:
                    yield [top / folder / f"{controller}.max"]
                elif controller in controllers.split(","):
                    yield [top / controller / folder / name for name in version_1_names]
