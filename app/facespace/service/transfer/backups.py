"""Back up and restore the whole database."""

from pathlib import Path

from facespace.errors import AlreadyExists, InvalidRequest
from facespace.service.runtime.service import Service, database_errors
from facespace.store.backup import restore_backup, write_backup
from facespace.store.database import UnusableDatabase


def check_new_file(file: Path) -> None:
    if file.exists():
        raise AlreadyExists(f"{file} exists already. Name a new file, or remove that one first.")
    if not file.parent.is_dir():
        raise InvalidRequest(f"There is no folder {file.parent}. Create it first.")


def back_up(service: Service, file: Path) -> None:
    check_new_file(file)
    with database_errors():
        write_backup(service.database, file)


def restore(service: Service, file: Path) -> None:
    with database_errors():
        try:
            restore_backup(file, service.database, service.settings.data_dir)
        except UnusableDatabase as error:
            raise InvalidRequest(str(error)) from None
