"""The import job: how it starts, runs and reports."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from sqlalchemy import Connection

from facespace.errors import DatabaseUnavailable, Interrupted, NotFound
from facespace.service.galleries.changes import Change, changing
from facespace.service.galleries.deletions import Deletions
from facespace.service.jobs import submitting
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import JobLost, Lease
from facespace.service.jobs.performing import fail
from facespace.service.recognition import auditing
from facespace.service.recognition.auditing import Findings
from facespace.service.runtime.service import Service
from facespace.service.subjects.catalog import describe
from facespace.service.subjects.enrollment import subject_for
from facespace.service.transfer import sources
from facespace.service.transfer.batches import enroll_files
from facespace.service.transfer.checks import check, roster_matches
from facespace.service.transfer.exported_subjects import restore_subjects
from facespace.service.transfer.findings import audit_import
from facespace.service.transfer.records import FileOutcome, ImportResult
from facespace.service.transfer.rosters import reports
from facespace.service.transfer.rosters.matching import Matches
from facespace.service.transfer.sources import Entry, Hints, Source
from facespace.service.transfer.staging import file_row, hash_files
from facespace.store import import_files
from facespace.store.galleries import GalleryRow
from facespace.store.jobs import JobRow
from facespace.store.names import fold
from facespace.store.subjects import SubjectRow


@dataclass(frozen=True)
class Unread:
    """An import's entries by their rows' ids, and what was erased before it had rows."""

    entries: dict[int, Entry]
    deletions: Deletions


def read_upload(service: Service, gallery: GalleryRow, stream: IO[bytes], hints: Hints) -> Source:
    source = sources.from_upload(stream, hints, service.memory)
    check(service, gallery, service.spaces.of(gallery), source)
    return source


def start_upload(service: Service, gallery: GalleryRow, source: Source) -> JobRow:
    """Copy the archive's files into the database, where any replica can import them."""
    with source.reserved_in(service.memory):
        job, unread = register(service, gallery, source)
    lease = Lease(service, job)
    try:
        with lease.renewed():
            hash_files(service, lease, unread.entries, unread.deletions, keep_content=True)
        lease.hand_back(request={**job.request, "staged": True})
    except JobLost:
        raise NotFound("The import was cancelled while its archive was being stored.") from None
    except DatabaseUnavailable as refusal:
        with suppress(DatabaseUnavailable):
            fail(service, IMPORT, lease, refusal)
        raise
    return job


def register(service: Service, gallery: GalleryRow, source: Source) -> tuple[JobRow, Unread]:
    """A job that this process holds. `gallery` is as it was when the import began."""
    rows = [file_row(entry) for entry in source.entries]
    request = {
        "staged": False,
        "files": len(rows),
        "ignored": source.ignored,
        "unnamed_folders": source.unnamed_folders,
        "has_roster": source.roster is not None,
    }
    with changing(service, gallery.id) as change:
        connection = change.connection
        job = submitting.add(connection, gallery, IMPORT, request, held=True)
        deletions = Deletions(change, gallery)
        restored = restore_subjects(change, source.manifest, deletions) if source.manifest else {}
        owners = _Owners(restored, deletions)
        kept = [
            (entry, linked)
            for entry, row in zip(source.entries, rows, strict=True)
            if (linked := owners.linked(row))
        ]
        ids = import_files.add(connection, job.id, [row for _, row in kept])
        if matches := roster_matches(connection, gallery, source):
            _apply_roster(change, job, matches, owners)
        # A long list takes a good part of the lease to store.
        Lease(service, job).confirm(connection)
    by_id = zip(ids, kept, strict=True)
    entries = {file_id: entry for file_id, (entry, row) in by_id if not row["outcome"]}
    return job, Unread(entries, deletions)


@dataclass(frozen=True)
class _Owners:
    """Whom the names of an import stand for, now that it is about to store something."""

    restored: dict[str, SubjectRow | None]
    deletions: Deletions

    def is_erased(self, name: str) -> bool:
        if fold(name) in self.restored:
            return self.restored[fold(name)] is None
        return self.deletions.include_name(name)

    def linked(self, row: dict[str, Any]) -> dict[str, Any] | None:
        """The row with its subject, if an export has given one. None if they were erased."""
        name = "" if row["is_stranger"] else row["name"] or ""
        if subject := self.restored.get(fold(name)):
            return row | {"subject_id": subject.id, "name": subject.name}
        return None if name and self.is_erased(name) else row | {"subject_id": None}


def _apply_roster(change: Change, job: JobRow, matches: Matches, owners: _Owners) -> None:
    """Subjects get their details at once, so that the job has no copy of them to keep."""
    for name, details in matches.details.items():
        if not owners.is_erased(name):
            describe(change, owners.restored.get(fold(name)) or subject_for(change, name), details)
    notes = map(owners.linked, reports.as_rows(reports.report_of(matches)))
    import_files.add(change.connection, job.id, [note for note in notes if note])


def _run_staged(service: Service, lease: Lease) -> None:
    if not lease.job.request["staged"]:
        raise Interrupted(
            "The import was cut off, and its files are not at hand. Start it again: what was "
            "enrolled is kept, and is not added twice."
        )
    _enroll_and_audit(service, lease, {})


def run_local(unread: Unread, service: Service, lease: Lease) -> None:
    """For the command, which reads the files where they lie."""
    hash_files(service, lease, unread.entries, unread.deletions, keep_content=False)
    _enroll_and_audit(service, lease, unread.entries)


def _enroll_and_audit(service: Service, lease: Lease, local: dict[int, Entry]) -> None:
    enroll_files(service, lease, local)
    findings = audit_import(service, lease)
    with service.write() as connection:
        lease.succeed(connection, findings.model_dump(mode="json") if findings else None)


def _result(connection: Connection, job: JobRow) -> ImportResult | None:
    if not job.finished:
        return None
    files = [
        FileOutcome(
            file=file.path,
            subject=None if file.is_stranger else file.name,
            outcome=file.outcome,
            image=image_id,
            code=file.code,
            detail=file.detail,
        )
        for file, image_id in import_files.outcomes(connection, job.id)
    ]
    roster = None
    if job.request.get("has_roster"):
        roster = reports.from_rows(import_files.roster_notes(connection, job.id))
    counts = Counter(file.outcome for file in files)
    return ImportResult(
        enrolled=counts["enrolled"],
        duplicate=counts["duplicate"],
        refused=counts["refused"],
        ignored=job.request["ignored"],
        erased=job.request["files"] - len(files) if job.status == "succeeded" else 0,
        unnamed_folders=job.request.get("unnamed_folders", []),
        roster=roster,
        audit=auditing.named(connection, Findings.model_validate(job.result))
        if job.result
        else None,
        files=files,
    )


def _counts(connection: Connection, job: JobRow) -> dict[str, int]:
    return import_files.count_outcomes(connection, job.id)


def _drop_pending_files(connection: Connection, job: JobRow) -> None:
    import_files.delete_pending(connection, job.id)


IMPORT = JobKind(
    "import",
    _run_staged,
    lane="import",
    result_type=ImportResult,
    read_result=_result,
    read_counts=_counts,
    on_failure=_drop_pending_files,
    # Its report holds names, also of people who were never enrolled.
    expires=True,
)
