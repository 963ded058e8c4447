"""The part of the service that needs no numpy and no network: the database and its caches."""

import errno
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from facespace.errors import DatabaseUnavailable, ErasurePending, NotFound, Refusal
from facespace.service.monitoring import access_entry
from facespace.service.runtime.settings import DATABASE_FILE, Settings
from facespace.store import galleries
from facespace.store.galleries import GalleryRow
from facespace.store.schema import open_database

NO_SUCH_GALLERY = "There is no gallery of that name. Check the spelling, or create it first."
SCRUB_PATIENCE_SECONDS = 30


class Cache(Protocol):
    """Something that a process keeps in memory between requests."""

    def tidy(self) -> None:
        """Drop whatever has been erased from the database."""


SomeCache = TypeVar("SomeCache", bound=Cache)


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Leave the mode of a folder that is already in use. Our own files are private anyway.
    if not any(folder.iterdir()):
        with suppress(PermissionError):  # a volume that we may use, but don't own
            folder.chmod(0o700)


def _check_access(file: Path) -> None:
    """SQLite would say only that it can't open its file, and it must also write beside it."""
    for path in file.parent, file:
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            raise PermissionError(errno.EACCES, "Permission to write is denied", str(path))


class Storage:
    """Keys and backups take this and not a `Service`, so that their commands start quickly."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        _make_private(settings.data_dir)
        if not settings.database_url:
            _check_access(settings.data_dir / DATABASE_FILE)
        self.database = open_database(settings.database_address)
        self.read, self.write = self.database.read, self.database.write
        self._caches: dict[object, Any] = {}
        self.scrub_due = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def cache(self, kind: Callable[[Self], SomeCache]) -> SomeCache:
        """This process's one cache of that class, made on first use."""
        cache: SomeCache = self._caches.get(kind) or self._caches.setdefault(kind, kind(self))
        return cache

    def tidy_caches(self) -> None:
        for cache in list(self._caches.values()):
            cache.tidy()

    def scrub(self) -> None:
        """Remove the bytes of committed deletions from the database's files."""
        try:
            self.database.scrub(SCRUB_PATIENCE_SECONDS)
        except DatabaseUnavailable as error:
            self.scrub_due.set()
            raise ErasurePending(
                "It is deleted and can't match, but its bytes are still on disk. The server "
                f"removes them as soon as it can. {error.detail}"
            ) from error

    def scrub_if_due(self) -> None:
        """Scrub after deletions that nobody waits for. If the log is busy, the scrub stays due."""
        if self.scrub_due.is_set():
            self.scrub_due.clear()
            try:
                self.database.scrub(patience=0)
            except Refusal:
                self.scrub_due.set()


def find_gallery(storage: Storage, name: str) -> GalleryRow:
    with storage.read() as connection:
        gallery = galleries.named(connection, name)
    if gallery is None:
        raise NotFound(NO_SUCH_GALLERY)
    access_entry.note_gallery(gallery.id)
    return gallery
