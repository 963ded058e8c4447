"""SQLite: one private file, shared safely by threads and processes."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Table, create_engine, event

from facespace.errors import DatabaseUnavailable, DiskFull
from facespace.store import reserve
from facespace.store.database import Database, outage
from facespace.store.tables import SQLITE_PAGE_BYTES

_WAIT_FOR_WRITER_SECONDS = 30
_BUSY_MILLISECONDS = 10_000
# The log grows to about this before it is used again from its start.
_LOG_BYTES = 4 * 2**20
# A quota, and a full disk under the log's index, show as errors of writing.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
_FULL = "The database's disk is full, so nothing can be stored. Make room, or delete something."
_PRAGMAS = (
    f"page_size = {SQLITE_PAGE_BYTES}",
    f"busy_timeout = {_BUSY_MILLISECONDS}",
    "foreign_keys = ON",
    "synchronous = FULL",
    "secure_delete = ON",
    "temp_store = MEMORY",  # or a sort could spill names into a temporary file
    f"journal_size_limit = {64 * 2**20}",
)


def configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # we send BEGIN: sqlite3 doesn't for reads or DDL
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _lacks_room(error: object) -> bool:
    return getattr(error, "sqlite_errorcode", None) in _NO_ROOM


def _sizes(connection: Connection) -> tuple[int, int]:
    """The bytes of the whole database, and those that are in use."""
    pages = connection.exec_driver_sql("PRAGMA page_count").scalar_one()
    free = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
    return pages * SQLITE_PAGE_BYTES, (pages - free) * SQLITE_PAGE_BYTES


class Sqlite(Database):
    """What the live database and a scratch copy have in common."""

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """Foreign keys are off, or rebuilding a table would delete all rows that refer to it."""
        with self._outages(), self._turn(), self.engine.connect() as connection:
            connection.detach()  # so that the pool never hands it out again
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")  # ignored after BEGIN
            self._begin_write(connection, alone=True)
            yield connection
            if orphan := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise DatabaseUnavailable(
                    f"The migration was undone, because rows of `{orphan.table}` would refer to "
                    f"missing rows of `{orphan.parent}`."
                )
            connection.commit()

    def last_id(self, connection: Connection, table: Table) -> int:
        query = "SELECT seq FROM sqlite_sequence WHERE name = ?"
        return connection.exec_driver_sql(query, (table.name,)).scalar() or 0

    def set_last_id(self, connection: Connection, table: Table, last_id: int) -> None:
        connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
        connection.exec_driver_sql(
            "INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last_id)
        )

    def _begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def _begin_write(self, connection: Connection, alone: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


class SqliteDatabase(Sqlite):
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        # Don't open an existing file ourselves: closing it would drop SQLite's locks on it.
        if not self.path.exists():
            self.path.touch(mode=0o600)
        self.lock_path = self.path.with_name(f"{self.path.name}.lock")
        self._thread_lock = threading.RLock()
        self._process_lock = FileLock(self.lock_path, mode=0o600, thread_local=False)
        self.engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            hide_parameters=True,
            max_overflow=-1,
            pool_use_lifo=True,
        )
        event.listen(self.engine, "connect", configure)
        # This connection never writes, because `data_version` counts only others' commits.
        self._watcher = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        self._watching = threading.Lock()
        self._file = self.path.stat()
        self._reserve = reserve.Reserve(self.path.with_name(f"{self.path.name}.reserve"))
        self._reserve_in_use = False
        self._make_room_to_open()

    def _make_room_to_open(self) -> None:
        if self._can_open():
            return
        self._reserve.shrink_to(self._reserve.size - reserve.OPENING_BYTES)
        if not self._can_open():
            self.close()
            raise DatabaseUnavailable(f"The disk that holds {self.path} is full. Make some room.")

    def _can_open(self) -> bool:
        try:
            self._watcher.execute("PRAGMA data_version").fetchall()
        except sqlite3.Error as error:
            return not _lacks_room(error)  # other faults are explained when the format is read
        return True

    @contextmanager
    def write(self, *, alone: bool = False, gallery_id: int | None = None) -> Iterator[Connection]:
        try:
            with super().write(alone=alone, gallery_id=gallery_id) as connection:
                before = _sizes(connection)
                yield connection
                self._keep_reserve(before, _sizes(connection))
        except DiskFull:
            with suppress(DatabaseUnavailable):
                self._empty_log()  # what the failed write put there takes room from the next
            raise

    def _keep_reserve(self, before: tuple[int, int], after: tuple[int, int]) -> None:
        """Refuse to add what could not be deleted again."""
        (size_before, used_before), (size, used) = before, after
        if used <= used_before or self._reserve_in_use:
            return
        # The file must be able to take what is in the log, and leave the log its room. Otherwise
        # not even the pages that a deletion frees could be used again.
        only_in_log = max(size - self.path.stat().st_size, 0)
        leaving = only_in_log + min(used, _LOG_BYTES) if size > size_before else 0
        if not self._reserve.hold(reserve.size_for(used), leaving):
            raise DiskFull(_FULL)

    @contextmanager
    def using_reserve(self) -> Iterator[None]:
        with self._turn():  # throughout, or other writers would take the room
            size = self._reserve.size
            self._reserve.shrink_to(0)
            self._reserve_in_use = True
            try:
                self._empty_log()
                yield
                self._empty_log()
            finally:
                self._reserve_in_use = False
                self._reserve.hold_what_fits(size)

    def _is_replaced(self) -> bool:
        try:
            return not os.path.samestat(self._file, self.path.stat())
        except FileNotFoundError:
            return True

    @contextmanager
    def _outages(self) -> Iterator[None]:
        # Open connections would go on reading the old file, and new ones would share its log.
        if self._is_replaced():
            raise outage("its file was moved or replaced, so Facespace needs a restart")
        try:
            with super()._outages():
                yield
        except DatabaseUnavailable as error:
            if _lacks_room(getattr(error.__cause__, "orig", None)):
                raise DiskFull(_FULL) from error
            raise

    def data_version(self) -> int | None:
        if self._is_replaced():
            return None
        try:
            with self._watching:
                return int(self._watcher.execute("PRAGMA data_version").fetchall()[0][0])
        except sqlite3.Error:
            return None

    def close(self) -> None:
        with self._watching:
            self._watcher.close()
        super().close()

    def allow_concurrency(self) -> None:
        with self._outages(), self._turn(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            self._reserve.hold_what_fits(reserve.size_for(_sizes(connection)[1]))

    def scrub(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while not self._empty_log_even_if_full():
            if time.monotonic() >= deadline:
                raise DatabaseUnavailable("A long read, such as a backup, holds the log.")
            time.sleep(0.05)

    def _empty_log_even_if_full(self) -> bool:
        try:
            return self._empty_log()
        except DiskFull:
            with self.using_reserve():
                return self._empty_log()

    def _empty_log(self) -> bool:
        with self._outages(), self._turn(), self.engine.connect() as connection:
            # Wait only briefly for readers, since writers wait for us meanwhile.
            connection.exec_driver_sql("PRAGMA busy_timeout = 200")
            try:
                busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
        return not busy

    @contextmanager
    def _turn(self, gallery_id: int | None = None) -> Iterator[None]:
        # Before SQLite 3.51.3, a checkpoint that races a writer can corrupt the file.
        if not self._thread_lock.acquire(timeout=_WAIT_FOR_WRITER_SECONDS):
            raise outage("another write is taking long")
        try:
            try:
                self._process_lock.acquire(_WAIT_FOR_WRITER_SECONDS, poll_interval=0.002)
            except OSError as error:
                raise outage(f"the write lock can't be taken: {error}") from error
            try:
                yield
            finally:
                self._process_lock.release()
        finally:
            self._thread_lock.release()
