"""Back up and restore the whole database."""

from pathlib import Path

from facespace.errors import AlreadyExists, InvalidRequest
from facespace.service.runtime.storage import Storage, database_errors
from facespace.store.backup import restore_backup, write_backup
from facespace.store.database import UnusableDatabase


def check_new_file(file: Path) -> None:
    if file.exists():
        raise AlreadyExists(f"{file} exists already. Name a new file, or remove that one first.")
    if not file.parent.is_dir():
        raise InvalidRequest(f"There is no folder {file.parent}. Create it first.")


def back_up(storage: Storage, file: Path) -> None:
    check_new_file(file)
    with database_errors():
        write_backup(storage.database, file)


def restore(storage: Storage, file: Path) -> None:
    with database_errors():
        try:
            restore_backup(file, storage.database, storage.settings.data_dir)
        except UnusableDatabase as error:
            raise InvalidRequest(str(error)) from None
