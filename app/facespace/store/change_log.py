"""Queries on the log of changes, which says what has left a gallery by row numbers alone."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, select

from facespace.store.tables import change_log as log

Event = Literal[
    # Something about a person was erased: images, a subject, a known stranger or a visitor.
    "erased",
    # Everyone was erased, including those who were still on their way in.
    "emptied",
    # A subject or a known stranger became part of another subject. Nobody was erased.
    "merged",
    # The tombstones up to this revision are gone, so nobody can tell whom they stood for.
    "lapsed",
    # The gallery had this random stamp at this revision.
    "stamped",
]

# An index that is further behind than this is loaded afresh.
_STAMPS_KEPT = 1000
# Built once, as every change runs them.
_INSERT = log.insert()
_OF_GALLERY = log.c.gallery_id == bindparam("gallery_id")
_SINCE = _OF_GALLERY & (log.c.revision > bindparam("revision"))
_EVENTS = select(log.c.event).where(_SINCE).distinct()
_STAMP = select(log.c.id).where(
    _OF_GALLERY, log.c.revision == bindparam("revision"), log.c.stamp == bindparam("stamp")
)
_DEPARTURES = (
    select(log.c.subject_id, log.c.successor_id)
    .where(_SINCE, log.c.subject_id.is_not(None))
    .order_by(log.c.revision)
)


def add(
    connection: Connection,
    gallery_id: int,
    revision: int,
    event: Event,
    subject_ids: Sequence[int | None] = (None,),
    **facts: Any,
) -> None:
    """Add one entry, or one for each subject who has left."""
    common = {"gallery_id": gallery_id, "revision": revision, "event": event, **facts}
    connection.execute(_INSERT, [{**common, "subject_id": each} for each in subject_ids])


def add_stamp(connection: Connection, gallery_id: int, revision: int, stamp: int) -> None:
    add(connection, gallery_id, revision, "stamped", stamp=stamp)
    if revision % _STAMPS_KEPT == 0:
        _prune(connection, gallery_id, "stamped", revision - _STAMPS_KEPT)


def add_lapse(connection: Connection, gallery_id: int, revision: int) -> None:
    """Only the latest lapse is kept, since work that began before an older one preceded it too."""
    _prune(connection, gallery_id, "lapsed", revision)
    add(connection, gallery_id, revision, "lapsed")


def _prune(connection: Connection, gallery_id: int, event: Event, before: int) -> None:
    older = log.delete().where(_OF_GALLERY, log.c.event == event, log.c.revision < before)
    connection.execute(older, {"gallery_id": gallery_id})


def has_stamp(connection: Connection, gallery_id: int, revision: int, stamp: int) -> bool:
    wanted = {"gallery_id": gallery_id, "revision": revision, "stamp": stamp}
    return connection.scalar(_STAMP, wanted) is not None


def events_since(connection: Connection, gallery_id: int, revision: int) -> set[Event]:
    return set(connection.scalars(_EVENTS, {"gallery_id": gallery_id, "revision": revision}))


def departures(connection: Connection, gallery_id: int, revision: int) -> dict[int, int | None]:
    """The subjects who have left since that revision, in order, each with their successor.

    A subject who was erased has no successor.
    """
    rows = connection.execute(_DEPARTURES, {"gallery_id": gallery_id, "revision": revision})
    return dict(rows.all())


def lost_images_of(connection: Connection, gallery_id: int, revision: int) -> bool:
    """Whether any training image that the gallery had at that revision has since been erased."""
    query = select(log.c.id).where(_SINCE, log.c.oldest_revision <= revision).limit(1)
    return connection.scalar(query, {"gallery_id": gallery_id, "revision": revision}) is not None
