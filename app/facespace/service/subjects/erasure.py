"""An erasure's part in subjects and images: their rows go, and the removal is recorded."""

from collections.abc import Sequence

from facespace.service.galleries.changes import Change
from facespace.store import images, removals, subjects
from facespace.store.images import ImageRow
from facespace.store.subjects import SubjectRow


def erase_images(change: Change, erased: Sequence[ImageRow]) -> None:
    connection, image = change.connection, erased[0]
    if image.is_stranger:
        subjects.delete(connection, image.subject_id)
        _record(change, [image.subject_id], None)
        change.count(strangers=-1)
        return
    images.delete(connection, [each.id for each in erased])
    subjects.recount(connection, image.subject_id, change.revision)
    _record(change, [], min(each.revision for each in erased))
    change.count(images=-len(erased))


def erase_subject(change: Change, subject: SubjectRow) -> None:
    _record(change, [subject.id], images.oldest_revision(change.connection, subject.id))
    subjects.delete(change.connection, subject.id)
    change.count(subjects=-1, images=-subject.image_count)


def erase_everyone(change: Change) -> None:
    _record(change, subjects.delete_all(change.connection, change.gallery.id), oldest_revision=0)
    change.set(subject_count=0, image_count=0, stranger_count=0)


def _record(change: Change, subject_ids: Sequence[int], oldest_revision: int | None) -> None:
    gallery_id = change.gallery.id
    removals.record(change.connection, gallery_id, change.revision, subject_ids, oldest_revision)
