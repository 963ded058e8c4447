"""SQLite: one private file, shared safely by threads and processes."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Table, create_engine, event

from facespace.store.database import Database, StoreUnavailable, UnusableDatabase
from facespace.store.names import fold
from facespace.store.tables import SQLITE_PAGE_BYTES

_WAIT_FOR_WRITER_SECONDS = 30
_BUSY_MILLISECONDS = 10_000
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
    # For searching names as PostgreSQL does: SQLite's `lower` knows ASCII only.
    connection.create_function("normalize", 1, lambda text: text and fold(text))


class Sqlite(Database):
    """What the live database and a scratch copy have in common."""

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """With foreign keys off, or rebuilding a table would delete all rows that refer to it."""
        with self._outages(), self._write_lock(), self.engine.connect() as connection:
            connection.detach()  # so that the pool never hands it out again
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")  # ignored after BEGIN
            self._begin_write(connection, alone=True)
            yield connection
            if orphan := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise UnusableDatabase(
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
        self._thread_lock = threading.Lock()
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

    def write_stamp(self) -> int | None:
        try:
            with self._watching:
                [[stamp]] = self._watcher.execute("PRAGMA data_version")
        except sqlite3.Error:
            return None
        return int(stamp)

    def close(self) -> None:
        with self._watching:
            self._watcher.close()
        super().close()

    def allow_concurrency(self) -> None:
        with self._outages(), self._write_lock(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def scrub(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while not self._empty_log():
            if time.monotonic() >= deadline:
                raise StoreUnavailable("a long read, such as a backup, holds the write-ahead log")
            time.sleep(0.05)

    def _empty_log(self) -> bool:
        with self._outages(), self._write_lock(), self.engine.connect() as connection:
            # Wait only briefly for readers, since writers wait for us meanwhile.
            connection.exec_driver_sql("PRAGMA busy_timeout = 200")
            try:
                busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
        return not busy

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        # Before SQLite 3.51.3, a checkpoint that races a writer can corrupt the file.
        if not self._thread_lock.acquire(timeout=_WAIT_FOR_WRITER_SECONDS):
            raise StoreUnavailable("another write is taking long")
        try:
            try:
                self._process_lock.acquire(_WAIT_FOR_WRITER_SECONDS, poll_interval=0.002)
            except OSError as error:
                raise StoreUnavailable(f"the write lock can't be taken: {error}") from error
            try:
                yield
            finally:
                self._process_lock.release()
        finally:
            self._thread_lock.release()
