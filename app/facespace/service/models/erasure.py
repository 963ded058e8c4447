"""An erasure's part in models, whose arrays can give back the faces that they were trained on."""

from facespace.service.galleries.changes import Change
from facespace.store import images, models
from facespace.store.images import ImageRow
from facespace.store.subjects import SubjectRow


def erase_image(change: Change, image: ImageRow) -> None:
    if not image.is_stranger:  # no model is trained on known strangers
        models.erase_from(change.connection, change.gallery.id, image.revision)


def erase_subject(change: Change, subject: SubjectRow) -> None:
    oldest_revision = images.oldest_revision(change.connection, subject.id)
    if oldest_revision is not None:
        models.erase_from(change.connection, change.gallery.id, oldest_revision)


def erase_everyone(change: Change) -> None:
    models.erase_from(change.connection, change.gallery.id, 0)
