"""Restore a backup in the tests' own process."""

from facespace.store import backup


def restore(service, file):
    with file.open("rb") as stream:
        backup.load(stream, file.name, service.database, service.settings.data_dir)
