"""Delete the rows of images and subjects, and keep the gallery's counts and its log in step."""

from collections.abc import Sequence

from facespace.service.galleries.changes import Change
from facespace.service.runtime.erasing import Step, Steps
from facespace.store import images, models, subjects
from facespace.store.images import ImageOrigin, ImageRow


def images_and_models(change: Change, erased: Sequence[ImageRow | ImageOrigin]) -> Steps:
    """Models go first, since their arrays can give back the faces that they were trained on."""
    if erased:
        connection, oldest = change.connection, min(image.revision for image in erased)
        parts = models.parts_since(connection, change.gallery.id, oldest)
        yield Step(models.erase_parts, connection, parts)
        yield Step(_delete_images, change, erased)


def _delete_images(change: Change, erased: Sequence[ImageRow | ImageOrigin]) -> None:
    images.delete(change.connection, [image.id for image in erased])
    subjects.recount(change.connection, {image.subject_id for image in erased}, change.revision)
    change.log("erased", oldest_revision=min(image.revision for image in erased))
    change.count(images=-len(erased))


def delete(change: Change, subject_ids: Sequence[int]) -> None:
    """Delete subjects who have no image left, and known strangers with their one image."""
    strangers = subjects.delete(change.connection, subject_ids)
    change.log("erased", subject_ids)
    change.count(subjects=strangers - len(subject_ids), strangers=-strangers)
