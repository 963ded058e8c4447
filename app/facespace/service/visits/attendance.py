"""How often each subject came in a period, counted from the log of visits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, datetime, tzinfo
from functools import cache
from typing import Literal

from pydantic import Field

from facespace.service.runtime.records import EXAMPLE_ID, Page, Record, moment
from facespace.service.runtime.service import Service
from facespace.service.subjects.directory import Directories
from facespace.service.text.spreadsheets import csv_lines
from facespace.service.visits.log import Filter, selection_of
from facespace.store import subjects, visits
from facespace.store.galleries import GalleryRow
from facespace.store.visits import Selection

Order = Literal["name", "visits", "last_seen_at"]

# In every time zone, a day begins at a whole quarter of an hour.
_QUARTER = 900
_SUBJECTS_AT_ONCE = 1000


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


class AttendanceSummary(Record):
    came: int = Field(description="How many subjects came at all.")
    by_day: list[DayAttendance] = Field(description="Each day on which anyone came, in order.")


def page(
    service: Service,
    gallery: GalleryRow,
    wanted: Filter,
    limit: int,
    offset: int,
    *,
    search: str = "",
    came: bool | None = None,
    order: Order = "name",
) -> Page[SubjectAttendance]:
    with service.cache(Directories).current(gallery.id) as (directory, _):
        found = directory.find(search, "display_name")
    if came is not None or order != "name":
        measure = visits.last_end_by_subject if order == "last_seen_at" else visits.count_by_subject
        with service.read() as connection:
            figures = measure(connection, selection_of(connection, gallery, wanted))
        found = [each for each in found if came in (None, each in figures)]
        if order != "name":
            found.sort(key=lambda each: -figures.get(each, 0))
    items = _records(service, gallery, wanted, found[offset : offset + limit])
    return Page(items=list(items), total=len(found))


def as_csv(service: Service, gallery: GalleryRow, wanted: Filter) -> Iterator[bytes]:
    with service.cache(Directories).current(gallery.id) as (directory, _):
        everyone = directory.find("", "display_name")
    rows = (vars(each).values() for each in _records(service, gallery, wanted, everyone))
    yield from csv_lines(list(SubjectAttendance.model_fields), rows, wanted.zone)


def summary(service: Service, gallery: GalleryRow, wanted: Filter) -> AttendanceSummary:
    callers = defaultdict[date, Counter[int]](Counter)
    with service.read() as connection:
        selection = selection_of(connection, gallery, replace(wanted, named=True))
        day_of = _calendar(selection, wanted.zone)
        for subject_id, started_at, _ in visits.times(connection, selection):
            callers[day_of(started_at)][subject_id] += 1
    by_day = [
        DayAttendance(day=day, visits=counts.total(), subjects=len(counts))
        for day, counts in sorted(callers.items())
    ]
    return AttendanceSummary(came=len(set().union(*callers.values())), by_day=by_day)


def _records(
    service: Service, gallery: GalleryRow, wanted: Filter, subject_ids: list[int]
) -> Iterator[SubjectAttendance]:
    """Only these subjects' visits are read, in short reads so that no erasure waits."""
    for first in range(0, len(subject_ids), _SUBJECTS_AT_ONCE):
        some = subject_ids[first : first + _SUBJECTS_AT_ONCE]
        starts, ends = defaultdict(list), defaultdict(list)
        with service.read() as connection:
            selection = replace(selection_of(connection, gallery, wanted), subject_ids=some)
            for subject_id, started_at, ended_at in visits.times(connection, selection):
                starts[subject_id].append(started_at)
                ends[subject_id].append(ended_at)
            rows = subjects.with_ids(connection, some)
        day_of = _calendar(selection, wanted.zone)
        for subject in (rows[each] for each in some if each in rows):
            own = starts[subject.id]
            yield SubjectAttendance(
                subject=subject.name,
                subject_id=subject.uuid,
                display_name=subject.display_name,
                visits=len(own),
                days=len(set(map(day_of, own))),
                first_seen_at=moment(min(own)) if own else None,
                last_seen_at=moment(max(ends[subject.id])) if own else None,
            )


def _calendar(selection: Selection, zone: tzinfo) -> Callable[[float], date]:
    """Gives a start's day. A visit that began before the period counts for its first day."""

    @cache
    def day_of(quarter: float) -> date:
        return datetime.fromtimestamp(max(quarter * _QUARTER, selection.since), zone).date()

    return lambda started_at: day_of(started_at // _QUARTER)
