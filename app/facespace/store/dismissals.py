"""Queries on the audit's findings that a user has called false."""

from typing import NamedTuple, Self

from sqlalchemy import Connection, func, select

from facespace.store.tables import dismissals, images, subjects


class Dismissal(NamedTuple):
    subject_id: int
    image_id: int | None = None
    other_subject_id: int | None = None

    @classmethod
    def of_pair(cls, first: int, second: int) -> Self:
        return cls(min(first, second), other_subject_id=max(first, second))


def of_gallery(connection: Connection, gallery_id: int) -> set[Dismissal]:
    query = (
        select(*(dismissals.c[name] for name in Dismissal._fields))
        .join(subjects, subjects.c.id == dismissals.c.subject_id)
        .where(subjects.c.gallery_id == gallery_id)
    )
    return {Dismissal(*row) for row in connection.execute(query)}


def confirmed_images(connection: Connection, subject_id: int) -> list[str]:
    """The uuids of the subject's images that a user has confirmed as theirs."""
    query = select(images.c.uuid).join(dismissals, dismissals.c.image_id == images.c.id)
    own = query.where(dismissals.c.subject_id == subject_id)
    return list(connection.scalars(own.order_by(images.c.id)))


def count_pairs(connection: Connection, subject_id: int) -> int:
    either = (dismissals.c.subject_id == subject_id) | (dismissals.c.other_subject_id == subject_id)
    query = select(func.count()).where(either, dismissals.c.image_id.is_(None))
    return connection.execute(query).scalar_one()


def add(connection: Connection, dismissal: Dismissal) -> None:
    values = dismissal._asdict()
    if connection.scalar(select(dismissals.c.id).filter_by(**values)) is None:
        connection.execute(dismissals.insert(), values)


def delete_of_image(connection: Connection, image_id: int) -> None:
    connection.execute(dismissals.delete().where(dismissals.c.image_id == image_id))


def delete_all(connection: Connection, gallery_id: int) -> None:
    members = select(subjects.c.id).where(subjects.c.gallery_id == gallery_id)
    connection.execute(dismissals.delete().where(dismissals.c.subject_id.in_(members)))
