"""Compare a gallery's versions: their settings are trained and tested on the same splits."""

from pydantic import Field
from sqlalchemy import Connection

from facespace.core.methods.nearest_mean import NearestMean
from facespace.service.evaluation.job import (
    check_feasible,
    evaluate_gallery,
    is_outdated,
    memory_for,
)
from facespace.service.evaluation.options import EvaluationOptions
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import Lease
from facespace.service.jobs.submitting import submit
from facespace.service.runtime.records import Record
from facespace.service.runtime.service import Service
from facespace.store import models
from facespace.store.galleries import GalleryRow
from facespace.store.jobs import JobRow

_MOST_VERSIONS = 20
# A closed set, since only the ranking differs between models.
_COMMON = {"repeats": 5, "false_match_rate": 1, "ensemble_study": False}


class VersionAccuracy(Record):
    version: int | None = Field(description="Null for the untrained matcher.")
    rank_one: float | None
    rank_one_interval: tuple[float, float] | None
    error: str | None = Field(description="Why its settings could not be trained on some split.")


class VersionComparison(Record):
    versions: list[VersionAccuracy] = Field(description="A refit has its original's settings.")
    outdated: bool = Field(description="Subjects, images or the embedder have changed since.")


def start(service: Service, gallery: GalleryRow) -> JobRow:
    check_feasible(service, gallery)
    with service.read() as connection:
        trained = models.trained_by_users(connection, gallery.id, _MOST_VERSIONS)
    settings = [{"method": model.method, "params": model.params} for model in trained]
    request = {
        "versions": [None, *(model.version for model in trained)],
        "settings": [{"method": NearestMean.name}, *settings],
    }
    return submit(service, gallery, COMPARE, request)


def _runs(job: JobRow) -> list[EvaluationOptions]:
    return [EvaluationOptions.model_validate(each | _COMMON) for each in job.request["settings"]]


def _run(service: Service, lease: Lease) -> None:
    results, state = evaluate_gallery(service, lease, _runs(lease.job))
    versions = [
        {
            "version": version,
            **result.results[0].model_dump(include=set(VersionAccuracy.model_fields)),
        }
        for version, result in zip(lease.job.request["versions"], results, strict=True)
    ]
    with service.write() as connection:
        lease.succeed(connection, {"versions": versions, **state})


def _child_memory(service: Service, gallery: GalleryRow, job: JobRow) -> int:
    return memory_for(service, gallery, _runs(job))


def _result(connection: Connection, job: JobRow) -> VersionComparison | None:
    if job.result is None:
        return None
    outdated = is_outdated(connection, job.gallery_id, job.result)
    return VersionComparison(versions=job.result["versions"], outdated=outdated)


COMPARE = JobKind(
    "compare",
    _run,
    lane="evaluation",
    child_memory=_child_memory,
    result_type=VersionComparison,
    read_result=_result,
    expires=True,
)
