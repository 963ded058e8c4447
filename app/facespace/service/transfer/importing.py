"""The import job: how it starts, runs and reports."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from sqlalchemy import Connection

from facespace.errors import DatabaseUnavailable, Interrupted, NotFound
from facespace.service.galleries.changes import changing
from facespace.service.galleries.deletions import Deletions
from facespace.service.jobs import submitting
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import JobLost, Lease
from facespace.service.jobs.performing import fail
from facespace.service.runtime.service import Service
from facespace.service.transfer import sources
from facespace.service.transfer.batches import enroll_files
from facespace.service.transfer.exported_subjects import restore_subjects
from facespace.service.transfer.records import FileOutcome, ImportResult
from facespace.service.transfer.sources import Entry, Hints, Source
from facespace.service.transfer.staging import file_row, hash_files
from facespace.store import import_files
from facespace.store.galleries import GalleryRow
from facespace.store.jobs import JobRow
from facespace.store.names import fold


@dataclass(frozen=True)
class Unread:
    """An import's entries by their rows' ids, and what was erased before it had rows."""

    entries: dict[int, Entry]
    deletions: Deletions


def start_upload(service: Service, gallery: GalleryRow, stream: IO[bytes], hints: Hints) -> JobRow:
    """Copy the archive's files into the database, where any replica can import them."""
    service.spaces.of(gallery).load()  # without the networks, refuse now
    with sources.from_upload(stream, hints, service.memory) as source:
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
    }
    with changing(service, gallery.id) as change:
        job = submitting.add(change.connection, gallery, IMPORT, request, held=True)
        deletions = Deletions(change, gallery)
        restored = restore_subjects(change, source.manifest, deletions) if source.manifest else {}
        kept = []
        for entry, row in zip(source.entries, rows, strict=True):
            name = None if row["is_stranger"] else fold(row["name"] or "")
            if name in restored:
                if subject := restored[name]:
                    kept.append((entry, row | {"subject_id": subject.id, "name": subject.name}))
            elif name is None or not deletions.include_name(name):
                kept.append((entry, row | {"subject_id": None}))
        ids = import_files.add(change.connection, job.id, [row for _, row in kept])
        # A long list takes a good part of the lease to store.
        Lease(service, job).confirm(change.connection)
    by_id = zip(ids, kept, strict=True)
    entries = {file_id: entry for file_id, (entry, row) in by_id if not row["outcome"]}
    return job, Unread(entries, deletions)


def _run_staged(service: Service, lease: Lease) -> None:
    if not lease.job.request["staged"]:
        raise Interrupted(
            "The import was cut off, and its files are not at hand. Start it again: what was "
            "enrolled is kept, and is not added twice."
        )
    enroll_files(service, lease, {})


def run_local(unread: Unread, service: Service, lease: Lease) -> None:
    """For the command, which reads the files where they lie."""
    hash_files(service, lease, unread.entries, unread.deletions, keep_content=False)
    enroll_files(service, lease, unread.entries)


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
    counts = Counter(file.outcome for file in files)
    return ImportResult(
        enrolled=counts["enrolled"],
        duplicate=counts["duplicate"],
        refused=counts["refused"],
        ignored=job.request["ignored"],
        erased=job.request["files"] - len(files) if job.status == "succeeded" else 0,
        unnamed_folders=job.request.get("unnamed_folders", []),
        files=files,
    )


def _drop_pending_files(connection: Connection, job: JobRow) -> None:
    import_files.delete_pending(connection, job.id)


IMPORT = JobKind(
    "import",
    _run_staged,
    lane="import",
    result_type=ImportResult,
    read_result=_result,
    on_failure=_drop_pending_files,
    # Its report holds names, also of people who were never enrolled.
    expires=True,
)
