"""Queries on the pictures of visits."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, select

from facespace.store import hours
from facespace.store.galleries import GalleryRow
from facespace.store.rows import Rows
from facespace.store.tables import galleries, pictures

Shows = Literal["subject", "known stranger", "unknown"]


class Grade(IntEnum):
    UNUSABLE = 0
    USABLE = 1
    """The face could be named, and so can be taught."""
    CLEAR = 2
    """The face can also be told from other nameless ones, and so be listed as a visitor's."""


@dataclass(frozen=True, slots=True)
class PictureRow:
    id: int
    uuid: str
    visit_id: int | None
    shows: Shows
    grade: int
    visitor: str | None
    space: str
    started_at: float
    ended_at: float
    source: str | None
    box: dict[str, int]
    embedding_length: float
    vector: bytes


_rows = Rows(pictures, PictureRow)
_NAMED = pictures.c.shows == "subject"
_NAMELESS = pictures.c.shows.in_(["known stranger", "unknown"])
_OF_VISITOR = (pictures.c.shows == "unknown") & (pictures.c.grade == Grade.CLEAR.value)


def kept_since(gallery: GalleryRow, shows: Shows) -> float:
    named = shows == "subject"
    return hours.kept_since(gallery.keep_pictures_days if named else gallery.keep_unknown_days)


def _all(connection: Connection, *conditions: ColumnElement[bool]) -> list[PictureRow]:
    # Sorted here, or the database would copy every vector to sort it.
    return sorted(_rows.all(connection, _rows.query.where(*conditions)), key=lambda row: row.id)


def find(connection: Connection, uuid: str) -> PictureRow | None:
    return next(iter(_all(connection, pictures.c.uuid == uuid)), None)


def of_visits(
    connection: Connection, gallery: GalleryRow, visit_ids: list[int]
) -> dict[int, PictureRow]:
    """The pictures that have not expired, by the id of their visit."""
    return {
        row.visit_id: row
        for start in range(0, len(visit_ids), 1000)
        for row in _all(connection, pictures.c.visit_id.in_(visit_ids[start : start + 1000]))
        if row.visit_id and row.ended_at >= kept_since(gallery, row.shows)
    }


def of_visit(connection: Connection, gallery: GalleryRow, visit_id: int) -> PictureRow | None:
    return of_visits(connection, gallery, [visit_id]).get(visit_id)


def nameless(connection: Connection, gallery_id: int) -> list[PictureRow]:
    return _all(connection, pictures.c.gallery_id == gallery_id, _NAMELESS)


def of_visitors(
    connection: Connection, gallery_id: int, since: float = 0, visitor: str | None = None
) -> list[PictureRow]:
    """The clear faces of unknown visitors that were seen since that time, oldest first."""
    which = _OF_VISITOR if visitor is None else pictures.c.visitor == visitor
    recent = hours.ended_since(pictures, since)
    return _all(connection, pictures.c.gallery_id == gallery_id, which, recent)


def visitors(connection: Connection, gallery_id: int) -> dict[int, str | None]:
    """The unknown visitor that each clear, nameless face was last listed under, by picture id."""
    query = select(pictures.c.id, pictures.c.visitor).where(pictures.c.gallery_id == gallery_id)
    return dict(connection.execute(query.where(_OF_VISITOR)).all())


def ids(connection: Connection, gallery_id: int, *conditions: ColumnElement[bool]) -> list[int]:
    """The ids of the gallery's pictures, oldest first."""
    query = select(pictures.c.id).where(pictures.c.gallery_id == gallery_id, *conditions)
    return sorted(connection.scalars(query))


def content(connection: Connection, picture_id: int) -> bytes | None:
    query = select(pictures.c.content).where(pictures.c.id == picture_id)
    found: bytes | None = connection.scalar(query)
    return found


def add(connection: Connection, values: Mapping[str, object]) -> str:
    uuid = str(uuid4())
    connection.execute(pictures.insert(), {"uuid": uuid, **values})
    return uuid


def update(connection: Connection, picture_id: int, values: Mapping[str, object]) -> None:
    connection.execute(pictures.update().where(pictures.c.id == picture_id).values(**values))


def relabel(connection: Connection, visit_ids: Collection[int], shows: Shows) -> None:
    changed = pictures.update().where(pictures.c.visit_id.in_(visit_ids), pictures.c.shows != shows)
    connection.execute(changed.values(shows=shows, visitor=None))


def detach_visitors(connection: Connection, visit_ids: Collection[int]) -> None:
    """Unlink unknown visitors' faces from these visits, so that deleting the visits spares them."""
    theirs = pictures.update().where(pictures.c.visit_id.in_(visit_ids), _OF_VISITOR)
    connection.execute(theirs.values(visit_id=None))


def surplus(connection: Connection, gallery_id: int, most: int) -> list[int]:
    """The oldest nameless pictures. Visitors' faces count apart, so that no poor one ousts them."""
    kinds = _OF_VISITOR, _NAMELESS & ~_OF_VISITOR
    return [each for kind in kinds for each in ids(connection, gallery_id, kind)[:-most]]


def expired(connection: Connection, gallery: GalleryRow, limit: int = 5000) -> list[int]:
    named, others = kept_since(gallery, "subject"), kept_since(gallery, "unknown")
    return [
        *hours.ended_before(connection, pictures, gallery.id, named, limit, _NAMED),
        *hours.ended_before(connection, pictures, gallery.id, others, limit, _NAMELESS),
    ]


def galleries_with_expired(connection: Connection, now: float) -> list[int]:
    kinds = (galleries.c.keep_pictures_days, _NAMED), (galleries.c.keep_unknown_days, _NAMELESS)
    return [
        gallery_id
        for days, kind in kinds
        for gallery_id in hours.galleries_with_expired(connection, pictures, days, now, kind)
    ]


def delete(connection: Connection, picture_ids: Collection[int]) -> None:
    connection.execute(pictures.delete().where(pictures.c.id.in_(picture_ids)))
