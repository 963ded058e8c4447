"""Queries on the access log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, select

from facespace.store.rows import Rows
from facespace.store.tables import access_log, subjects


@dataclass(frozen=True, slots=True)
class AccessRow:
    id: int
    at: float
    key_id: int | None
    key_label: str | None
    action: str
    gallery_id: int | None
    subject_id: int | None
    request_id: str | None


_rows = Rows(access_log, AccessRow)
# The subject may be gone by now. On PostgreSQL, one who is being deleted is not waited for.
_SUBJECT = (
    select(subjects.c.id)
    .where(subjects.c.id == bindparam("subject"))
    .with_for_update(read=True, key_share=True, skip_locked=True)
)
_INSERT = access_log.insert().values(
    subject_id=_SUBJECT.scalar_subquery(),
    gallery_id=func.coalesce(
        _SUBJECT.with_only_columns(subjects.c.gallery_id).scalar_subquery(),
        bindparam("gallery", type_=access_log.c.gallery_id.type),
    ),
)


def add(connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
    """Each row has the columns' values, with `subject` and `gallery` for those two ids."""
    connection.execute(_INSERT, rows)


def page(
    connection: Connection,
    span: tuple[float, float],
    equal: Mapping[str, Sequence[object]],
    limit: int,
    offset: int = 0,
    before_id: int | None = None,
) -> tuple[list[AccessRow], int]:
    """The rows of that time, newest first. Each column in `equal` must have one of its values."""
    query = _rows.query.where(access_log.c.at.between(*span)).order_by(access_log.c.id.desc())
    query = query.where(*(access_log.c[name].in_(values) for name, values in equal.items()))
    if before_id:  # the later pieces of a file need no total
        return _rows.all(connection, query.where(access_log.c.id < before_id).limit(limit)), 0
    return _rows.page(connection, query, limit, offset)


def move_all(connection: Connection, subject_id: int, target_id: int) -> None:
    statement = access_log.update().where(access_log.c.subject_id == subject_id)
    connection.execute(statement.values(subject_id=target_id))


def older_than(connection: Connection, moment: float, limit: int) -> list[int]:
    query = select(access_log.c.id).where(access_log.c.at < moment)
    return list(connection.scalars(query.limit(limit)))


def delete(connection: Connection, ids: Sequence[int]) -> None:
    connection.execute(access_log.delete().where(access_log.c.id.in_(ids)))
