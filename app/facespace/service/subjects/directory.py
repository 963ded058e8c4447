"""Search and sort subjects' names, in memory.

Names are in no index of the database, or they could not be erased, and the two databases don't
agree on case and accents. So each process follows the names of the galleries that it was asked to
search, as it does their features.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from facespace.errors import NotFound
from facespace.service.features.indexes import NOTHING_LOADED, Indexes, is_at
from facespace.service.galleries.changes import existing
from facespace.service.galleries.history import History
from facespace.service.runtime.service import Service
from facespace.store import galleries, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.names import search_form
from facespace.store.subjects import Identity

Order = Literal["enrolled", "name", "display_name"]


class _Names(NamedTuple):
    """A subject's names in their search form. There is a field for each order."""

    enrolled: int  # the subject's id, which rises with time
    name: str
    display_name: str  # the name, for a subject that has none

    @classmethod
    def of(cls, subject_id: int, identity: Identity) -> "_Names":
        name = search_form(identity.name)
        return cls(subject_id, name, search_form(identity.display_name or "") or name)


class Directory:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.row: GalleryRow | None = None
        self._entries: dict[int, _Names] = {}
        self._sorted: dict[Order, list[_Names]] = {}

    def find(self, search: str, order: Order) -> list[int]:
        """The subjects who have each word somewhere in their name or display name."""
        if order not in self._sorted:
            by_id = sorted(self._entries.values(), key=attrgetter("enrolled"))
            self._sorted[order] = sorted(by_id, key=attrgetter(order))
        found = self._sorted[order]
        for word in sorted(set(search_form(search).split()), key=len, reverse=True):
            found = [each for each in found if word in each.name or word in each.display_name]
        return [each.enrolled for each in found]

    def catch_up(self, connection: Connection, gallery: GalleryRow) -> None:
        if is_at(self.row, gallery.state):
            return
        history = self.row and History(connection, self.row, gallery)
        if history and history.is_unbroken:
            revision = history.began.revision
            for subject_id in history.departures():
                if self._entries.pop(subject_id, None):
                    self._sorted.clear()
        else:
            self.row, self._entries, self._sorted = None, {}, {}
            revision = NOTHING_LOADED
        for subject_id, identity in subjects.changed_since(connection, gallery.id, revision):
            entry = _Names.of(subject_id, identity) if identity else None
            if entry and entry != self._entries.get(subject_id):
                self._entries[subject_id] = entry
                self._sorted.clear()
        self.row = gallery


class Directories:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._loaded: dict[int, Directory] = {}

    @contextmanager
    def current(self, gallery_id: int) -> Iterator[tuple[Directory, Connection]]:
        """The directory, and a view of the database that agrees with it."""
        directory = self._loaded.setdefault(gallery_id, Directory())
        with directory.lock, self._service.read() as connection:
            directory.catch_up(connection, existing(galleries.get(connection, gallery_id)))
            yield directory, connection

    def tidy(self) -> None:
        states = self._service.cache(Indexes).states() if self._loaded else {}
        for gallery_id, directory in list(self._loaded.items()):
            if gallery_id not in states:
                self._loaded.pop(gallery_id, None)
            elif not is_at(directory.row, states[gallery_id]):
                with suppress(NotFound), self.current(gallery_id):
                    pass
