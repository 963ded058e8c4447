"""Evaluate methods on a gallery's own images."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from facespace.errors import CannotTrain
from facespace.service.evaluation.options import EvaluationOptions
from facespace.service.evaluation.plan import block_bytes, sized_trial_bytes
from facespace.service.evaluation.records import Evaluation
from facespace.service.evaluation.runner import evaluate
from facespace.service.features.opening import open_gallery_for_job
from facespace.service.galleries.changes import existing
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import Lease
from facespace.service.jobs.submitting import submit
from facespace.service.runtime.memory import require_memory
from facespace.service.runtime.service import Service
from facespace.store import change_log, galleries, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.jobs import JobRow


def start(service: Service, gallery: GalleryRow, options: EvaluationOptions) -> JobRow:
    check_feasible(service, gallery)
    asked = options.model_dump(mode="json", exclude_unset=True)
    request = {"false_match_rate": gallery.false_match_rate, **asked}
    return submit(service, gallery, EVALUATE, request)


def check_feasible(service: Service, gallery: GalleryRow) -> None:
    if gallery.image_count == 0:
        raise CannotTrain("The gallery has no photos to evaluate on. Enroll some first.")
    features_bytes = 4 * gallery.image_count * service.spaces.of(gallery).size
    require_memory(
        service.memory, 2 * features_bytes, f"Evaluating on {gallery.image_count:,} photos"
    )


def evaluate_gallery(
    service: Service, lease: Lease, runs: Sequence[EvaluationOptions]
) -> tuple[list[Evaluation], dict[str, Any]]:
    """A result for each run, all on the same images, and what `is_outdated` needs to be stored."""
    gallery = open_gallery_for_job(service, lease)
    # So that a seed draws the same splits on any database.
    samples = gallery.samples(with_lengths=True).in_order_of_enrollment()
    service.memory.settle()  # the features stay for as long as the job runs
    embedder = gallery.space.embedder
    results: list[Evaluation] = []

    def report(share: float) -> None:
        lease.report((len(results) + share) / len(runs))

    for options in runs:
        data = samples.features, samples.subject_ids, gallery.space.comparator
        results.append(evaluate(*data, options, report, embedder=embedder, memory=service.memory))
    return results, {"embedder": embedder, "revision": gallery.row.revision}


def memory_for(service: Service, gallery: GalleryRow, runs: Sequence[EvaluationOptions]) -> int:
    """The bytes that the runs need at worst, when a trial trains on every image and enrolls it."""
    n_images, n_features = gallery.image_count, service.spaces.of(gallery).size
    common = 4 * n_images * n_features + block_bytes(n_images, n_features)
    return common + max(
        sized_trial_bytes(method, n_images, n_images, gallery.subject_count, n_features)
        for options in runs
        for method in options.create_methods()
    )


def is_outdated(connection: Connection, gallery_id: int, result: dict[str, Any]) -> bool:
    """Whether subjects, images or the embedder have changed since the result was measured."""
    revision = result["revision"]
    return (
        existing(galleries.get(connection, gallery_id)).embedder != result["embedder"]
        or change_log.lost_images_of(connection, gallery_id, revision)
        or subjects.any_changed_since(connection, gallery_id, revision)
    )


def _run(service: Service, lease: Lease) -> None:
    options = EvaluationOptions.model_validate(lease.job.request)
    (result,), state = evaluate_gallery(service, lease, [options])
    with service.write() as connection:
        lease.succeed(connection, result.model_dump(mode="json") | state)


def _child_memory(service: Service, gallery: GalleryRow, job: JobRow) -> int:
    return memory_for(service, gallery, [EvaluationOptions.model_validate(job.request)])


def _result(connection: Connection, job: JobRow) -> Evaluation | None:
    """The stored result with names for its subjects' ids, and without erased subjects."""
    if job.result is None:
        return None
    skipped = {int(each["subject"]): each for each in job.result["skipped_subjects"]}
    names = subjects.names_of(connection, skipped)
    named = [each | {"subject": names[key]} for key, each in skipped.items() if key in names]
    outdated = is_outdated(connection, job.gallery_id, job.result)
    return Evaluation.model_validate(job.result | {"skipped_subjects": named, "outdated": outdated})


EVALUATE = JobKind(
    "evaluate",
    _run,
    lane="evaluation",
    child_memory=_child_memory,
    result_type=Evaluation,
    read_result=_result,
)
