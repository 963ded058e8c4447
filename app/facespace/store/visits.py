"""Queries on the log of visits."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, func, select

from facespace.store import hours, pictures
from facespace.store.rows import Rows
from facespace.store.tables import galleries, subjects, visits


@dataclass(frozen=True, slots=True)
class VisitRow:
    id: int
    subject_id: int | None
    image_id: int | None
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
    until: float | None = None
    source: str | None = None
    named: bool | None = None


_rows = Rows(visits, VisitRow)


def get(connection: Connection, visit_id: int) -> VisitRow | None:
    return _rows.first(connection, _rows.query.where(visits.c.id == visit_id))


def find(connection: Connection, selection: Selection, visit_id: int) -> VisitRow | None:
    chosen = connection.scalar(_selected(selection, visits.c.id).where(visits.c.id == visit_id))
    return get(connection, chosen) if chosen else None


def page(
    connection: Connection, selection: Selection, limit: int, offset: int, *, by_time: bool
) -> tuple[list[VisitRow], int]:
    """A page of visits, newest first, or oldest first if the selection starts `after` one."""
    times = [visits.c.hour.desc(), visits.c.ended_at.desc()] if by_time else []
    order = [*times, visits.c.id.desc() if selection.after is None else visits.c.id]
    total = connection.execute(_selected(selection, func.count())).scalar_one()
    return _slice(connection, selection, order, limit, offset), total


def oldest(connection: Connection, selection: Selection, limit: int | None) -> list[VisitRow]:
    return _slice(connection, selection, [visits.c.id], limit, 0)


def times(
    connection: Connection, selection: Selection
) -> Iterable[tuple[int | None, float, float]]:
    """Each visit's subject, start and end, in no order."""
    query = _selected(selection, visits.c.subject_id)
    return connection.execute(query.add_columns(visits.c.started_at, visits.c.ended_at))


def sources(connection: Connection, selection: Selection) -> set[str]:
    # Not DISTINCT, for which the database may write these personal values to a temporary file.
    return set(filter(None, connection.scalars(_selected(selection, visits.c.source))))


def _slice(
    connection: Connection,
    selection: Selection,
    order: Sequence[ColumnElement[Any]],
    limit: int | None,
    offset: int,
) -> list[VisitRow]:
    # The ids first, since sorting whole rows would read every one of them past its spacer.
    chosen = _selected(selection, visits.c.id).order_by(*order).limit(limit).offset(offset)
    query = _rows.query.where(visits.c.id.in_(chosen.correlate(None)))
    return _rows.all(connection, query.order_by(*order))


def _selected(selection: Selection, column: ColumnElement[Any]) -> Select[Any]:
    query = select(column).where(hours.ended_since(visits, selection.since))
    if selection.until is not None:
        query = query.where(hours.started_until(visits, selection.until))
    if selection.after is not None:
        query = query.where(visits.c.id > selection.after)
    if selection.source is not None:
        query = query.where(visits.c.source == selection.source)
    if selection.named is not None:
        named = exists().where(subjects.c.id == visits.c.subject_id, ~subjects.c.is_stranger)
        query = query.where(named if selection.named else ~named)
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


def assign(
    connection: Connection, visit_ids: Sequence[int], subject_id: int | None, shows: pictures.Shows
) -> None:
    """Say whose visits these were. Their pictures then follow the setting for that kind."""
    for start in range(0, len(visit_ids), 1000):
        some = visit_ids[start : start + 1000]
        statement = visits.update().where(visits.c.id.in_(some))
        connection.execute(statement.values(subject_id=subject_id))
        pictures.relabel(connection, some, shows)


def taught_as(connection: Connection, image_id: int) -> list[int]:
    """The visits whose face became that image. Several, if one frame was sent again."""
    return list(connection.scalars(select(visits.c.id).where(visits.c.image_id == image_id)))


def follow_image(connection: Connection, image_id: int, kept_id: int, subject_id: int) -> None:
    """Give a visit to the subject who has taken its image. `kept_id` may be a copy of that."""
    statement = visits.update().where(visits.c.image_id == image_id)
    connection.execute(statement.values(image_id=kept_id, subject_id=subject_id))


def ids(connection: Connection, gallery_id: int, subject_id: int | None = None) -> list[int]:
    whose = visits.c.subject_id == subject_id if subject_id else visits.c.gallery_id == gallery_id
    return list(connection.scalars(select(visits.c.id).where(whose)))


def ended_before(connection: Connection, gallery_id: int, moment: float, limit: int) -> list[int]:
    return hours.ended_before(connection, visits, gallery_id, moment, limit)


def galleries_with_expired(connection: Connection, now: float) -> Sequence[int]:
    return hours.galleries_with_expired(connection, visits, galleries.c.keep_visits_days, now)


def expire(connection: Connection, visit_ids: Collection[int]) -> None:
    pictures.detach_visitors(connection, visit_ids)
    delete(connection, visit_ids)


def delete(connection: Connection, visit_ids: Collection[int]) -> None:
    """Their pictures go with them."""
    connection.execute(visits.delete().where(visits.c.id.in_(visit_ids)))
