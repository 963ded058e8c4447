"""Enroll the files of an import in batches, on every core. One bad file stops nothing."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from facespace import vision
from facespace.errors import Refusal
from facespace.service.features.enrollable import enrollable_face, stored_face
from facespace.service.features.opening import OpenGallery, open_gallery_for_job
from facespace.service.galleries.changes import Change
from facespace.service.jobs.lease import Lease
from facespace.service.runtime.service import Service
from facespace.service.subjects import enrollment
from facespace.service.subjects.enrollment import ExaminedPhoto
from facespace.service.transfer.archive import ListedFile
from facespace.service.transfer.sources import read_file
from facespace.service.transfer.staging import BATCH_FILES, batch_bytes, bytes_in_hand, refused
from facespace.store import images, import_files, subjects
from facespace.store.images import ImageRow
from facespace.store.import_files import FileRow
from facespace.vision import map_in_threads

# A file's face, or why it has none. None stands for a file that is stored already.
_Finding = ExaminedPhoto | Refusal | None

_BATCH_SECONDS = 1.0


@dataclass(frozen=True)
class _Pending:
    gallery: OpenGallery
    file: FileRow
    # None stands for a file that is stored already.
    content: bytes | Refusal | None

    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else 0


def enroll_files(service: Service, lease: Lease, local: dict[int, ListedFile]) -> None:
    """Enroll the job's pending rows. Those that hold no bytes have their files in `local`."""
    job = lease.job
    with service.read() as connection:
        done = sum(import_files.count_outcomes(connection, job.id).values())

    batch: dict[int, _Finding] = {}
    held, due = 0, time.monotonic() + _BATCH_SECONDS
    enough, files = batch_bytes(service), _pending(service, lease, local)
    # The workers run ahead, so that they stay busy while a batch is stored.
    ahead = min(bytes_in_hand(service), service.workers * enough)
    with closing(map_in_threads(_examine, files, service.workers, _Pending.size, ahead)) as found:
        for row_id, finding in found:
            batch[row_id] = finding
            held += len(finding.content) if isinstance(finding, ExaminedPhoto) else 0
            del finding  # or its file would stay in memory while the next one is read
            done += 1
            lease.report(done / (job.request["files"] + 1))
            if len(batch) >= BATCH_FILES or held >= enough or time.monotonic() >= due:
                _store_batch(service, lease, batch)
                batch, held, due = {}, 0, time.monotonic() + _BATCH_SECONDS
    if batch:
        _store_batch(service, lease, batch)


def _pending(service: Service, lease: Lease, local: dict[int, ListedFile]) -> Iterator[_Pending]:
    job, after_id = lease.job, 0
    while True:
        # Opened again for each batch, since the gallery may switch its embedder meanwhile.
        gallery = open_gallery_for_job(service, lease)
        with service.read() as connection:
            files = import_files.pending(connection, job.id, after_id, BATCH_FILES)
            copies = [_stored_copy(connection, job.gallery_id, file) for file, _ in files]
        if not files:
            return
        for (file, size), copy in zip(files, copies, strict=True):
            listed = local.get(file.id)
            yield _Pending(gallery, file, None if copy else _read(service, file, size, listed))
            after_id = file.id


def _read(
    service: Service, file: FileRow, size: int, local: ListedFile | None
) -> bytes | Refusal | None:
    if local is None:
        with service.memory.for_copying(size), service.read() as connection:
            return import_files.content(connection, file.id)
    try:
        return read_file(service.memory, local)
    except Refusal as refusal:
        return refusal


def _examine(pending: _Pending) -> tuple[int, _Finding]:
    file, content = pending.file, pending.content
    if not isinstance(content, bytes):
        return file.id, content
    extractor = pending.gallery.extractor
    try:
        face = _face_of(extractor, file, content)
    except Refusal as refusal:
        # Without its traceback, which would keep the decoded image alive.
        return file.id, type(refusal)(refusal.detail)
    assert file.digest, "every file is hashed before any is enrolled"
    vectors = pending.gallery.vectors(content, face)
    return file.id, ExaminedPhoto(file.filename, content, file.digest, face, vectors)


def _face_of(extractor: vision.Extractor, file: FileRow, content: bytes) -> vision.Face:
    if file.box:
        return stored_face(extractor, content, vision.Box(**file.box), thumbnail=True)
    return enrollable_face(extractor, content, stranger=file.is_stranger, thumbnail=True)


def _stored_copy(connection: Connection, gallery_id: int, file: FileRow) -> ImageRow | None:
    if file.is_stranger or not file.name or not file.digest:
        return None
    subject_id = file.subject_id
    if subject_id is None and (subject := subjects.named(connection, gallery_id, file.name)):
        subject_id = subject.id
    return images.duplicate_of(connection, subject_id, file.digest) if subject_id else None


def _store_batch(service: Service, lease: Lease, batch: dict[int, _Finding]) -> None:
    photos = [finding for finding in batch.values() if isinstance(finding, ExaminedPhoto)]
    with enrollment.enrolling(service, lease.job.gallery_id, photos) as change:
        lease.confirm(change.connection)
        # Read again under the gallery's lock: an erasure or a rename may have come in between.
        files = import_files.still_pending(change.connection, batch)
        outcomes = {
            row_id: _outcome(change, files[row_id], finding) | {"content": None}
            for row_id, finding in batch.items()
            if row_id in files
        }
        import_files.update(change.connection, outcomes)


def _outcome(change: Change, file: FileRow, finding: _Finding) -> dict[str, Any]:
    if isinstance(finding, Refusal):
        return refused(finding)
    image, duplicate = _enroll(change, file, finding)
    outcome = "duplicate" if duplicate else "enrolled"
    return {"outcome": outcome, "subject_id": image.subject_id, "image_id": image.id}


def _enroll(change: Change, file: FileRow, photo: ExaminedPhoto | None) -> tuple[ImageRow, bool]:
    if photo is None:
        image = _stored_copy(change.connection, change.gallery.id, file)
        assert image is not None, "deleting an image also deletes its copies in imports"
        return image, True
    if file.is_stranger:
        return enrollment.add_stranger(change, file.name, photo)
    subject_id = file.subject_id or enrollment.subject_for(change, file.name or "").id
    return enrollment.add_to_subject(change, subject_id, photo)
