"""How often each subject came in a period, counted from the log of visits."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from functools import cache
from typing import Literal, NamedTuple

from pydantic import Field
from sqlalchemy import Connection

from facespace.service.runtime.records import EXAMPLE_ID, Page, Record, moment
from facespace.service.runtime.service import Service
from facespace.service.subjects.directory import Directories
from facespace.service.text.spreadsheets import csv_lines
from facespace.service.visits.log import Filter, selection_of
from facespace.store import subjects, visits
from facespace.store.galleries import GalleryRow

Order = Literal["name", "visits", "last_seen_at"]

# In every time zone, a day begins at a whole quarter of an hour.
_QUARTER = 900


class SubjectAttendance(Record):
    subject: str = Field(examples=["Ada Lovelace"])
    subject_id: str = Field(examples=[EXAMPLE_ID])
    display_name: str | None = Field(examples=["Ada"])
    visits: int
    days: int = Field(description="On how many days of the time zone a visit of theirs began.")
    first_seen_at: datetime | None = Field(description="Null for someone who never came.")
    last_seen_at: datetime | None


class DayAttendance(Record):
    day: date
    visits: int
    subjects: int = Field(description="How many different subjects came.")


class Attendance(Page[SubjectAttendance]):
    came: int = Field(description="How many subjects of the whole gallery came at all.")
    by_day: list[DayAttendance] = Field(description="Each day on which anyone came, in order.")


class _Counted(NamedTuple):
    started_at: float
    ended_at: float
    day: date


def page(
    service: Service,
    gallery: GalleryRow,
    wanted: Filter,
    limit: int | None = None,
    offset: int = 0,
    *,
    search: str = "",
    came: bool | None = None,
    order: Order = "name",
) -> Attendance:
    with service.cache(Directories).current(gallery.id) as (directory, _):
        everyone, found = (
            set(directory.find("", "display_name")),
            directory.find(search, "display_name"),
        )
    with service.read() as connection:
        own = _visits_by_subject(connection, gallery, wanted, everyone)
        found = [each for each in found if came in (None, each in own)]
        if order != "name":
            measure = len if order == "visits" else _last_end
            found.sort(key=lambda each: -measure(own.get(each, [])))
        shown = found[offset:][:limit]
        rows = subjects.with_ids(connection, shown)
    items = [_record(rows[each], own.get(each, [])) for each in shown if each in rows]
    return Attendance(items=items, total=len(found), came=len(own), by_day=_by_day(own))


def as_csv(service: Service, gallery: GalleryRow, wanted: Filter) -> Iterator[bytes]:
    def cell(value: str | int | datetime | None) -> str | int | None:
        if isinstance(value, datetime):
            return value.astimezone(wanted.zone).isoformat(timespec="seconds")
        return value

    rows = ([cell(value) for _, value in each] for each in page(service, gallery, wanted).items)
    yield from csv_lines(list(SubjectAttendance.model_fields), rows)


def _visits_by_subject(
    connection: Connection, gallery: GalleryRow, wanted: Filter, members: set[int]
) -> dict[int, list[_Counted]]:
    """They are grouped here, since no exact time may be in an index or a sort's temporary file."""
    selection = selection_of(connection, gallery, wanted)

    @cache
    def day_of(quarter: float) -> date:
        """A visit that was under way at the period's start counts for its first day."""
        return datetime.fromtimestamp(max(quarter * _QUARTER, selection.since), wanted.zone).date()

    own = defaultdict(list)
    for subject_id, started_at, ended_at in visits.times(connection, selection):
        if subject_id in members:
            own[subject_id].append(_Counted(started_at, ended_at, day_of(started_at // _QUARTER)))
    return own


def _by_day(own: dict[int, list[_Counted]]) -> list[DayAttendance]:
    all_visits = Counter(visit.day for theirs in own.values() for visit in theirs)
    callers = Counter(day for theirs in own.values() for day in {visit.day for visit in theirs})
    return [
        DayAttendance(day=day, visits=count, subjects=callers[day])
        for day, count in sorted(all_visits.items())
    ]


def _last_end(theirs: list[_Counted]) -> float:
    return max((visit.ended_at for visit in theirs), default=0)


def _record(subject: subjects.SubjectRow, theirs: list[_Counted]) -> SubjectAttendance:
    return SubjectAttendance(
        subject=subject.name,
        subject_id=subject.uuid,
        display_name=subject.display_name,
        visits=len(theirs),
        days=len({visit.day for visit in theirs}),
        first_seen_at=moment(min(theirs).started_at) if theirs else None,
        last_seen_at=moment(_last_end(theirs)) if theirs else None,
    )
