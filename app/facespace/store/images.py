"""Queries on images."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, select

from facespace.store.database import close_if_large
from facespace.store.rows import Rows
from facespace.store.tables import bucket, features, galleries, images, subjects


@dataclass(frozen=True, slots=True)
class ImageRow:
    id: int
    uuid: str
    subject_id: int
    subject_name: str | None
    is_stranger: bool
    revision: int
    digest: bytes
    filename: str
    box: dict[str, int]
    quality: dict[str, Any]
    usable: bool
    created_at: float


@dataclass(frozen=True, slots=True)
class ImageOrigin:
    """An image's subject, and the revision at which the image was added."""

    id: int
    subject_id: int
    revision: int


_FACE_LOST = exists().where(
    features.c.image_id == images.c.id,
    galleries.c.id == subjects.c.gallery_id,
    features.c.space == galleries.c.space,
    features.c.vector.is_(None),
)
_rows = Rows(
    images,
    ImageRow,
    subject_name=subjects.c.name,
    is_stranger=subjects.c.is_stranger,
    usable=~_FACE_LOST,
)
_origins = Rows(images, ImageOrigin)
_JOINED = _rows.query.select_from(images.join(subjects))
_INSERT = images.insert().returning(images.c.id)
_BY_ID = _JOINED.where(images.c.id == bindparam("id"))
_BY_UUID = _JOINED.where(
    images.c.uuid == bindparam("uuid"), subjects.c.gallery_id == bindparam("gallery_id")
)
_CONTENT = select(images.c.content).where(images.c.id == bindparam("id"))
_CONTENT_SIZE = _CONTENT.with_only_columns(func.length(images.c.content))
_BY_BUCKET = _JOINED.where(
    images.c.subject_id == bindparam("subject_id"), images.c.digest_bucket == bindparam("bucket")
)


def find(connection: Connection, gallery_id: int, image_uuid: str) -> ImageRow | None:
    if not image_uuid.isprintable():
        return None
    return _rows.first(connection, _BY_UUID, uuid=image_uuid, gallery_id=gallery_id)


def get(connection: Connection, image_id: int) -> ImageRow | None:
    return _rows.first(connection, _BY_ID, id=image_id)


def find_all(connection: Connection, gallery_id: int, uuids: Sequence[str]) -> list[ImageRow]:
    """The images with those uuids that exist, each once, in the order given."""
    wanted = [each for each in dict.fromkeys(uuids) if each.isprintable()]
    # Written so that the planner goes by uuid, not through the whole gallery.
    query = _JOINED.where(images.c.uuid.in_(wanted), subjects.c.gallery_id + 0 == gallery_id)
    found = {row.uuid: row for row in _rows.all(connection, query)}
    return [found[each] for each in wanted if each in found]


def with_ids(connection: Connection, ids: Collection[int]) -> dict[int, ImageRow]:
    return {row.id: row for row in _rows.all(connection, _JOINED.where(images.c.id.in_(ids)))}


def of_subject(connection: Connection, subject_id: int) -> list[ImageRow]:
    query = _JOINED.where(images.c.subject_id == subject_id)
    return _rows.all(connection, query.order_by(images.c.id))


def first_of_each(connection: Connection, subject_ids: Collection[int]) -> dict[int, str]:
    """The uuid of each subject's first image."""
    firsts = select(func.min(images.c.id)).where(images.c.subject_id.in_(subject_ids))
    query = select(images.c.subject_id, images.c.uuid).where(
        images.c.id.in_(firsts.group_by(images.c.subject_id))
    )
    return {row.subject_id: row.uuid for row in connection.execute(query)}


def with_digest(connection: Connection, subject_id: int, digest: bytes) -> list[ImageRow]:
    candidates = _rows.all(connection, _BY_BUCKET, subject_id=subject_id, bucket=bucket(digest))
    return [row for row in candidates if row.digest == digest]


def duplicate_of(connection: Connection, subject_id: int, digest: bytes) -> ImageRow | None:
    return next(iter(with_digest(connection, subject_id, digest)), None)


def duplicates_in(
    connection: Connection, gallery_id: int, digest: bytes, *, only_strangers: bool = False
) -> list[ImageRow]:
    query = _JOINED.where(
        subjects.c.gallery_id == gallery_id, images.c.digest_bucket == bucket(digest)
    )
    if only_strangers:
        query = query.where(subjects.c.is_stranger)
    return [row for row in _rows.all(connection, query) if row.digest == digest]


def page(
    connection: Connection,
    gallery_id: int,
    limit: int,
    offset: int,
    *,
    strangers: bool = False,
    subject_id: int | None = None,
) -> tuple[list[ImageRow], int]:
    query = _JOINED.where(subjects.c.gallery_id == gallery_id, subjects.c.is_stranger == strangers)
    if subject_id is not None:
        query = query.where(images.c.subject_id == subject_id)
    return _rows.page(connection, query.order_by(images.c.id), limit, offset)


def ids(connection: Connection, gallery_id: int) -> list[int]:
    query = select(images.c.id).join(subjects).where(subjects.c.gallery_id == gallery_id)
    return list(connection.scalars(query.order_by(images.c.id)))


def origins(connection: Connection, gallery_id: int) -> list[ImageOrigin]:
    """Every image of the gallery's subjects, without the columns that are slow to read."""
    query = _origins.query.join(subjects).where(
        subjects.c.gallery_id == gallery_id, ~subjects.c.is_stranger
    )
    return _origins.all(connection, query.order_by(images.c.id))


def content_size(connection: Connection, image_id: int) -> int:
    return connection.scalar(_CONTENT_SIZE, {"id": image_id}) or 0


def content(connection: Connection, image_id: int) -> bytes | None:
    data: bytes | None = connection.scalar(_CONTENT, {"id": image_id})
    close_if_large(connection, data)
    return data


def add(connection: Connection, *, digest: bytes, **values: object) -> ImageRow:
    values |= {"uuid": str(uuid.uuid4()), "digest": digest, "digest_bucket": bucket(digest)}
    close_if_large(connection, values["content"])
    image_id = connection.execute(_INSERT, values).scalar_one()
    return _rows.all(connection, _BY_ID, id=image_id)[0]


def move(connection: Connection, image_id: int, subject_id: int) -> None:
    connection.execute(images.update().where(images.c.id == image_id).values(subject_id=subject_id))


def relocate(
    connection: Connection, image_id: int, box: dict[str, int], quality: dict[str, Any]
) -> None:
    statement = images.update().where(images.c.id == image_id)
    connection.execute(statement.values(box=box, quality=quality))


def redate(connection: Connection, image: ImageRow, revision: int) -> ImageRow:
    """Set the revision from which on a trained model counts as having seen the image."""
    connection.execute(images.update().where(images.c.id == image.id).values(revision=revision))
    return replace(image, revision=revision)


def delete(connection: Connection, image_ids: Sequence[int]) -> None:
    connection.execute(images.delete().where(images.c.id.in_(image_ids)))
