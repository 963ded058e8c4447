"""Training, import and evaluation, which run as jobs."""

import asyncio
import time
from typing import Annotated, Any

from fastapi import Path, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import ConfigDict, Field

from facespace import errors
from facespace.api.access import Access, Authorized, InGallery, gallery_router, keyed_router
from facespace.api.locations import location
from facespace.api.openapi import operation
from facespace.api.parameters import DEFAULT_LIMIT, DEFAULT_WAIT, Body, Limit, Offset, Wait
from facespace.api.routes.imports import IMPORT_FORM, uploaded_plan
from facespace.service.background import status
from facespace.service.background.status import AnyJob, Job, JobRow, KindName
from facespace.service.evaluation import job as evaluation
from facespace.service.evaluation import versions
from facespace.service.evaluation.options import EvaluationOptions
from facespace.service.jobs.kind import JobKind
from facespace.service.models import training
from facespace.service.runtime.records import EXAMPLE_ID, Page
from facespace.service.transfer import importing

gallery_jobs = gallery_router("jobs")
router = keyed_router("/v1/jobs", "jobs")

JobId = Annotated[str, Path(description="The job's id.", examples=[EXAMPLE_ID])]

_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


class Training(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{}, {"method": "ifface", "params": {"components": 15}}]}
    )

    method: str | None = Field(None, description=f"By default, `{training.DEFAULT_METHOD}`.")
    params: dict[str, Any] | None = Field(None, description="`GET /v1/methods` lists them.")


def _starting(
    kind: JobKind[Any], *refusals: type[errors.Refusal], form: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Arguments for the decorator of a route that starts a job of this kind."""
    job = status.JOB_TYPES[kind.name]
    answers: dict[int, dict[str, Any]] = {
        200: {"description": "The job has succeeded."},
        202: {"description": "The job goes on; `Location` has its address.", "model": job},
    }
    refusals += (
        errors.CannotTrain,
        errors.NetworksUnavailable,
        errors.Interrupted,
        errors.Cancelled,
    )
    return {"response_model": job, **operation("write", *refusals, form=form, answers=answers)}


@gallery_jobs.post("/train", **_starting(training.TRAIN))
async def train(
    request: Request,
    access: InGallery,
    response: Response,
    body: Training | None = None,
    wait: Wait = DEFAULT_WAIT,
) -> Job:
    """Train a model on the gallery's images, and make it active. The old one serves meanwhile.

    A `pixels` gallery gains much from it, and an `embedding` gallery next to nothing. The model is
    refitted when over a tenth of the subjects are new to it, or an image that it saw is deleted.
    """
    body = body or Training()
    method = training.DEFAULT_METHOD if body.method is None else body.method
    job = await access.workload.call(
        training.start, access.service, access.gallery, method, body.params or {}
    )
    return await _outcome(request, access, job, wait, response)


@gallery_jobs.post(
    "/import", **_starting(importing.IMPORT, errors.ErasedMeanwhile, form=IMPORT_FORM)
)
async def import_archive(
    request: Request, access: InGallery, response: Response, wait: Wait = DEFAULT_WAIT
) -> Job:
    """Enroll every photo in a zip file. The result has an outcome for each file."""
    async with uploaded_plan(request, access) as plan:
        job = await access.workload.call(importing.queue, access.service, access.gallery, plan)
    return await _outcome(request, access, job, wait, response)


@gallery_jobs.post("/evaluate", **_starting(evaluation.EVALUATE))
async def evaluate(
    request: Request,
    access: InGallery,
    response: Response,
    body: EvaluationOptions | None = None,
    wait: Wait = DEFAULT_WAIT,
) -> Job:
    """Measure how well each method does on the gallery's own images. No model is changed."""
    options = body or EvaluationOptions.model_validate({})
    job = await access.workload.call(evaluation.start, access.service, access.gallery, options)
    return await _outcome(request, access, job, wait, response)


@gallery_jobs.post("/models/compare", **_starting(versions.COMPARE))
async def compare_models(
    request: Request, access: InGallery, response: Response, wait: Wait = DEFAULT_WAIT
) -> Job:
    """Measure each version's settings, and the untrained matcher, on the same splits.

    It takes the 20 newest versions, and five closed-set splits. The stored models are not measured,
    as they may have been trained on the test photos.
    """
    job = await access.workload.call(versions.start, access.service, access.gallery)
    return await _outcome(request, access, job, wait, response)


@gallery_jobs.get("/jobs", **operation("write"))
def list_jobs(
    access: InGallery,
    kind: Annotated[KindName | None, Query(description="Only jobs of this kind.")] = None,
    limit: Limit = DEFAULT_LIMIT,
    offset: Offset = 0,
) -> Page[AnyJob]:
    """The gallery's jobs, newest first, without their results."""
    return status.page(access.service, access.gallery, kind, limit, offset)


@router.get("/{id}", **operation("write"))
async def get_job(access: Authorized, id: JobId, wait: Wait = 0) -> AnyJob:
    """A job in whatever state it is. One that has failed has its `error`."""
    return await _awaited(access, id, wait)


@router.get("/{id}/report", response_class=HTMLResponse, **operation("write"))
async def get_report(access: Authorized, id: JobId) -> HTMLResponse:
    """An evaluation's figures and plots, as one self-contained page."""
    with access.workload.slot(analysis=True) as slot:
        page = await slot.run(status.report, access.service, id, access.caller)
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.post("/{id}/cancel", response_model=AnyJob, **operation("write"))
def cancel_job(access: Authorized, id: JobId) -> Job:
    """Stop a job, and keep its record: it fails as `cancelled`. A finished job stays as it is."""
    return status.cancel(access.service, id, access.caller)


@router.delete("/{id}", status_code=204, **operation("write"))
def delete_job(access: Authorized, id: JobId) -> None:
    """Cancel a job, or forget a finished one. Models and images that it has stored stay."""
    status.delete(access.service, id, access.caller)


async def _outcome(
    request: Request, access: Access, started: JobRow, wait: float, response: Response
) -> Job:
    job = await _awaited(access, started.uuid, wait)
    job.raise_if_failed()
    if job.status != "succeeded":
        response.status_code = 202
        response.headers["Location"] = location(request, f"/v1/jobs/{job.id}")
    return job


async def _awaited(access: Access, job_id: str, wait: float) -> Job:
    """Asks the database, since the job may run on another replica."""
    deadline, pause = time.monotonic() + wait, 0.01
    while True:
        job = await access.workload.call(status.get, access.service, job_id, access.caller)
        left = deadline - time.monotonic()
        if job.finished_at or left <= 0 or access.workload.whole.stopping:
            return job
        await asyncio.sleep(min(pause, left))
        pause = min(1.5 * pause, 0.25)
