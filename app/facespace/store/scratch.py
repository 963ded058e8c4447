"""A SQLite database in a file that has no name, so that not even a kill leaves it behind."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from sqlalchemy import StaticPool, create_engine, event

from facespace.store.sqlite import Sqlite, configure

SCRATCH_PREFIX = "facespace-scratch-"
_PIECE_BYTES = 2**20
# Where the header says whether there is a write-ahead log, and the value for "none".
_LOG_FLAGS_AT, _NO_LOG = 18, b"\1\1"


class _KeptOpen(sqlite3.Connection):
    def close(self) -> None:
        """Do nothing. If the pool closed the nameless file, it could not be opened again."""


class ScratchDatabase(Sqlite):
    """A scratch database has no journal, so after a failed write it must be thrown away."""

    def __init__(self, folder: Path, copy_of: IO[bytes] | None = None) -> None:
        descriptor, self._name = tempfile.mkstemp(".partial", SCRATCH_PREFIX, folder)
        self._file = os.fdopen(descriptor, "r+b", buffering=0)
        self._connection = sqlite3.connect(self._name, factory=_KeptOpen)
        with suppress(PermissionError):  # Windows can't remove an open file
            Path(self._name).unlink()
        self._connection.execute("PRAGMA journal_mode = OFF")
        self.engine = create_engine(
            "sqlite://",
            creator=lambda: self._connection,
            poolclass=StaticPool,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", configure)
        if copy_of:
            try:
                self._fill(copy_of)
            except BaseException:
                self.close()
                raise

    def _fill(self, source: IO[bytes]) -> None:
        with open(self._file.fileno(), "r+b", closefd=False) as copy:
            shutil.copyfileobj(source, copy)
            copy.seek(_LOG_FLAGS_AT)
            copy.write(_NO_LOG)

    def copy_into(self, target: IO[bytes]) -> None:
        self._file.seek(0)
        shutil.copyfileobj(self._file, target)

    def move_into(self, target: IO[bytes]) -> None:
        """Copy the file from its end, and shorten it on the way, so the disk needs room for one."""
        size = self._file.seek(0, os.SEEK_END)
        for start in reversed(range(0, size, _PIECE_BYTES)):
            self._file.seek(start)
            target.seek(start)
            target.write(self._file.readall())
            self._file.truncate(start)

    def close(self) -> None:
        super().close()
        sqlite3.Connection.close(self._connection)
        self._file.close()
        Path(self._name).unlink(missing_ok=True)
