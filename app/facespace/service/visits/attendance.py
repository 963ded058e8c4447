"""How often each subject came in a period, counted from the log of visits."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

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


@dataclass(slots=True)
class _Tally:
    visits: int = 0
    first: float = float("inf")
    last: float = 0
    days: set[date] = field(default_factory=set)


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
            set(directory.find("", "enrolled")),
            directory.find(search, "display_name"),
        )
    with service.read() as connection:
        tallies, by_day = _count(connection, gallery, wanted, everyone)
        n_came = len(tallies)
        found = [each for each in found if came in (None, each in tallies)]
        if order != "name":
            found.sort(key=lambda s: -(tallies[s].visits if order == "visits" else tallies[s].last))
        shown = found[offset:][:limit]
        rows = subjects.with_ids(connection, shown)
    items = [_record(rows[each], tallies[each]) for each in shown if each in rows]
    return Attendance(items=items, total=len(found), came=n_came, by_day=by_day)


def as_csv(service: Service, gallery: GalleryRow, wanted: Filter) -> Iterator[bytes]:
    def cell(value: str | int | datetime | None) -> str | int | None:
        if isinstance(value, datetime):
            return value.astimezone(wanted.zone).isoformat(timespec="seconds")
        return value

    rows = ([cell(value) for _, value in each] for each in page(service, gallery, wanted).items)
    yield from csv_lines(list(SubjectAttendance.model_fields), rows)


def _count(
    connection: Connection, gallery: GalleryRow, wanted: Filter, members: set[int]
) -> tuple[dict[int, _Tally], list[DayAttendance]]:
    """Counted here, since no exact time may be in an index or in a sort's temporary file."""
    tallies: dict[int, _Tally] = defaultdict(_Tally)
    callers: dict[date, list[int]] = defaultdict(list)
    selection = selection_of(connection, gallery, wanted)
    for subject_id, started_at, ended_at in visits.times(connection, selection):
        if subject_id in members:
            # A visit that was under way at the period's start counts for its first day.
            day = datetime.fromtimestamp(max(started_at, selection.since), wanted.zone).date()
            callers[day].append(subject_id)
            tally = tallies[subject_id]
            tally.visits += 1
            tally.first, tally.last = min(tally.first, started_at), max(tally.last, ended_at)
            tally.days.add(day)
    return tallies, [
        DayAttendance(day=day, visits=len(ids), subjects=len(set(ids)))
        for day, ids in sorted(callers.items())
    ]


def _record(subject: subjects.SubjectRow, tally: _Tally) -> SubjectAttendance:
    return SubjectAttendance(
        subject=subject.name,
        subject_id=subject.uuid,
        display_name=subject.display_name,
        visits=tally.visits,
        days=len(tally.days),
        first_seen_at=moment(tally.first) if tally.visits else None,
        last_seen_at=moment(tally.last) if tally.visits else None,
    )
