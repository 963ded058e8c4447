"""Train a model because a user asked, or refit one that is outgrown or erased."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from facespace.core import methods
from facespace.errors import CannotTrain
from facespace.service.features.opening import open_gallery_for_job
from facespace.service.features.stored import load_samples
from facespace.service.galleries.changes import REFIT_JOB, Change, changing, existing
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import Lease
from facespace.service.jobs.performing import perform_due
from facespace.service.jobs.submitting import submit
from facespace.service.models.catalog import record
from facespace.service.models.records import MethodSummary, Model
from facespace.service.runtime.memory import require_memory, reserved_for_fit
from facespace.service.runtime.service import Service
from facespace.store import change_log, galleries, models
from facespace.store.galleries import GalleryRow
from facespace.store.jobs import JobRow

DEFAULT_METHOD = methods.DEFAULT_METHOD
# Below this many feature values, a fit takes less time than starting a process does.
_SMALL_FIT_VALUES = 1_000_000
# A fit is thrown away if an image that it saw is deleted meanwhile, which can go on for ever.
MAX_FITS = 3
_MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 5, 300


@dataclass(frozen=True)
class _Fit:
    method: methods.Method
    space: str
    revision: int
    subject_count: int
    image_count: int
    seconds: float


def describe_methods() -> list[MethodSummary]:
    return [MethodSummary(**method.describe()) for method in methods.METHODS.values()]


def start(
    service: Service, gallery: GalleryRow, method_name: str, params: Mapping[str, object]
) -> JobRow:
    method = methods.create(method_name, params)
    _require_photos(gallery)
    needed = _fit_bytes(method, gallery, service.spaces.of(gallery).size)
    require_memory(service.memory, needed, _describe_fit(method, gallery))
    return submit(service, gallery, TRAIN, {"method": method.name, "params": method.params})


def perform_due_refit(service: Service, gallery_id: int) -> None:
    """For commands, which may have no server to run the refit that their change queued."""
    perform_due(service, REFIT, gallery_id)


def _run_train(service: Service, lease: Lease) -> None:
    request = lease.job.request
    for _ in range(MAX_FITS):
        fit = _fit(service, lease, methods.create(request["method"], request["params"]))
        with changing(service, lease.job.gallery_id) as change:
            if _publish(change, lease, fit):
                return
    raise CannotTrain(
        f"Photos were deleted during each of {MAX_FITS} tries, and a model may not keep a deleted "
        "photo. Train again once the deletions are done."
    )


def _run_refit(service: Service, lease: Lease) -> None:
    """The job ends under the gallery's lock, so a later change always queues a new refit.

    If deletions keep overtaking it, it leaves its lane until they pause for as long as a fit takes.
    """
    gallery_id, started = lease.job.gallery_id, time.monotonic()
    if put_off := lease.job.request:
        with service.read() as connection:
            still_deleting = change_log.lost_images_of(connection, gallery_id, put_off["revision"])
        if still_deleting:
            return _put_off(service, lease, put_off["seconds"])
    for _ in range(MAX_FITS):
        with changing(service, gallery_id) as change:
            before = change.gallery
            if not before.needs_refit:
                return lease.succeed(change.connection)
            old = models.get(change.connection, gallery_id, before.chosen_model or 0)
            assert old is not None
        try:
            fit = _fit(service, lease, methods.create(old.method, old.params))
        except CannotTrain as refusal:
            with changing(service, gallery_id) as change:
                if change.revision == before.revision + 1:  # unchanged, so a retry would fail too
                    change.refit_if_due = False
                    return lease.fail(change.connection, refusal)
            continue
        with changing(service, gallery_id) as change:
            still_wanted = change.gallery.chosen_model == old.version
            if still_wanted and _publish(change, lease, fit, old.refit_of or old.version):
                return None
    fit_seconds = (time.monotonic() - started) / MAX_FITS
    return _put_off(service, lease, min(max(fit_seconds, _MIN_PAUSE_SECONDS), _MAX_PAUSE_SECONDS))


def _put_off(service: Service, lease: Lease, seconds: float) -> None:
    with service.read() as connection:
        revision = existing(galleries.get(connection, lease.job.gallery_id)).revision
    lease.hand_back(put_off_seconds=seconds, request={"revision": revision, "seconds": seconds})


def _require_photos(gallery: GalleryRow) -> None:
    if gallery.image_count == 0:
        raise CannotTrain("The gallery has no photos to train on. Enroll some first.")


def _describe_fit(method: methods.Method, gallery: GalleryRow) -> str:
    return f"Training {method.name} on {gallery.image_count:,} photos"


def _fit_bytes(method: methods.Method, gallery: GalleryRow, n_features: int) -> int:
    features_bytes = 4 * gallery.image_count * n_features
    working = method.memory_needed(gallery.image_count, gallery.subject_count, n_features)
    return features_bytes + max(features_bytes, working)


def _fit(service: Service, lease: Lease, method: methods.Method) -> _Fit:
    opened = open_gallery_for_job(service, lease)
    _require_photos(opened.row)
    needed = _fit_bytes(method, opened.row, opened.space.size)
    with reserved_for_fit(service.memory, needed, _describe_fit(method, opened.row)):
        with service.read() as connection:
            gallery = opened.row_in(connection)
            _require_photos(gallery)
            samples = load_samples(connection, gallery, opened.space)
        lease.report(0.2)
        started = time.perf_counter()
        method.fit(samples.features, samples.subject_ids, kind=gallery.kind)
        seconds = time.perf_counter() - started
    lease.report(0.9)
    subject_count = len(np.unique(samples.subject_ids))
    return _Fit(
        method, gallery.space, gallery.revision, subject_count, len(samples.features), seconds
    )


def _publish(change: Change, lease: Lease, fit: _Fit, refit_of: int | None = None) -> bool:
    """Store and activate the model, unless an erasure or a switch has overtaken its fit."""
    connection, gallery_id = change.connection, change.gallery.id
    switched = fit.space != change.gallery.space
    if switched or change_log.lost_images_of(connection, gallery_id, fit.revision):
        return False
    model = models.add(
        connection,
        gallery_id,
        fit.method.arrays(),
        method=fit.method.name,
        params=fit.method.params,
        dimensions=fit.method.dimensions,
        revision=fit.revision,
        subject_count=fit.subject_count,
        image_count=fit.image_count,
        training_seconds=fit.seconds,
        refit_of=refit_of,
    )
    change.set(chosen_model=model.version)
    lease.succeed(connection, {"version": model.version})
    return True


def _child_memory(service: Service, gallery: GalleryRow, job: JobRow) -> int | None:
    """A small fit needs no child. An ensemble always does, since it may make a thousand fits."""
    if job.kind != REFIT_JOB:
        method = methods.create(job.request["method"], job.request["params"])
    else:
        with service.read() as connection:
            old = models.get(connection, gallery.id, gallery.chosen_model or 0)
        if old is None:
            return None
        method = methods.create(old.method, old.params)
    n_features = service.spaces.of(gallery).size
    is_large = "members" in method.params or gallery.image_count * n_features > _SMALL_FIT_VALUES
    return _fit_bytes(method, gallery, n_features) if is_large else None


def _result(connection: Connection, job: JobRow) -> Model | None:
    return record(connection, job.gallery_id, job.result["version"]) if job.result else None


TRAIN = JobKind(
    "train",
    _run_train,
    lane="models",
    child_memory=_child_memory,
    result_type=Model,
    read_result=_result,
)
REFIT = replace(TRAIN, name=REFIT_JOB, run=_run_refit, cancellable=False, expires=True)
