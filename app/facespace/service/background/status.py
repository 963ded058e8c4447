"""Jobs as users see them. Names are looked up now, since no job stores any."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

from pydantic import Discriminator, Field, create_model
from sqlalchemy import Connection
from typing_extensions import TypeAliasType

from facespace.errors import Cancelled, InvalidRequest, NotFound, refusal_with_code
from facespace.service.background.kinds import KINDS
from facespace.service.evaluation import render_report
from facespace.service.evaluation.job import EVALUATE
from facespace.service.galleries.changes import existing
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.performing import NO_SUCH_JOB
from facespace.service.keys import Caller
from facespace.service.runtime.erasing import Step, Steps, carry_out, even_if_full
from facespace.service.runtime.records import EXAMPLE_ID, Page, Record, moment
from facespace.service.runtime.service import Service
from facespace.store import galleries, import_files, jobs
from facespace.store.galleries import GalleryRow
from facespace.store.jobs import JobRow as JobRow
from facespace.store.jobs import JobStatus

_CANCELLED = {"code": Cancelled.code, "detail": "It was cancelled. What it had stored is kept."}


class JobError(Record):
    code: str = Field(examples=["cannot_train"])
    detail: str


class Job(Record):
    id: str = Field(examples=[EXAMPLE_ID])
    kind: str
    status: JobStatus
    progress: float = Field(ge=0, le=1)
    result: object
    so_far: dict[str, int] | None = Field(
        examples=[None],
        description="While an import goes on: how many files were `enrolled`, `duplicate` and "
        "`refused`. Not in lists.",
    )
    error: JobError | None
    created_at: datetime
    finished_at: datetime | None

    def raise_if_failed(self) -> None:
        if self.error:
            raise refusal_with_code(self.error.code, self.error.detail, job=self.id)


def _type_of(kind: JobKind[Any]) -> type[Job]:
    result = kind.result_type | None if kind.result_type else None
    fields: dict[str, Any] = {
        "kind": Literal[kind.name],
        "result": (result, Field(description="Null until it has succeeded, and in lists.")),
    }
    return create_model(f"{kind.name.title()}Job", __base__=Job, **fields)


# Built from the declarations, so that OpenAPI gives each kind of job the type of its own result.
JOB_TYPES = {name: _type_of(kind) for name, kind in KINDS.items()}
if TYPE_CHECKING:
    KindName = str
    AnyJob = Job
else:
    KindName = Literal[*KINDS]
    AnyJob = TypeAliasType("Job", Annotated[Union[*JOB_TYPES.values()], Discriminator("kind")])


def get(service: Service, job_id: str, caller: Caller | None = None) -> Job:
    with service.read() as connection:
        return _full_record(connection, _find(connection, job_id, caller))


def page(
    service: Service, gallery: GalleryRow, kind: KindName | None, limit: int, offset: int
) -> Page[Job]:
    """The gallery's jobs, newest first, and without their results, which can be large."""
    with service.read() as connection:
        rows, total = jobs.page(connection, gallery.id, kind, limit, offset)
    return Page(items=[_record(row) for row in rows], total=total)


def report(service: Service, job_id: str, caller: Caller) -> str:
    with service.read() as connection:
        job = _find(connection, job_id, caller)
        result = EVALUATE.result(connection, job) if job.kind == EVALUATE.name else None
        gallery = existing(galleries.get(connection, job.gallery_id))
    if result is None or job.finished_at is None:
        raise NotFound("Only an evaluation that has succeeded has a report.")
    source = f"the gallery {gallery.name}"
    return render_report(result, source, moment(job.finished_at))


def cancel(service: Service, job_id: str, caller: Caller) -> Job:
    """Stop the job, and keep its record. One that has finished is left as it is."""

    def end() -> None:
        with service.write() as connection:
            job = _locked_for_cancelling(connection, job_id, caller)
            on_failure = KINDS[job.kind].on_failure
            if jobs.fail_unfinished(connection, job.id, _CANCELLED) and on_failure:
                on_failure(connection, job)

    even_if_full(service, end)
    service.scrub()  # an import's waiting files hold photos
    return get(service, job_id, caller)


def delete(service: Service, job_id: str, caller: Caller) -> None:
    """Cancel the job if it is unfinished, and forget it. What it has stored so far stays."""

    def forget(connection: Connection) -> Steps:
        job = _locked_for_cancelling(connection, job_id, caller)
        yield Step(import_files.delete, connection, import_files.of_job(connection, job.id))
        jobs.delete(connection, job.id)

    carry_out(service, service.write, forget)
    service.scrub()


def count_unfinished(service: Service) -> int:
    with service.read() as connection:
        return jobs.count_unfinished(connection)


def _find(connection: Connection, job_id: str, caller: Caller | None) -> JobRow:
    job = jobs.find(connection, job_id)
    if job is None:
        raise NotFound(NO_SUCH_JOB)
    if caller:
        caller.require_reach(job.gallery_id)
    return job


def _locked_for_cancelling(connection: Connection, job_id: str, caller: Caller) -> JobRow:
    job = _find(connection, job_id, caller)
    if not (job.finished or KINDS[job.kind].cancellable):
        raise InvalidRequest(f"The gallery needs this {job.kind}. Wait until it has finished.")
    galleries.lock(connection, job.gallery_id)
    return job


def _full_record(connection: Connection, job: JobRow) -> Job:
    kind = KINDS[job.kind]
    so_far = kind.read_counts(connection, job) if kind.read_counts and not job.finished else None
    return _record(job, kind.result(connection, job), so_far)


def _record(job: JobRow, result: object = None, so_far: dict[str, int] | None = None) -> Job:
    return JOB_TYPES[job.kind].from_row(job, id=job.uuid, result=result, so_far=so_far)
