"""Back up and restore the whole database."""

from pathlib import Path
from typing import IO

from facespace.errors import AlreadyExists, InvalidRequest
from facespace.service.runtime.storage import Storage, database_errors
from facespace.store.backup import DamagedBackup, restore_backup, snapshot
from facespace.store.database import UnusableDatabase
from facespace.store.files import new_file


def check_new_file(file: Path) -> None:
    if file.exists():
        raise AlreadyExists(f"{file} exists already. Name a new file, or remove that one first.")
    if not file.parent.is_dir():
        raise InvalidRequest(f"There is no folder {file.parent}. Create it first.")


def back_up(storage: Storage, file: Path) -> None:
    """The file appears only once it is whole."""
    check_new_file(file)
    with database_errors(), snapshot(storage.database, file.parent) as copy, new_file(file) as new:
        copy.move_into(new)


def back_up_to_stream(storage: Storage, stream: IO[bytes]) -> None:
    with database_errors(), snapshot(storage.database, storage.settings.data_dir) as copy:
        copy.copy_into(stream)
    stream.flush()


def restore(storage: Storage, file: Path) -> None:
    with file.open("rb") as stream:
        restore_from_stream(storage, stream, str(file))


def restore_from_stream(storage: Storage, stream: IO[bytes], name: str) -> None:
    with database_errors():
        try:
            restore_backup(stream, storage.database, storage.settings.data_dir)
        except DamagedBackup:
            raise InvalidRequest(
                f"{name} is damaged, or is not a backup made by `facespace backup`. Nothing was "
                "restored. Use another copy."
            ) from None
        except UnusableDatabase as error:
            raise InvalidRequest(str(error)) from None
