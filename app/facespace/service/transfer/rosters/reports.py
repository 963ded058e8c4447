"""Who is in a roster and has no photo, and the other way round.

A job keeps each as a row beside those of its files, so that an erasure deletes it in the same way.
Nothing else of a roster is kept, but for the details that it gives to subjects.
"""

from contextlib import suppress
from typing import Any

from facespace.errors import InvalidRequest
from facespace.service.runtime.names import checked_name
from facespace.service.transfer.records import RosterReport, RowWithoutPhotos
from facespace.service.transfer.rosters.matching import Matches
from facespace.store.import_files import NO_PHOTOS, NO_ROW, FileRow


def report_of(matches: Matches) -> RosterReport:
    return RosterReport(
        rows_without_photos=[
            RowWithoutPhotos(row=row.number, key=_erasable(row.key))
            for row in matches.rows_without_photos
        ],
        subjects_without_rows=matches.names_without_rows,
    )


def as_rows(report: RosterReport) -> list[dict[str, Any]]:
    notes = [(NO_PHOTOS, row.key, str(row.row)) for row in report.rows_without_photos]
    notes += [(NO_ROW, name, "") for name in report.subjects_without_rows]
    blank = {"is_stranger": False, "filename": "", "box": None, "code": None, "detail": None}
    return [blank | {"outcome": kind, "name": name, "path": row} for kind, name, row in notes]


def from_rows(notes: list[FileRow]) -> RosterReport:
    return RosterReport(
        rows_without_photos=[
            RowWithoutPhotos(row=int(note.path), key=note.name)
            for note in notes
            if note.outcome == NO_PHOTOS
        ],
        subjects_without_rows=[note.name or "" for note in notes if note.outcome == NO_ROW],
    )


def _erasable(key: str) -> str | None:
    """Only what could be a subject's name can be deleted by that name."""
    with suppress(InvalidRequest):
        return checked_name(key, "key")
    return None
