"""An import's third step: the job that stores a plan, enrolls its files and audits them."""

from contextlib import suppress
from dataclasses import replace

from sqlalchemy import Connection

from facespace.errors import DatabaseUnavailable, ExceedsMemory, Interrupted, NotFound
from facespace.service.features.opening import open_gallery_for_job
from facespace.service.galleries.changes import changing
from facespace.service.galleries.deletions import Deletions
from facespace.service.jobs import submitting
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import JobLost, Lease, Progress
from facespace.service.jobs.performing import fail, perform_here, result_of
from facespace.service.recognition import auditing
from facespace.service.runtime.service import Service
from facespace.service.transfer.archive import ListedFile
from facespace.service.transfer.batches import enroll_files
from facespace.service.transfer.planning import Plan
from facespace.service.transfer.records import ImportResult
from facespace.service.transfer.reports import ImportRequest, read_result
from facespace.service.transfer.staging import Unread, file_row, hash_files, store_plan
from facespace.store import import_files
from facespace.store.galleries import GalleryRow
from facespace.store.jobs import JobRow


def queue(service: Service, gallery: GalleryRow, plan: Plan) -> JobRow:
    """For a server: copy the files into the database, where any replica can import them."""
    job, unread = register(service, gallery, plan)
    lease = Lease(service, job)
    try:
        with lease.renewed():
            hash_files(service, lease, unread, keep_content=True)
        lease.hand_back(request={**job.request, "staged": True})
    except JobLost:
        raise NotFound("The import was cancelled while its archive was being stored.") from None
    except DatabaseUnavailable as refusal:
        with suppress(DatabaseUnavailable):
            fail(service, IMPORT, lease, refusal)
        raise
    return job


def perform(service: Service, gallery: GalleryRow, plan: Plan, progress: Progress) -> ImportResult:
    """For the command: do the job in this process, and read the files where they lie."""
    job, unread = register(service, gallery, plan)

    def run(service: Service, lease: Lease) -> None:
        hash_files(service, lease, unread, keep_content=False)
        files = {row_id: unread.listed[file.path] for row_id, file in unread.by_row_id.items()}
        _enroll_and_audit(service, lease, files)

    perform_here(service, replace(IMPORT, run=run), job, progress)
    return result_of(service, IMPORT, job)


def register(service: Service, gallery: GalleryRow, plan: Plan) -> tuple[JobRow, Unread]:
    """Make a job that this process holds. `gallery` is as it was when the import began."""
    request = ImportRequest(
        files=len(plan.files),
        ignored=plan.ignored,
        unnamed_folders=plan.layout.unnamed_folders,
        has_roster=plan.contents.roster is not None,
    )
    with plan.contents.reserved():
        rows = [file_row(file) for file in plan.files]
        with changing(service, gallery.id) as change:
            job = submitting.add(change.connection, gallery, IMPORT, dict(request), held=True)
            unread = store_plan(change, job.id, plan, rows, Deletions(change, gallery))
            # A long list takes a good part of the lease to store.
            Lease(service, job).confirm(change.connection)
    return job, unread


def _run_staged(service: Service, lease: Lease) -> None:
    if not lease.job.request["staged"]:
        raise Interrupted(
            "The import was cut off, and its files are not at hand. Start it again: what was "
            "enrolled is kept, and is not added twice."
        )
    _enroll_and_audit(service, lease, {})


def _enroll_and_audit(service: Service, lease: Lease, local: dict[int, ListedFile]) -> None:
    enroll_files(service, lease, local)
    findings = _audit(service, lease)
    with service.write() as connection:
        lease.succeed(connection, findings.model_dump(mode="json") if findings else None)


def _audit(service: Service, lease: Lease) -> auditing.UnnamedAudit | None:
    """Audit the import's photos. A gallery that is too large for that gives None, not a failure."""
    opened = open_gallery_for_job(service, lease)
    with service.read() as connection:
        image_ids = import_files.image_ids(connection, lease.job.id)
    try:
        return auditing.findings(opened, among=image_ids)
    except ExceedsMemory:
        return None


def _counts(connection: Connection, job: JobRow) -> dict[str, int]:
    return import_files.count_outcomes(connection, job.id)


def _drop_pending_files(connection: Connection, job: JobRow) -> None:
    import_files.delete_pending(connection, job.id)


IMPORT = JobKind(
    "import",
    _run_staged,
    lane="import",
    result_type=ImportResult,
    read_result=read_result,
    read_counts=_counts,
    on_failure=_drop_pending_files,
    # Its report holds names, also of people who were never enrolled.
    expires=True,
)
