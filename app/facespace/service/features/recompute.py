"""Move a gallery to another feature space: after a switch of embedder, or after an upgrade.

The new features are made from the stored originals and kept beside the old ones. Once every image
has them, one transaction flips the gallery, and then the old ones are deleted.
"""

import logging
import time
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from functools import partial

from sqlalchemy import Connection

from facespace import errors, vision
from facespace.service.features.enrollable import stored_face
from facespace.service.features.originals import load_content
from facespace.service.features.stored import encode, is_outdated, require_current
from facespace.service.galleries.changes import (
    RECOMPUTE_JOB,
    changing,
    existing,
    flip,
    is_moving,
    stays_comparable,
)
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import Lease, Progress
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.store import features, galleries, images, jobs, thumbnails
from facespace.store.galleries import GalleryRow

log = logging.getLogger(__name__)

_BATCH = 32
_DELETED_AT_ONCE = 1000
_REQUEST_PATIENCE_SECONDS = 10
# Any other refusal is about this machine or the network, and must not cost an image its features.
_ABOUT_THE_PHOTO = (errors.NoFace, errors.DamagedImage, errors.UnsupportedImage, errors.TooLarge)


@dataclass(frozen=True)
class _Remade:
    vector: bytes | None
    turned: vision.Face | None = None
    """The face, if it proves to be another way up than was stored. Its thumbnail needs that."""
    thumbnail: bytes | None = None


def _run(service: Service, lease: Lease) -> None:
    """The job ends under the gallery's lock, so a later switch always queues a new one."""
    while True:
        bring_up_to_date(service, lease.job.gallery_id, lease.report)
        with service.write(gallery_id=lease.job.gallery_id) as connection:
            if not is_moving(existing(galleries.lock(connection, lease.job.gallery_id))):
                return lease.succeed(connection)


RECOMPUTE = JobKind[None](RECOMPUTE_JOB, _run, lane="features", cancellable=False, expires=True)


def queue_due(service: Service) -> None:
    """Queue a recompute for each gallery that an upgrade has outdated, or whose switch failed."""
    with service.read() as connection:
        moving = filter(is_moving, galleries.every(connection))
    for gallery in moving:
        with suppress(errors.Refusal):  # the gallery's first request asks again
            _queue(service, gallery)


def _queue(service: Service, gallery: GalleryRow) -> None:
    with service.read() as connection:
        target = service.spaces.next_of(gallery, connection)
    target.load()  # without the networks the job could only fail
    with service.write(gallery_id=gallery.id) as connection:
        moving = is_moving(existing(galleries.lock(connection, gallery.id)))
        if moving and not jobs.unfinished(connection, gallery.id, RECOMPUTE.name):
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
            with service.read() as connection:
                gallery = existing(galleries.get(connection, gallery.id))
    require_current(gallery)
    return gallery


def bring_up_to_date(service: Service, gallery_id: int, report: Progress) -> GalleryRow:
    """Resumes where an earlier run stopped. Several runs may overlap safely."""
    while True:
        with service.read() as connection:
            gallery = existing(galleries.get(connection, gallery_id))
            if not is_moving(gallery):
                break
            target = service.spaces.next_of(gallery, connection)
            missing = features.missing(connection, gallery_id, target.key)
        if missing:
            _fill(service, gallery, target, missing, report)
            continue
        with changing(service, gallery_id) as change:
            wanted = _is_heading_for(service, change.connection, change.gallery, target)
            if wanted and not features.missing(change.connection, gallery_id, target.key):
                flip(change, target)
    _delete_other_spaces(service, gallery)
    return gallery


def vector_at(extractor: vision.Extractor, content: bytes, box: vision.Box) -> bytes | None:
    """The features, as stored, of the face that was enrolled at that box. None if it is lost."""
    face = _face_at(extractor, content, box)
    return encode(face.vector, extractor.kind) if face else None


def _face_at(
    extractor: vision.Extractor, content: bytes, box: vision.Box, *, thumbnail: bool = False
) -> vision.Face | None:
    try:
        return stored_face(extractor, content, box, thumbnail=thumbnail)
    except errors.ExceedsMemory:
        raise
    except _ABOUT_THE_PHOTO:
        return None


def _is_heading_for(
    service: Service, connection: Connection, gallery: GalleryRow, target: FeatureSpace
) -> bool:
    return is_moving(gallery) and service.spaces.next_of(gallery, connection).key == target.key


def _fill(
    service: Service, gallery: GalleryRow, target: FeatureSpace, ids: list[int], report: Progress
) -> None:
    """Stops early if the gallery no longer wants that space."""
    remake = partial(_remake, service, gallery, target, target.load())
    # While the old features answer, requests keep half of the cores.
    workers = service.workers
    if service.serving and not is_outdated(gallery):
        workers = max(1, workers // 2)
    with closing(vision.map_in_threads(remake, ids, workers)) as results:
        for start in range(0, len(ids), _BATCH):
            batch = ids[start : start + _BATCH]
            remade = dict(zip(batch, results, strict=False))
            with service.write(gallery_id=gallery.id) as connection:
                now = existing(galleries.lock(connection, gallery.id))
                if not _is_heading_for(service, connection, now, target):
                    return
                wanted = features.missing_among(connection, batch, target.key)
                features.add(connection, target.key, {each: remade[each].vector for each in wanted})
                for each in wanted:
                    if face := remade[each].turned:
                        box, quality = asdict(face.box), face.quality.model_dump()
                        images.relocate(connection, each, box, quality)
                    if thumbnail := remade[each].thumbnail:
                        thumbnails.put(connection, each, thumbnail)
            report((start + len(batch)) / (len(ids) + 1))


def _remake(
    service: Service,
    gallery: GalleryRow,
    target: FeatureSpace,
    extractor: vision.Extractor,
    image_id: int,
) -> _Remade:
    with service.read() as connection:
        image = images.get(connection, image_id)
    content = load_content(service, image_id)
    if not (image and content):
        return _Remade(None)
    comparable, face = stays_comparable(gallery, target), None
    try:
        face = _face_at(extractor, content, vision.Box(**image.box), thumbnail=True)
    except errors.ExceedsMemory as refusal:
        # It was enrolled with more memory, and must go on matching.
        if not comparable:
            raise errors.ExceedsMemory(
                f"The stored image {image.uuid} is too large to be read again: delete it, or add "
                f"memory. {refusal.detail}"
            ) from None
    if face:
        turned = vision.quarter_turns(face.quality.roll) != vision.quarter_turns(
            image.quality["roll"]
        )
        return _Remade(
            encode(face.vector, extractor.kind), face if turned else None, face.thumbnail
        )
    if not comparable:
        return _Remade(None)
    log.warning("The face in image %s can't be read again, and keeps its features.", image.uuid)
    with service.read() as connection:
        return _Remade(features.of_image(connection, image_id, gallery.space))


def _delete_other_spaces(service: Service, gallery: GalleryRow) -> None:
    """The transactions are small, so that enrollments and erasures need not wait."""
    with service.read() as connection:
        unused = features.outside(connection, gallery.id, gallery.space)
    for start in range(0, len(unused), _DELETED_AT_ONCE):
        with service.write(gallery_id=gallery.id) as connection:
            now = existing(galleries.lock(connection, gallery.id))
            if is_moving(now) or now.space != gallery.space:
                return
            features.delete(connection, unused[start : start + _DELETED_AT_ONCE])
        service.scrub_due.set()
