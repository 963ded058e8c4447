"""Queries on the log of visits."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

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
    subject_ids: Collection[int] | None = None
    after: int | None = None
    until: float | None = None
    source: str | None = None
    named: bool | None = None


_Query = Select[*tuple[Any, ...]]

_rows = Rows(visits, VisitRow)
_LATEST_FIRST = visits.c.hour.desc(), visits.c.ended_at.desc()


def get(connection: Connection, visit_id: int) -> VisitRow | None:
    return _rows.first(connection, _rows.query.where(visits.c.id == visit_id))


def find(connection: Connection, selection: Selection, visit_id: int) -> VisitRow | None:
    return _rows.first(connection, _selected(selection, _rows.query).where(visits.c.id == visit_id))


def page(
    connection: Connection, selection: Selection, limit: int, offset: int, *, by_time: bool
) -> tuple[list[VisitRow], int]:
    """A page of visits, newest first, or oldest first if the selection starts `after` one."""
    counting = select(func.count(), func.coalesce(func.max(visits.c.id), 0))
    total, newest = connection.execute(_selected(selection, counting)).one()
    order = [visits.c.id.desc() if selection.after is None else visits.c.id.asc()]
    chosen = _selected(selection, select(visits.c.id)).limit(limit).offset(offset)
    if by_time:
        order[:0] = _LATEST_FIRST
    else:  # with a bound on the id, SQLite goes by that index and sorts nothing
        chosen = chosen.where(visits.c.id <= newest)
    return _whole_rows(connection, chosen, order), total


def oldest(connection: Connection, selection: Selection, limit: int | None) -> list[VisitRow]:
    chosen = _selected(selection, select(visits.c.id)).limit(limit)
    return _whole_rows(connection, chosen, [visits.c.id])


def _whole_rows(
    connection: Connection, chosen: _Query, order: Sequence[ColumnElement[Any]]
) -> list[VisitRow]:
    """The ids are chosen first, since sorting whole rows would read each past its spacer."""
    query = _rows.query.where(visits.c.id.in_(chosen.order_by(*order).correlate(None)))
    return _rows.all(connection, query.order_by(*order))


def times(connection: Connection, selection: Selection) -> Iterable[tuple[int, float, float]]:
    """Each visit's subject, start and end, in no order."""
    query = select(visits.c.subject_id, visits.c.started_at, visits.c.ended_at)
    return chain.from_iterable(connection.execute(_selected(selection, query)).partitions(1000))


def count_by_subject(connection: Connection, selection: Selection) -> dict[int, float]:
    return _by_subject(connection, selection, select(func.count()))


def last_end_by_subject(connection: Connection, selection: Selection) -> dict[int, float]:
    latest = select(visits.c.ended_at).order_by(*_LATEST_FIRST).limit(1)
    return _by_subject(connection, selection, latest)


def _by_subject(connection: Connection, selection: Selection, figure: _Query) -> dict[int, float]:
    """A figure of each subject who came. GROUP BY could write exact times to a temporary file."""
    own = _filtered(selection, figure).where(visits.c.subject_id == subjects.c.id)
    query = select(subjects.c.id, own.scalar_subquery())
    found = connection.execute(query.where(subjects.c.gallery_id == selection.gallery_id))
    return {subject_id: value for subject_id, value in found.all() if value}


def sources(connection: Connection, selection: Selection) -> set[str]:
    # Not DISTINCT, for which the database may write these personal values to a temporary file.
    found = connection.scalars(_selected(selection, select(visits.c.source)))
    return set(filter(None, chain.from_iterable(found.partitions(1000))))


def _selected(selection: Selection, query: _Query) -> _Query:
    if selection.subject_ids is None:
        return _filtered(selection, query).where(visits.c.gallery_id == selection.gallery_id)
    # Without the gallery, which the subjects imply, so that the planner goes by subject.
    return _filtered(selection, query).where(visits.c.subject_id.in_(selection.subject_ids))


def _filtered(selection: Selection, query: _Query) -> _Query:
    """The query with all of the selection's conditions but its gallery and subjects."""
    query = query.where(hours.ended_since(visits, selection.since))
    if selection.until is not None:
        query = query.where(hours.started_until(visits, selection.until))
    if selection.after is not None:
        query = query.where(visits.c.id > selection.after)
    if selection.source is not None:
        query = query.where(visits.c.source == selection.source)
    if selection.named is not None:
        strangers = select(subjects.c.id).where(
            subjects.c.gallery_id == selection.gallery_id, subjects.c.is_stranger
        )
        nameless = visits.c.subject_id.is_(None) | visits.c.subject_id.in_(strangers)
        query = query.where(~nameless if selection.named else nameless)
    return query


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
    """Give the visits to a subject, or nobody. That decides how long their pictures are kept."""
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
    """Delete the visits. A foreign key deletes their pictures."""
    connection.execute(visits.delete().where(visits.c.id.in_(visit_ids)))
