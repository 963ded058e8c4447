"""Read the log: who came when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from facespace.service.galleries.changes import existing
from facespace.service.galleries.history import History
from facespace.service.runtime.records import Page, moment
from facespace.service.runtime.service import Service
from facespace.service.subjects.finding import ById, follow, look_up
from facespace.service.text.spreadsheets import Cell, csv_lines
from facespace.service.visits.records import Visit
from facespace.service.visits.stays import Stay
from facespace.store import galleries, hours, subjects, visits
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import SubjectRow
from facespace.store.visits import Selection, VisitRow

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
_NOBODY = 0


@dataclass(frozen=True)
class Filter:
    subject_id: str | None = None
    since: datetime | None = None
    """A time without a zone is in UTC."""
    after: int | None = None


def page(
    service: Service, gallery: GalleryRow, wanted: Filter, limit: int, offset: int
) -> Page[Visit]:
    with service.read() as connection:
        rows, total = visits.page(
            connection, _selection(connection, gallery, wanted), limit, offset
        )
        return Page(items=_records(connection, rows), total=total)


def newest_id(service: Service, gallery: GalleryRow) -> int:
    with service.read() as connection:
        return visits.newest_id(connection, existing(galleries.get(connection, gallery.id)).id)


def is_still_true(service: Service, gallery: GalleryRow, visit: Visit) -> bool:
    """Whether a visit that was decided earlier may be passed on: its subject is not erased."""
    if visit.subject_id is None:
        return True
    with service.read() as connection:
        return follow(service, connection, gallery.id, visit.subject_id) is not None


def picture_to_send(service: Service, stay: Stay) -> bytes | None:
    """The stay's best face as a JPEG, if its scene makes portraits. Ask before each attempt.

    None once anyone has been erased since the person was first seen, as the face may be theirs.
    """
    portrait = stay.visitor.captures.portrait
    with service.read() as connection:
        now = galleries.get(connection, stay.began.id)
        if not (portrait and now) or History(connection, stay.began, now).may_have_erased_anyone:
            return None
    return portrait.content


def of_subject(connection: Connection, gallery: GalleryRow, subject: SubjectRow) -> list[Visit]:
    """The subject's logged visits, oldest first."""
    selection = _selection(connection, gallery, Filter(subject.uuid))
    return _records(connection, visits.oldest(connection, selection, None))


def csv_pieces(service: Service, gallery: GalleryRow, wanted: Filter) -> Iterator[bytes]:
    """The log as CSV, oldest first, in short reads so that no erasure waits for a download."""
    skipped = 0  # only the first piece has the headings
    while True:
        with service.read() as connection:
            selection = _selection(connection, gallery, wanted)
            some = _records(connection, visits.oldest(connection, selection, _CSV_ROWS_AT_ONCE))
        yield b"".join(list(csv_lines(_CSV_COLUMNS, map(_cells, some)))[skipped:])
        if len(some) < _CSV_ROWS_AT_ONCE:
            return
        wanted, skipped = replace(wanted, after=some[-1].id), 1


def _cells(visit: Visit) -> list[Cell]:
    values = visit.model_dump(mode="json")
    return [values[column] for column in _CSV_COLUMNS]


def _selection(connection: Connection, gallery: GalleryRow, wanted: Filter) -> Selection:
    """Visits that have expired are left out, even in the seconds before they are deleted."""
    since = hours.kept_since(existing(galleries.get(connection, gallery.id)).keep_visits_days)
    if wanted.since:
        since = max(since, wanted.since.replace(tzinfo=wanted.since.tzinfo or UTC).timestamp())
    subject_id = None
    if wanted.subject_id is not None:
        subject = look_up(connection, gallery.id, ById(wanted.subject_id))
        subject_id = subject.id if subject else _NOBODY
    return Selection(gallery.id, since, subject_id, wanted.after)


def _records(connection: Connection, rows: Sequence[VisitRow]) -> list[Visit]:
    found = subjects.with_ids(connection, {row.subject_id for row in rows if row.subject_id})
    named = {key: each for key, each in found.items() if not each.is_stranger}
    return [_record(row, named.get(row.subject_id or _NOBODY)) for row in rows]


def _record(row: VisitRow, subject: SubjectRow | None) -> Visit:
    return Visit(
        id=row.id,
        subject=subject.name if subject else None,
        subject_id=subject.uuid if subject else None,
        display_name=subject.display_name if subject else None,
        source=row.source,
        started_at=moment(row.started_at),
        ended_at=moment(row.ended_at),
        # A subject who was a known stranger then has those visits too, now under their name.
        **row.evidence | ({"reason": None} if subject else {}),
    )
