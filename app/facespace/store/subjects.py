"""Queries on subjects and known strangers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Select, bindparam, func, select

from facespace.store.names import name_bucket, same_name
from facespace.store.rows import Rows
from facespace.store.tables import bucket, images, subjects


@dataclass(frozen=True, slots=True)
class SubjectRow:
    id: int
    gallery_id: int
    uuid: str
    name: str
    display_name: str | None
    metadata: dict[str, Any] | None
    is_stranger: bool
    enrolled_revision: int | None
    image_count: int
    created_at: float


@dataclass(frozen=True, slots=True)
class Identity:
    """What a process keeps in memory about each subject. Metadata may be too large for that."""

    uuid: str
    name: str
    display_name: str | None
    has_metadata: bool


_rows = Rows(subjects, SubjectRow, name=func.coalesce(subjects.c.name, ""))
_identities = Rows(subjects, Identity, has_metadata=subjects.c.metadata.is_not(None))
_BY_UUID_BUCKET = _rows.query.where(subjects.c.uuid_bucket == bindparam("bucket"))
_BY_BUCKET = _rows.query.where(
    subjects.c.gallery_id == bindparam("gallery_id"), subjects.c.name_bucket == bindparam("bucket")
)
_UPDATE = subjects.update().where(subjects.c.id == bindparam("subject_id"))
_COUNT_NEW_IMAGE = _UPDATE.values(
    revision=bindparam("now"),
    image_count=subjects.c.image_count + 1,
    enrolled_revision=func.coalesce(subjects.c.enrolled_revision, bindparam("now")),
)


def get(connection: Connection, subject_id: int) -> SubjectRow | None:
    return _rows.first(connection, _rows.query.where(subjects.c.id == subject_id))


def named(connection: Connection, gallery_id: int, name: str) -> SubjectRow | None:
    candidates = _rows.all(connection, _BY_BUCKET, gallery_id=gallery_id, bucket=name_bucket(name))
    return next((row for row in candidates if same_name(row.name, name)), None)


def with_uuid(connection: Connection, uuid: str, *, strangers: bool = False) -> list[SubjectRow]:
    """The subject or known stranger with that uuid in each gallery that has one, oldest first."""
    candidates = _rows.all(connection, _BY_UUID_BUCKET, bucket=uuid_bucket(uuid))
    found = [row for row in candidates if row.uuid == uuid and row.is_stranger == strangers]
    return sorted(found, key=lambda row: row.id)


def uuid_bucket(uuid: str) -> int:
    return bucket(uuid.encode(errors="replace"))


def of_gallery(connection: Connection, gallery_id: int) -> list[SubjectRow]:
    return _rows.all(connection, _in_order(gallery_id))


def page(
    connection: Connection, gallery_id: int, limit: int, offset: int
) -> tuple[list[SubjectRow], int]:
    return _rows.page(connection, _in_order(gallery_id), limit, offset)


def _in_order(gallery_id: int) -> Select[Any]:
    query = _rows.query.where(subjects.c.gallery_id == gallery_id, ~subjects.c.is_stranger)
    return query.order_by(subjects.c.id)


def changed_since(
    connection: Connection, gallery_id: int, revision: int
) -> Iterator[tuple[int, Identity | None]]:
    """Each changed subject's id and identity. A known stranger has no identity."""
    query = select(subjects.c.id, subjects.c.is_stranger, *_identities.columns).where(
        subjects.c.gallery_id == gallery_id, subjects.c.revision > revision
    )
    for subject_id, is_stranger, *identity in connection.execute(query):
        yield subject_id, None if is_stranger else Identity(*identity)


def with_ids(connection: Connection, ids: Collection[int]) -> dict[int, SubjectRow]:
    """The subjects with those ids that still exist."""
    ordered, found = sorted(ids), {}
    for start in range(0, len(ordered), 1000):
        query = _rows.query.where(subjects.c.id.in_(ordered[start : start + 1000]))
        found.update({row.id: row for row in _rows.all(connection, query)})
    return found


def names_of(connection: Connection, ids: Collection[int]) -> dict[int, str]:
    return {key: row.name for key, row in with_ids(connection, ids).items()}


def any_changed_since(connection: Connection, gallery_id: int, revision: int) -> bool:
    query = select(subjects.c.id).where(
        subjects.c.gallery_id == gallery_id, subjects.c.revision > revision, ~subjects.c.is_stranger
    )
    return connection.scalar(query.limit(1)) is not None


def more_enrolled_since(connection: Connection, gallery_id: int, revision: int, than: int) -> bool:
    query = select(subjects.c.id).where(
        subjects.c.gallery_id == gallery_id, subjects.c.enrolled_revision > revision
    )
    return connection.scalar(query.offset(than).limit(1)) is not None


def add(
    connection: Connection,
    gallery_id: int,
    name: str | None,
    revision: int,
    *,
    stranger: bool,
    uuid: str | None = None,
) -> SubjectRow:
    uuid = uuid or str(uuid4())
    return _rows.insert(
        connection,
        gallery_id=gallery_id,
        uuid=uuid,
        uuid_bucket=uuid_bucket(uuid),
        name=name,
        name_bucket=None if stranger or name is None else name_bucket(name),
        is_stranger=stranger,
        revision=revision,
    )


def update(connection: Connection, subject_id: int, *, revision: int, **values: Any) -> None:
    if "name" in values:
        values["name_bucket"] = name_bucket(values["name"])
    connection.execute(_UPDATE, {"subject_id": subject_id, "revision": revision, **values})


def count_new_image(connection: Connection, subject_id: int, revision: int) -> None:
    connection.execute(_COUNT_NEW_IMAGE, {"subject_id": subject_id, "now": revision})


def recount(connection: Connection, subject_ids: Collection[int], revision: int) -> None:
    """Count the subjects' images again, after some have left or have come from another."""
    own = images.c.subject_id == subjects.c.id
    statement = subjects.update().values(
        revision=revision,
        image_count=select(func.count()).where(own).scalar_subquery(),
        enrolled_revision=select(func.min(images.c.revision)).where(own).scalar_subquery(),
    )
    connection.execute(statement.where(subjects.c.id.in_(subject_ids)))


def ids(connection: Connection, gallery_id: int) -> list[int]:
    """The ids of the gallery's subjects and known strangers."""
    query = select(subjects.c.id).where(subjects.c.gallery_id == gallery_id)
    return list(connection.scalars(query.order_by(subjects.c.id)))


def delete(connection: Connection, subject_ids: Collection[int]) -> int:
    """Returns how many of the deleted rows were known strangers."""
    statement = subjects.delete().where(subjects.c.id.in_(subject_ids))
    return sum(connection.scalars(statement.returning(subjects.c.is_stranger)))
