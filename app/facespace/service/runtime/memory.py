"""Refuse work that cannot fit in memory, before it starts."""

from pathlib import Path

import psutil

from facespace.errors import CannotTrain
from facespace.service.runtime.settings import Settings
from facespace.vision.memory import memory_limit, private_bytes

_CGROUP = Path("/sys/fs/cgroup")


def available_memory() -> int:
    """Bytes that can still be used, by the machine, the container and FACESPACE_MEMORY_MB."""
    budget = (Settings().memory_mb or 0) * 2**20 or memory_limit()
    available: int = max(0, min(psutil.virtual_memory().available, budget - private_bytes()))
    try:
        limit = int((_CGROUP / "memory.max").read_text())
        usage = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
    except (OSError, ValueError):  # no control group, or its limit is "max"
        return available
    return min(available, limit - int(usage["anon"]))


def require_memory(n_bytes: int, what: str) -> None:
    available = available_memory()
    if n_bytes > available:
        raise CannotTrain(
            f"{what} needs about {n_bytes / 1e9:.2f} GB of memory, and {available / 1e9:.2f} GB "
            "is free. Use fewer or smaller images, smaller parameters, or more memory."
        )
