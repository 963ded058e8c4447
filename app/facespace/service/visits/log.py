"""Read the log: who came when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from operator import attrgetter

from sqlalchemy import Connection

from facespace.errors import NotFound
from facespace.service.galleries.changes import existing
from facespace.service.monitoring import access_entry
from facespace.service.runtime.records import Page, moment
from facespace.service.runtime.service import Service
from facespace.service.subjects.finding import ById, follow, look_up
from facespace.service.text.spreadsheets import csv_lines
from facespace.service.visits.records import Visit
from facespace.service.visits.suggestions import add_suggestions
from facespace.store import galleries, hours, images, pictures, subjects, visits
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import SubjectRow
from facespace.store.visits import Selection, VisitRow

NO_VISIT = "The log has no visit with that id. It may have expired or been erased."
NO_PICTURE = (
    "The visit has no picture. A gallery keeps those of named visits for `keep_pictures_days`, and "
    "the others for `keep_unknown_days`."
)
_CSV_COLUMNS = (
    "id",
    "started_at",
    "ended_at",
    "source",
    "subject",
    "subject_id",
    "display_name",
    "reason",
    "score",
    "stranger_chance",
    "live",
)
_CSV_ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class Filter:
    subject_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    after: int | None = None
    source: str | None = None
    named: bool | None = None
    zone: tzinfo = UTC
    """Of the days that are counted, and of the times in a CSV."""


def page(
    service: Service,
    gallery: GalleryRow,
    wanted: Filter,
    limit: int,
    offset: int,
    *,
    by_time: bool = False,
) -> Page[Visit]:
    with service.read() as connection:
        selection = selection_of(connection, gallery, wanted)
        rows, total = visits.page(connection, selection, limit, offset, by_time=by_time)
        items = _records(connection, gallery, rows)
    add_suggestions(service, gallery, items)
    return Page(items=items, total=total)


def get(service: Service, gallery: GalleryRow, visit_id: int) -> Visit:
    with service.read() as connection:
        (visit,) = _records(connection, gallery, [find(connection, gallery, visit_id)])
    add_suggestions(service, gallery, [visit])
    return visit


def find(connection: Connection, gallery: GalleryRow, visit_id: int) -> VisitRow:
    row = visits.find(connection, selection_of(connection, gallery, Filter()), visit_id)
    if row is None:
        raise NotFound(NO_VISIT)
    access_entry.note_subject(row.subject_id)
    return row


def picture(service: Service, gallery: GalleryRow, visit_id: int) -> bytes:
    with service.read() as connection:
        find(connection, gallery, visit_id)
        kept = pictures.of_visit(connection, gallery, visit_id)
        if kept and (content := pictures.content(connection, kept.id)):
            return content
    raise NotFound(NO_PICTURE)


def sources(service: Service, gallery: GalleryRow) -> list[str]:
    with service.read() as connection:
        return sorted(visits.sources(connection, selection_of(connection, gallery, Filter())))


def newest_id(service: Service, gallery: GalleryRow) -> int:
    with service.read() as connection:
        return visits.newest_id(connection, existing(galleries.get(connection, gallery.id)).id)


def is_still_true(service: Service, gallery: GalleryRow, visit: Visit) -> bool:
    """Whether a visit that was decided earlier may be passed on: its subject is not erased."""
    if visit.subject_id is None:
        return True
    with service.read() as connection:
        return follow(service, connection, gallery.id, visit.subject_id) is not None


def of_subject(connection: Connection, gallery: GalleryRow, subject: SubjectRow) -> list[Visit]:
    """The subject's logged visits, oldest first."""
    selection = selection_of(connection, gallery, Filter(subject.uuid))
    return _records(connection, gallery, visits.oldest(connection, selection, None))


def as_csv(service: Service, gallery: GalleryRow, wanted: Filter) -> Iterator[bytes]:
    rows = map(attrgetter(*_CSV_COLUMNS), _every(service, gallery, wanted))
    return csv_lines(_CSV_COLUMNS, rows, wanted.zone)


def _every(service: Service, gallery: GalleryRow, wanted: Filter) -> Iterator[Visit]:
    """Oldest first, in short reads so that no erasure waits for a download."""
    while True:
        with service.read() as connection:
            selection = selection_of(connection, gallery, wanted)
            rows = visits.oldest(connection, selection, _CSV_ROWS_AT_ONCE)
            records = _records(connection, gallery, rows)
        yield from records
        if len(rows) < _CSV_ROWS_AT_ONCE:
            return
        wanted = replace(wanted, after=rows[-1].id)


def selection_of(connection: Connection, gallery: GalleryRow, wanted: Filter) -> Selection:
    """Visits that have expired are left out, even in the seconds before they are deleted."""
    since = hours.kept_since(existing(galleries.get(connection, gallery.id)).keep_visits_days)
    if wanted.since:
        since = max(since, wanted.since.timestamp())
    until = wanted.until.timestamp() if wanted.until else None
    whose = None
    if wanted.subject_id is not None:
        subject = look_up(connection, gallery.id, ById(wanted.subject_id))
        whose = [subject.id] if subject else []
        access_entry.note_subject(subject.id if subject else None)
    return Selection(gallery.id, since, whose, wanted.after, until, wanted.source, wanted.named)


def _records(connection: Connection, gallery: GalleryRow, rows: Sequence[VisitRow]) -> list[Visit]:
    people = subjects.with_ids(connection, {row.subject_id for row in rows if row.subject_id})
    taught = images.with_ids(connection, {row.image_id for row in rows if row.image_id})
    pictured = pictures.of_visits(connection, gallery, [row.id for row in rows])

    def record(row: VisitRow) -> Visit:
        who = people.get(row.subject_id or 0)
        subject = who if who and not who.is_stranger else None
        return Visit(
            id=row.id,
            subject=subject.name if subject else None,
            subject_id=subject.uuid if subject else None,
            display_name=subject.display_name if subject else None,
            source=row.source,
            started_at=moment(row.started_at),
            ended_at=moment(row.ended_at),
            has_picture=row.id in pictured,
            image_id=taught[row.image_id].uuid if row.image_id else None,
            **row.evidence | {"reason": _reason(row, who)},
        )

    return [record(row) for row in rows]


def _reason(row: VisitRow, who: SubjectRow | None) -> str | None:
    """The row holds the decision as it was made. Whose visit it is may have changed since."""
    if who:
        return "known_stranger" if who.is_stranger else None
    decided: str | None = row.evidence["reason"]
    return "corrected" if decided in (None, "known_stranger") else decided
