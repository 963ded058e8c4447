"""Backups. One is always a SQLite file, whichever database it came from or goes back to."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, Table, exc, select

from facespace.errors import DatabaseUnavailable, InvalidRequest
from facespace.store import embedders, galleries, keys, tables
from facespace.store.database import Database
from facespace.store.schema import is_backup, migrate
from facespace.store.scratch import SCRATCH_PREFIX, ScratchDatabase

# The label of the key that a server makes at its first start.
FIRST_KEY_LABEL = "first key"


@contextmanager
def snapshot(database: Database, scratch_dir: Path) -> Iterator[ScratchDatabase]:
    """A copy of one consistent view, which is gone after the block."""
    with closing(ScratchDatabase(scratch_dir)) as copy:
        migrate(copy)
        with copy.write() as connection:
            _copy(database, copy, connection)
        yield copy


def load(source: IO[bytes], name: str, database: Database, scratch_dir: Path) -> None:
    """Fill an unused database, all or nothing. The backup itself is not changed."""
    damaged = InvalidRequest(
        f"{name} is damaged, or is not a backup made by `facespace backup`. Nothing was restored. "
        "Use another copy."
    )
    try:
        with closing(ScratchDatabase(scratch_dir, copy_of=source)) as backup:
            if not _is_whole(backup) or not is_backup(backup):
                raise damaged
            migrate(backup)
            _fill(database, backup)
    except DatabaseUnavailable as error:
        # SQLite reports a missing table, or text that isn't UTF-8, in the same way as an outage.
        cause = getattr(error.__cause__, "orig", None)
        code = getattr(cause, "sqlite_errorcode", None)
        if isinstance(cause, sqlite3.Error) and code in (None, sqlite3.SQLITE_ERROR):
            raise damaged from None
        raise
    except (exc.StatementError, sqlite3.DatabaseError, ValueError, TypeError):
        raise damaged from None


def _fill(database: Database, backup: Database) -> None:
    with database.write(alone=True) as connection:
        own_keys = connection.execute(select(tables.keys)).all()
        only_started = [key.label for key in own_keys] in ([], [FIRST_KEY_LABEL])
        if not only_started or galleries.every(connection) or embedders.every(connection):
            raise InvalidRequest(
                "The database already holds galleries, keys or embedders. Restore into an "
                "empty one, such as that of a new FACESPACE_DATA_DIR or a new volume."
            )
        for table in reversed(tables.metadata.sorted_tables):
            connection.execute(table.delete())
        _copy(backup, database, connection)
        # The key in admin.key goes on working, since the backup may hold no key at all.
        for key in own_keys:
            if not keys.with_digest(connection, key.digest):
                keys.add(connection, key.digest, key.scope, None, key.label)


def _is_whole(backup: Database) -> bool:
    """Damage can also hide rows, which copying them would not notice."""
    with backup.engine.connect() as connection:
        return bool(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok")


def remove_leftovers(scratch_dir: Path) -> None:
    """A restore that was killed under release 0.1.0, or on Windows, has left a whole database."""
    for folder in scratch_dir.glob(".restore-*"):
        shutil.rmtree(folder, ignore_errors=True)
    for file in scratch_dir.glob(f"{SCRATCH_PREFIX}*.partial"):
        with suppress(OSError):
            file.unlink()


def _copy(source: Database, target: Database, writing: Connection) -> None:
    with source.read() as reading:
        for table in tables.metadata.sorted_tables:
            if table is not tables.tombstones:  # they must not outlive the work that they are for
                _copy_rows(table, reading, writing)
            target.set_last_id(writing, table, source.last_id(reading, table))


def _copy_rows(table: Table, reading: Connection, writing: Connection) -> None:
    # The spacer is left to its default, which depends on the database.
    query = select(*(column for column in table.c if column.name != "spacer"))
    batch = 8 if "content" in table.c else 1000
    rows = reading.execute(query.execution_options(yield_per=batch)).mappings()
    for some in rows.partitions():
        writing.execute(table.insert(), [dict(row) for row in some])
