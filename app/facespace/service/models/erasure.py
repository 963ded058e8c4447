"""An erasure's part in models, whose arrays can give back the faces that they were trained on."""

from collections.abc import Sequence

from facespace.service.galleries.changes import Change
from facespace.store import images, models
from facespace.store.images import ImageRow
from facespace.store.subjects import SubjectRow


def erase_images(change: Change, erased: Sequence[ImageRow]) -> None:
    if not erased[0].is_stranger:  # no model is trained on known strangers
        oldest_revision = min(image.revision for image in erased)
        models.erase_from(change.connection, change.gallery.id, oldest_revision)


def erase_subject(change: Change, subject: SubjectRow) -> None:
    oldest_revision = images.oldest_revision(change.connection, subject.id)
    if oldest_revision is not None:
        models.erase_from(change.connection, change.gallery.id, oldest_revision)


def erase_everyone(change: Change) -> None:
    models.erase_from(change.connection, change.gallery.id, 0)
