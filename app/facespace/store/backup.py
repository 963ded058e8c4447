"""Backups. One is always a SQLite file, whichever database it came from or goes back to."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import Connection, Table, exc, select

from facespace.store import embedders, galleries, keys
from facespace.store.database import Database, StoreUnavailable, UnusableDatabase
from facespace.store.files import new_file
from facespace.store.schema import is_ours, migrate
from facespace.store.scratch import SCRATCH_PREFIX, ScratchDatabase
from facespace.store.tables import metadata, tombstones


def write_backup(database: Database, file: Path) -> None:
    """Copy one consistent view. The file appears only once it is whole."""
    with closing(ScratchDatabase(file.parent)) as copy:
        migrate(copy)
        with copy.write() as connection:
            _copy(database, copy, connection)
        with new_file(file) as stream:
            copy.move_into(stream)


def restore_backup(file: Path, database: Database, scratch_dir: Path) -> None:
    """Fill an empty database, all or nothing. The backup itself is not changed."""
    try:
        _restore(file, database, scratch_dir)
    except StoreUnavailable as error:
        # SQLite reports a missing table, or text that isn't UTF-8, in the same way as an outage.
        cause = getattr(error.__cause__, "orig", None)
        code = getattr(cause, "sqlite_errorcode", None)
        if isinstance(cause, sqlite3.Error) and code in (None, sqlite3.SQLITE_ERROR):
            raise _damaged(file) from None
        raise
    except (exc.StatementError, sqlite3.DatabaseError, ValueError, TypeError):
        raise _damaged(file) from None


def _damaged(file: Path) -> UnusableDatabase:
    return UnusableDatabase(
        f"{file} is damaged, or is not a backup made by `facespace backup`. Nothing was restored. "
        "Use another copy."
    )


def _restore(file: Path, database: Database, scratch_dir: Path) -> None:
    with closing(ScratchDatabase(scratch_dir, copy_of=file)) as backup:
        if not _is_whole(backup) or not is_ours(backup):
            raise _damaged(file)
        migrate(backup)
        with database.write(alone=True) as connection:
            if any(each.every(connection) for each in (galleries, keys, embedders)):
                raise UnusableDatabase(
                    "The database already holds galleries, keys or embedders. Restore into an "
                    "empty one, such as that of a new FACESPACE_DATA_DIR."
                )
            _copy(backup, database, connection)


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
        for table in metadata.sorted_tables:
            if table is not tombstones:  # they must not outlive the work that they are for
                _copy_rows(table, reading, writing)
            target.set_last_id(writing, table, source.last_id(reading, table))


def _copy_rows(table: Table, reading: Connection, writing: Connection) -> None:
    # The spacer is left to its default, which depends on the database.
    query = select(*(column for column in table.c if column.name != "spacer"))
    batch = 8 if "content" in table.c else 1000
    rows = reading.execute(query.execution_options(yield_per=batch)).mappings()
    for some in rows.partitions():
        writing.execute(table.insert(), [dict(row) for row in some])
