"""Where faces wait while a folder is read: they would fill memory, and decoding twice is slow."""

import os
import threading
from functools import partial
from typing import IO

from facespace.service.transfer.archive import ListedFile


class Spool:
    """Keeps contents in a temporary file, which has no name and so outlives no kill."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lock = threading.Lock()

    def keep(self, content: bytes) -> ListedFile:
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(content)
        return ListedFile(len(content), partial(self._read, start, len(content)))

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)
