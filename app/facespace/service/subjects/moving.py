"""Give images to another subject: one of them, or all in a merge."""

from sqlalchemy import Connection

from facespace.service.galleries.changes import Change, changing
from facespace.service.runtime.service import Service
from facespace.service.subjects.details import joined
from facespace.service.subjects.enrollment import copies_of, has_other_face, recipient
from facespace.service.subjects.finding import Reference
from facespace.service.subjects.images import find
from facespace.service.subjects.records import MovedImage
from facespace.store import access_log, dismissals, images, import_files, subjects, visits
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.subjects import SubjectRow


def move_image(service: Service, gallery: GalleryRow, image_id: str, to: Reference) -> MovedImage:
    """Give an image to a subject. If it was a known stranger's, that stranger becomes the subject.

    The move is a correction, so it is never questioned as an enrollment would be.
    """
    with changing(service, gallery.id) as change:
        image = find(change.connection, gallery.id, image_id)
        target = recipient(change, gallery, to, [image.digest])
        kept = image if image.subject_id == target.id else _move(change, image, target)
    return MovedImage.of(
        kept, duplicate=kept.id != image.id, subject=target.name, subject_id=target.uuid
    )


def merge(change: Change, subject: SubjectRow, target: SubjectRow) -> None:
    """Merge `subject` into `target`, which keeps its id and details, and gains those it lacks."""
    connection, details = change.connection, joined(target, subject)
    access_log.move_all(connection, subject.id, target.id)
    _give_visits(change, subject.id, target)
    for image in images.of_subject(connection, subject.id):
        if _give(connection, image, target).id != image.id:
            change.count(images=-1)
    subjects.update(connection, target.id, revision=change.revision, **details)
    subjects.recount(connection, [target.id], change.revision)
    _remove(change, subject.id, target)
    change.count(subjects=-1)


def _move(change: Change, image: ImageRow, target: SubjectRow) -> ImageRow:
    connection, gallery_id = change.connection, change.gallery.id
    same_photo = images.duplicate_of(connection, target.id, image.digest)
    if same_photo and not copies_of(connection, image, target.id):
        raise has_other_face(same_photo)
    files = import_files.of_subject(
        connection, gallery_id, image.subject_id, image.subject_name or ""
    )
    if image.is_stranger:
        _give_visits(change, image.subject_id, target)
        # No model has been trained on it.
        image = images.redate(connection, image, change.revision)
        own = [file for file in files if file.subject_id == image.subject_id]
        import_files.update(connection, {file.id: {"subject_id": target.id} for file in own})
    else:
        # An import that is under way must not file the photo under the wrong name again.
        done = {"outcome": "duplicate", "image_id": image.id, "content": None}
        waiting = [file for file in files if file.digest == image.digest and not file.outcome]
        import_files.update(connection, {file.id: done for file in waiting})

    dismissals.delete_of_image(connection, image.id)
    kept = _give(connection, image, target)
    change.count(images=(kept.id == image.id) - (not image.is_stranger))
    subjects.recount(connection, [target.id, image.subject_id], change.revision)
    if image.is_stranger:
        _remove(change, image.subject_id, target)
        change.count(strangers=-1)
    return kept


def _give(connection: Connection, image: ImageRow, target: SubjectRow) -> ImageRow:
    """Move the image and return it. If the target has a copy already, keep and return that."""
    copies = copies_of(connection, image, target.id)
    if not copies:
        images.move(connection, image.id, target.id)
        visits.follow_image(connection, image.id, image.id, target.id)
        return image
    # Erasing the one that stays must also erase the models that saw the other.
    images.redate(connection, copies[0], min(image.revision, copies[0].revision))
    import_files.relink(connection, image.id, copies[0].id)
    visits.follow_image(connection, image.id, copies[0].id, target.id)
    images.delete(connection, [image.id])
    return copies[0]


def _give_visits(change: Change, subject_id: int, target: SubjectRow) -> None:
    theirs = visits.ids(change.connection, change.gallery.id, subject_id)
    visits.assign(change.connection, theirs, target.id, "subject")


def _remove(change: Change, subject_id: int, successor: SubjectRow) -> None:
    """Remove a subject whose images now are the successor's. No model is erased."""
    subjects.delete(change.connection, [subject_id])
    change.log("merged", [subject_id], successor_id=successor.id)
