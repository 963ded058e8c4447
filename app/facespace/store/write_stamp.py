"""Tells a process whether what it has cached from SQLite may be out of date.

SQLite's `data_version` changes with any commit, so a camera's log would keep emptying the caches.
Each write therefore marks the file's `user_version`: a quiet one counts up its lower part, and any
other moves its upper part on. That step is random, or another database that is restored over this
one could have reached the same count, and would pass for it.
"""

import secrets
import sqlite3

from sqlalchemy import Connection

_UPPER, _LOWER = 2**24, 2**7
# Short enough that a few steps can't come full circle.
_LONGEST_STEP = 2**20


def count_write(connection: Connection, *, quiet: bool) -> None:
    upper, lower = divmod(connection.exec_driver_sql("PRAGMA user_version").scalar_one(), _LOWER)
    step = 0 if quiet else 1 + secrets.randbelow(_LONGEST_STEP)
    version = (upper + step) % _UPPER * _LOWER + (lower + quiet) % _LOWER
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
            if now == before or now // _LOWER != before // _LOWER:
                self._stamp += 1
            self._data_version, self._user_version = data_version, now
        return self._stamp
