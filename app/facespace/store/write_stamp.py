"""Tells a process whether what it has cached from SQLite may be out of date.

SQLite's `data_version` changes with any commit, so a camera's log would keep emptying the caches.
Each write therefore counts itself in the file's `user_version`: quiet ones in the lower half of
that number, and the rest in the upper half.
"""

import sqlite3

from sqlalchemy import Connection

_COUNTS = 2**15


def count_write(connection: Connection, *, quiet: bool) -> None:
    version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
    loud_writes, quiet_writes = divmod(version, _COUNTS)
    version = (loud_writes + (not quiet)) % _COUNTS * _COUNTS + (quiet_writes + quiet) % _COUNTS
    connection.exec_driver_sql(f"PRAGMA user_version = {version}")


class WriteStamp:
    def __init__(self, watcher: sqlite3.Connection) -> None:
        self._watcher = watcher
        self._data_version: int | None = None
        self._user_version = 0
        self._stamp = 0

    def read(self) -> int:
        [[data_version]] = self._watcher.execute("PRAGMA data_version")
        if data_version != self._data_version:
            [[now]] = self._watcher.execute("PRAGMA user_version")
            before = self._user_version
            # A commit that didn't count itself is a migration's, or another program's.
            if now == before or now // _COUNTS != before // _COUNTS:
                self._stamp += 1
            self._data_version, self._user_version = data_version, now
        return self._stamp
