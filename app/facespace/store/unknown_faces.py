"""Queries on the faces that are kept of unknown visitors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from uuid import uuid4

from sqlalchemy import Connection, bindparam, select

from facespace.store import hours
from facespace.store.rows import Rows
from facespace.store.tables import galleries
from facespace.store.tables import unknown_faces as faces


@dataclass(frozen=True, slots=True)
class FaceRow:
    id: int
    uuid: str
    visit_id: int | None
    visitor: str | None
    space: str
    started_at: float
    ended_at: float
    source: str | None
    box: dict[str, int]
    embedding_length: float
    vector: bytes


_rows = Rows(faces, FaceRow, embedding_length=faces.c.merit)
_UPDATE = faces.update().where(faces.c.id == bindparam("face_id"))


def of_gallery(
    connection: Connection, gallery_id: int, since: float = 0, *, visitor: str | None = None
) -> list[FaceRow]:
    """The faces that were seen since that time, oldest first."""
    query = _rows.query.where(faces.c.gallery_id == gallery_id, hours.ended_since(faces, since))
    if visitor is not None:
        query = query.where(faces.c.visitor == visitor)
    # Sorted here, or the database would copy every vector to sort it.
    return sorted(_rows.all(connection, query), key=lambda face: face.id)


def outside(connection: Connection, gallery_id: int, space: str) -> list[FaceRow]:
    """The faces whose vector is of another feature space."""
    query = _rows.query.where(faces.c.gallery_id == gallery_id, faces.c.space != space)
    return _rows.all(connection, query)


def visitors(connection: Connection, gallery_id: int) -> dict[int, str | None]:
    """The visitor that each face was last listed under, by the face's id, oldest first."""
    query = select(faces.c.id, faces.c.visitor).where(faces.c.gallery_id == gallery_id)
    return dict(connection.execute(query.order_by(faces.c.id)).all())


def ids(connection: Connection, gallery_id: int) -> list[int]:
    """The ids of the gallery's faces, oldest first."""
    return sorted(connection.scalars(select(faces.c.id).where(faces.c.gallery_id == gallery_id)))


def content(connection: Connection, face_id: int) -> bytes | None:
    found: bytes | None = connection.scalar(select(faces.c.content).where(faces.c.id == face_id))
    return found


def add(connection: Connection, started_at: float, ended_at: float, **values: object) -> str:
    uuid = str(uuid4())
    connection.execute(faces.insert(), values | {"uuid": uuid, **hours.times(started_at, ended_at)})
    return uuid


def update(connection: Connection, face_id: int, values: Mapping[str, object]) -> None:
    connection.execute(_UPDATE, {"face_id": face_id, **values})


def ended_before(connection: Connection, gallery_id: int, moment: float, limit: int) -> list[int]:
    return hours.ended_before(connection, faces, gallery_id, moment, limit)


def galleries_with_expired(connection: Connection, now: float) -> Sequence[int]:
    return hours.galleries_with_expired(connection, faces, galleries.c.keep_unknown_days, now)


def delete(connection: Connection, face_ids: Collection[int]) -> int:
    """Returns how many of the faces still existed."""
    return connection.execute(faces.delete().where(faces.c.id.in_(face_ids))).rowcount
