"""Queries on the log of visits."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from facespace.store import hours
from facespace.store.rows import Rows
from facespace.store.tables import galleries, visits


@dataclass(frozen=True, slots=True)
class VisitRow:
    id: int
    subject_id: int | None
    started_at: float
    ended_at: float
    source: str | None
    evidence: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Selection:
    gallery_id: int
    since: float
    subject_id: int | None = None
    after: int | None = None


_rows = Rows(visits, VisitRow)


def get(connection: Connection, visit_id: int) -> VisitRow | None:
    return _rows.first(connection, _rows.query.where(visits.c.id == visit_id))


def page(
    connection: Connection, selection: Selection, limit: int, offset: int
) -> tuple[list[VisitRow], int]:
    """A page of visits, newest first, or oldest first if the selection starts `after` one."""
    order = visits.c.id.desc() if selection.after is None else visits.c.id
    total = connection.execute(_selected(selection, func.count())).scalar_one()
    return _slice(connection, selection, order, limit, offset), total


def oldest(connection: Connection, selection: Selection, limit: int | None) -> list[VisitRow]:
    return _slice(connection, selection, visits.c.id, limit, 0)


def _slice(
    connection: Connection,
    selection: Selection,
    order: ColumnElement[Any],
    limit: int | None,
    offset: int,
) -> list[VisitRow]:
    # The ids first, since sorting whole rows would read every one of them past its spacer.
    chosen = _selected(selection, visits.c.id).order_by(order).limit(limit).offset(offset)
    query = _rows.query.where(visits.c.id.in_(chosen.correlate(None)))
    return _rows.all(connection, query.order_by(order))


def _selected(selection: Selection, column: ColumnElement[Any]) -> Select[Any]:
    query = select(column).where(hours.ended_since(visits, selection.since))
    if selection.after is not None:
        query = query.where(visits.c.id > selection.after)
    if selection.subject_id is not None:
        # Without the gallery, which the subject implies, so that the planner goes by subject.
        return query.where(visits.c.subject_id == selection.subject_id)
    return query.where(visits.c.gallery_id == selection.gallery_id)


def newest_id(connection: Connection, gallery_id: int) -> int:
    query = select(func.max(visits.c.id)).where(visits.c.gallery_id == gallery_id)
    return connection.scalar(query) or 0


def add(connection: Connection, started_at: float, ended_at: float, **values: object) -> int:
    """Call this under the gallery's lock, so that visits appear in the order of their ids."""
    statement = visits.insert().returning(visits.c.id)
    visit_id: int = connection.scalar(statement, values | hours.times(started_at, ended_at))
    return visit_id


def update(connection: Connection, visit_id: int, values: Mapping[str, object]) -> None:
    connection.execute(visits.update().where(visits.c.id == visit_id).values(**values))


def move_all(connection: Connection, subject_id: int, target_id: int) -> None:
    statement = visits.update().where(visits.c.subject_id == subject_id)
    connection.execute(statement.values(subject_id=target_id))


def ids(connection: Connection, gallery_id: int, subject_id: int | None = None) -> list[int]:
    query = select(visits.c.id).where(visits.c.gallery_id == gallery_id)
    if subject_id is not None:
        query = query.where(visits.c.subject_id == subject_id)
    return list(connection.scalars(query))


def ended_before(connection: Connection, gallery_id: int, moment: float, limit: int) -> list[int]:
    return hours.ended_before(connection, visits, gallery_id, moment, limit)


def galleries_with_expired(connection: Connection, now: float) -> Sequence[int]:
    return hours.galleries_with_expired(connection, visits, galleries.c.keep_visits_days, now)


def delete(connection: Connection, visit_ids: Collection[int]) -> None:
    connection.execute(visits.delete().where(visits.c.id.in_(visit_ids)))
