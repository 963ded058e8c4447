"""Backups. One is always a SQLite file, whichever database it came from or goes back to."""

import shutil
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import Connection, Table, select

from facespace.store import galleries, keys
from facespace.store.database import Database, UnusableDatabase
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
    with closing(ScratchDatabase(scratch_dir, copy_of=file)) as backup:
        if not is_ours(backup):
            raise UnusableDatabase(f"{file} is not a backup made by `facespace backup`.")
        migrate(backup)
        with database.write(alone=True) as connection:
            if galleries.every(connection) or keys.every(connection):
                raise UnusableDatabase(
                    "The database already holds galleries or keys. Restore into an empty "
                    "one, such as that of a new FACESPACE_DATA_DIR."
                )
            _copy(backup, database, connection)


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
