"""Remake a gallery's features from its stored originals, after the pipeline has changed."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from facespace import vision
from facespace.errors import Refusal
from facespace.service.features.enrollable import chooser, read_photo
from facespace.service.features.stored import encode, is_outdated, require_current
from facespace.service.galleries.changes import changing, existing
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import Lease
from facespace.service.runtime.service import Service
from facespace.store import features, galleries, images, jobs, models
from facespace.store.galleries import GalleryRow

_BATCH = 32
_REQUEST_PATIENCE_SECONDS = 10


def _run(service: Service, lease: Lease) -> None:
    bring_up_to_date(service, lease.job.gallery_id, lease.report)
    with service.write() as connection:
        lease.succeed(connection)


RECOMPUTE = JobKind[None]("recompute", _run, lane="models", cancellable=False, expires=True)


def queue_outdated(service: Service) -> None:
    with service.read() as connection:
        outdated = filter(is_outdated, galleries.every(connection))
    for gallery in outdated:
        with suppress(Refusal):  # the gallery's first request asks again
            _queue(service, gallery)


def _queue(service: Service, gallery: GalleryRow) -> None:
    service.extractors.for_gallery(gallery)  # without the networks the job could only fail
    with service.write() as connection:
        outdated = is_outdated(existing(galleries.lock(connection, gallery.id)))
        if outdated and not jobs.unfinished(connection, gallery.id, RECOMPUTE.name):
            jobs.add(connection, gallery.id, RECOMPUTE.name, {})
    service.announce_job()


def await_current(service: Service, gallery: GalleryRow) -> GalleryRow:
    """For requests: wait a few seconds for the recompute job, then refuse as overloaded."""
    if is_outdated(gallery):
        if not service.serving:
            return bring_up_to_date(service, gallery.id, lambda _: None)
        _queue(service, gallery)
        deadline = time.monotonic() + _REQUEST_PATIENCE_SECONDS
        while is_outdated(gallery) and time.monotonic() < deadline:
            time.sleep(0.1)
            gallery = _stored(service, gallery.id)
    require_current(gallery)
    return gallery


def bring_up_to_date(
    service: Service, gallery_id: int, report: Callable[[float], None]
) -> GalleryRow:
    """Resumes where an earlier run stopped. Several runs may overlap safely."""
    gallery = _stored(service, gallery_id)
    if not is_outdated(gallery):
        return gallery
    extractor = service.extractors.for_gallery(gallery)
    version = vision.PIPELINE_VERSIONS[gallery.kind]
    space = f"{gallery.embedder or gallery.kind}/{version}"
    with service.read() as connection:
        outdated = features.missing(connection, gallery_id, space)

    with ThreadPoolExecutor(service.workers) as pool:
        for start in range(0, len(outdated), _BATCH):
            batch = outdated[start : start + _BATCH]
            remade = pool.map(partial(_remake, service, extractor), batch)
            vectors = dict(zip(batch, remade, strict=True))
            with service.write() as connection:
                galleries.lock(connection, gallery_id)
                wanted = features.missing_among(connection, batch, space)
                features.add(connection, space, {each: vectors[each] for each in wanted})
            report(start / len(outdated))

    with changing(service, gallery_id) as change:
        if change.gallery.pipeline_version < version:
            change.set(pipeline_version=version, space=space)
            models.erase_from(change.connection, gallery_id, 0)
    return change.gallery


def _remake(service: Service, extractor: vision.Extractor, image_id: int) -> bytes | None:
    with service.read() as connection:
        image = images.with_ids(connection, [image_id]).get(image_id)
        content = images.content(connection, image_id)
    if image and content:
        with suppress(Refusal):
            (face,) = read_photo(extractor, content, chooser(vision.Box(**image.box))).faces
            return encode(face.features, extractor.kind)
    return None


def _stored(service: Service, gallery_id: int) -> GalleryRow:
    with service.read() as connection:
        return existing(galleries.get(connection, gallery_id))
