"""Disk space that is held back in a file of zeros, so that a deletion works on a full disk.

SQLite overwrites what it deletes, by way of its log, so deleting needs as much room as it frees.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

# More than the largest photo. A deletion that is larger than the reserve is made in pieces.
ENOUGH_BYTES = 64 * 2**20
_MARGIN_BYTES = 2**20
# Left free for opening the database, which creates a small file beside it.
OPENING_BYTES = 2**18


def size_for(used_bytes: int) -> int:
    """The reserve's size, which rises in whole steps so that the file seldom has to grow."""
    return (min(used_bytes, ENOUGH_BYTES) // _MARGIN_BYTES + 2) * _MARGIN_BYTES


class Reserve:
    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def size(self) -> int:
        try:
            return self._path.stat().st_size
        except FileNotFoundError:
            return 0

    def hold(self, size: int, leaving: int) -> bool:
        """Grow to that size, if so many bytes then stay free."""
        before = self.size
        if self._free() < max(size - before, 0) + leaving:
            return False
        try:
            if size > before:
                self._append(size - before)
        except OSError:  # a quota, or another program was quicker
            self.shrink_to(before)
            return False
        return True

    def hold_what_fits(self, size: int) -> None:
        self.hold(min(size, self.size + self._free() - OPENING_BYTES), leaving=0)

    def shrink_to(self, size: int) -> None:
        with suppress(FileNotFoundError):
            os.truncate(self._path, max(size, 0))

    def _free(self) -> int:
        return shutil.disk_usage(self._path.parent).free

    def _append(self, count: int) -> None:
        self._path.touch(mode=0o600)
        with self._path.open("ab") as file:
            for written in range(0, count, _MARGIN_BYTES):
                file.write(bytes(min(count - written, _MARGIN_BYTES)))
