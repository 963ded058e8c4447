"""Run a job that this process holds, and record how it ended."""

import logging
from contextlib import suppress
from typing import Any

from facespace.errors import DatabaseUnavailable, Interrupted, NotFound, Refusal, refusal_with_code
from facespace.service.jobs.kind import JobKind, Result
from facespace.service.jobs.lease import JobLost, Lease, Progress
from facespace.service.runtime.service import Service
from facespace.service.runtime.switches import repeated_after_switch
from facespace.store import jobs
from facespace.store.jobs import JobRow
from facespace.vision import patiently

log = logging.getLogger(__name__)

MAX_INTERRUPTIONS = 3
NO_SUCH_JOB = "There is no job with that id. It may have been deleted with its gallery."


def perform(service: Service, kind: JobKind[Any], lease: Lease) -> None:
    """Run a job. If the database is away, the error escapes, and the job is resumed later."""
    try:
        if lease.job.interruptions >= MAX_INTERRUPTIONS:
            raise Interrupted(
                f"The job was cut off {MAX_INTERRUPTIONS} times, perhaps for want of memory or "
                "disk space. Check the server's log, and start it again."
            )
        with patiently():
            repeated_after_switch(kind.run)(service, lease)
    except JobLost:
        return
    except DatabaseUnavailable:
        raise
    except Refusal as refusal:
        fail(service, kind, lease, refusal)
    except Exception:
        log.exception("A job failed unexpectedly.", extra={"job": lease.job.uuid})
        unexpected = Refusal("The job failed unexpectedly. The server's log has more.")
        fail(service, kind, lease, unexpected)


def perform_here(
    service: Service, kind: JobKind[Any], job: JobRow, on_progress: Progress | None = None
) -> None:
    """Run a command's job in its own process, as there may be no server to hand it to."""
    lease = Lease(service, job, on_progress)
    try:
        with lease.renewed():
            perform(service, kind, lease)
    except KeyboardInterrupt:
        fail(service, kind, lease, Interrupted("The command was stopped. Run it again to go on."))
        raise


def perform_due(
    service: Service, kind: JobKind[Any], gallery_id: int, on_progress: Progress | None = None
) -> None:
    """For commands: run the gallery's queued job of that kind, unless a server has taken it."""
    with service.write() as connection:
        due = jobs.unfinished(connection, gallery_id, kind.name)
        job = due and jobs.claim(connection, due.id)
    if job:
        perform_here(service, kind, job, on_progress)


def result_of(service: Service, kind: JobKind[Result], performed: JobRow) -> Result:
    """The result of a job that this process has just run. Raises its error if it failed."""
    with service.read() as connection:
        job = jobs.find(connection, performed.uuid)
        if job is None:
            raise NotFound(NO_SUCH_JOB)
        if job.error:
            raise refusal_with_code(job.error["code"], job.error["detail"], job=job.uuid)
        result = kind.result(connection, job)
    if result is None:
        raise Interrupted("This command stalled, and a server took its job over.", job=job.uuid)
    return result


def fail(service: Service, kind: JobKind[Any], lease: Lease, refusal: Refusal) -> None:
    with suppress(JobLost), service.write() as connection:
        lease.fail(connection, refusal)
        if kind.on_failure:
            kind.on_failure(connection, lease.job)
