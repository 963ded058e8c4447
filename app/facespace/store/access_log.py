"""Queries on the access log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, bindparam, func, select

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


@dataclass(frozen=True, slots=True)
class AccessSelection:
    since: float
    until: float
    equal: Mapping[str, Sequence[object]]
    """Each of these columns must have one of its values."""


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
    connection: Connection, selection: AccessSelection, limit: int, offset: int
) -> tuple[list[AccessRow], int]:
    return _rows.page(connection, _newest_first(selection, selection.until), limit, offset)


def following(
    connection: Connection, selection: AccessSelection, last: AccessRow | None, limit: int
) -> list[AccessRow]:
    """The rows that come after `last` on the pages, or else the first ones."""
    query = _newest_first(selection, last.at if last else selection.until)
    if last:
        query = query.where((access_log.c.at < last.at) | (access_log.c.id < last.id))
    return _rows.all(connection, query.limit(limit))


def _newest_first(selection: AccessSelection, until: float) -> Select[Any]:
    return _rows.query.where(
        access_log.c.at.between(selection.since, until),
        *(access_log.c[name].in_(values) for name, values in selection.equal.items()),
    ).order_by(access_log.c.at.desc(), access_log.c.id.desc())


def move_all(connection: Connection, subject_id: int, target_id: int) -> None:
    statement = access_log.update().where(access_log.c.subject_id == subject_id)
    connection.execute(statement.values(subject_id=target_id))


def older_than(connection: Connection, moment: float, limit: int) -> list[int]:
    query = select(access_log.c.id).where(access_log.c.at < moment)
    return list(connection.scalars(query.limit(limit)))


def delete(connection: Connection, ids: Sequence[int]) -> None:
    connection.execute(access_log.delete().where(access_log.c.id.in_(ids)))
