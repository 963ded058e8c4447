"""What has happened to a gallery since some work began.

Work keeps the gallery's row as it first saw it, under the name `began`, and asks here before it
stores or tells anything.
"""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from facespace.store import change_log
from facespace.store.change_log import Event
from facespace.store.galleries import GalleryRow


def is_same_gallery(began: GalleryRow, now: GalleryRow) -> bool:
    """If the database was replaced meanwhile, the id may be another gallery's."""
    return began.created_at == now.created_at


@dataclass(frozen=True)
class History:
    """The changes between two states of a gallery. `connection` must see the later one."""

    connection: Connection
    began: GalleryRow
    now: GalleryRow

    @property
    def is_unbroken(self) -> bool:
        """Whether the later state is known to come from the earlier one.

        A restored copy can reach the same revision by another way, and give the same row numbers
        to other people. It can't have drawn the same random stamp.
        """
        state = self.began.state
        return state == self.now.state or change_log.has_stamp(self.connection, self.now.id, *state)

    @property
    def was_emptied(self) -> bool:
        return "emptied" in self._events

    @property
    def may_have_erased_anyone(self) -> bool:
        """A database that was restored can't tell whom it has lost."""
        return self.was_emptied or "erased" in self._events or not self.is_unbroken

    @property
    def has_every_tombstone(self) -> bool:
        """Whether it can still be told which names and photos were erased."""
        forgotten = self.was_emptied or "lapsed" in self._events
        return is_same_gallery(self.began, self.now) and not forgotten

    def departures(self) -> dict[int, int | None]:
        """The subjects who have left, in order: each with their successor, or None if erased."""
        return change_log.departures(self.connection, self.now.id, self.began.revision)

    @cached_property
    def _events(self) -> set[Event]:
        return change_log.events_since(self.connection, self.now.id, self.began.revision)
