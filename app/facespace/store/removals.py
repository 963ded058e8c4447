"""A log of deletions, without names, from which indexes and running jobs learn of them."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from facespace.store.tables import removals


def record(
    connection: Connection,
    gallery_id: int,
    revision: int,
    subject_ids: Sequence[int],
    oldest_revision: int | None,
) -> None:
    common = {"gallery_id": gallery_id, "revision": revision, "oldest_revision": oldest_revision}
    gone: Sequence[int | None] = subject_ids or [None]
    connection.execute(removals.insert(), [{**common, "subject_id": each} for each in gone])


def subjects_since(connection: Connection, gallery_id: int, revision: int) -> list[int]:
    query = select(removals.c.subject_id).where(
        removals.c.gallery_id == gallery_id,
        removals.c.revision > revision,
        removals.c.subject_id.is_not(None),
    )
    return list(connection.scalars(query))


def touched_images_of(connection: Connection, gallery_id: int, revision: int) -> bool:
    """Whether any training image that the gallery had at that revision has since been deleted."""
    query = select(removals.c.id).where(
        removals.c.gallery_id == gallery_id,
        removals.c.revision > revision,
        removals.c.oldest_revision <= revision,
    )
    return connection.scalar(query.limit(1)) is not None


def any_since(
    connection: Connection, gallery_id: int, revision: int, *, of_all: bool = False
) -> bool:
    """Whether anything was deleted after that revision or, with `of_all`, everything."""
    query = select(removals.c.id).where(
        removals.c.gallery_id == gallery_id, removals.c.revision > revision
    )
    if of_all:
        query = query.where(removals.c.oldest_revision == 0)
    return connection.scalar(query.limit(1)) is not None
