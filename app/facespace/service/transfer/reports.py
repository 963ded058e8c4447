"""An import's report, which is built from its rows each time that it is read.

The names that a roster didn't match are noted in rows too, so that an erasure deletes them in the
same way. Nothing else of a roster is kept, but for the details that it gives to subjects.
"""

from collections import Counter
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection

from facespace.service.recognition import auditing
from facespace.service.transfer.records import (
    FileOutcome,
    ImportResult,
    RosterReport,
    RowWithoutPhotos,
)
from facespace.store import import_files
from facespace.store.import_files import NO_PHOTOS, NO_ROW
from facespace.store.jobs import JobRow


class ImportRequest(BaseModel):
    """What an import's job holds besides its rows."""

    files: int
    ignored: int
    unnamed_folders: list[str] = []
    has_roster: bool = False
    staged: bool = False
    """Whether the rows hold the files' bytes, so that any process can do the job."""


def roster_notes(report: RosterReport) -> list[dict[str, Any]]:
    notes = [(NO_PHOTOS, row.key, str(row.row)) for row in report.rows_without_photos]
    notes += [(NO_ROW, name, "") for name in report.subjects_without_rows]
    return [{"outcome": kind, "name": name, "path": row} for kind, name, row in notes]


def read_result(connection: Connection, job: JobRow) -> ImportResult | None:
    if not job.finished:
        return None
    request, rows = ImportRequest(**job.request), import_files.finished(connection, job.id)
    files = [
        FileOutcome(
            file=row.path,
            subject=None if row.is_stranger else row.name,
            outcome=row.outcome,
            image=image_id,
            code=row.code,
            detail=row.detail,
        )
        for row, image_id in rows
        if row.outcome not in (NO_PHOTOS, NO_ROW)
    ]
    roster = RosterReport(
        rows_without_photos=[
            RowWithoutPhotos(row=int(row.path), key=row.name)
            for row, _ in rows
            if row.outcome == NO_PHOTOS
        ],
        subjects_without_rows=[row.name or "" for row, _ in rows if row.outcome == NO_ROW],
    )
    findings = auditing.UnnamedAudit.model_validate(job.result) if job.result else None
    counts = Counter(file.outcome for file in files)
    return ImportResult(
        enrolled=counts["enrolled"],
        duplicate=counts["duplicate"],
        refused=counts["refused"],
        ignored=request.ignored,
        erased=request.files - len(files) if job.status == "succeeded" else 0,
        unnamed_folders=request.unnamed_folders,
        roster=roster if request.has_roster else None,
        audit=auditing.named(connection, findings) if findings else None,
        files=files,
    )
