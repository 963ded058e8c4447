"""Delete images, subjects and galleries, so that nothing of them is left.

Each deletion lists its rows from the outside in. Subjects come last, because the other rows are
found through them.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from facespace.errors import NotFound
from facespace.service.galleries import deletions
from facespace.service.galleries.changes import Change, erase
from facespace.service.monitoring import access_entry
from facespace.service.runtime.erasing import Step, Steps
from facespace.service.runtime.service import Service
from facespace.service.subjects import erasure as in_subjects
from facespace.service.subjects.enrollment import copies_of
from facespace.service.subjects.finding import Reference, look_up, missing
from facespace.service.transfer import erasure as in_imports
from facespace.service.unknown import erasure as in_unknown
from facespace.store import galleries, images, import_files, pictures, subjects, visits
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.import_files import FileRow
from facespace.store.subjects import SubjectRow


class Erased(NamedTuple):
    name: str
    image_count: int


class _Held(NamedTuple):
    """The subject with a name or an id, and their import files. Files may precede the subject."""

    subject: SubjectRow | None
    files: list[FileRow]


def delete_image(
    service: Service, gallery: GalleryRow, image_id: str, *, stranger: bool | None = None
) -> ImageRow:
    """`stranger` says which kind of image is meant; None takes either."""
    if deleted := delete_images(service, gallery, [image_id], stranger=stranger):
        return deleted[0]
    kind = {None: "image", True: "known stranger", False: "subject's image"}[stranger]
    raise NotFound(f"The gallery has no {kind} with that id.")


def delete_images(
    service: Service,
    gallery: GalleryRow,
    image_ids: Sequence[str],
    *,
    stranger: bool | None = False,
) -> list[ImageRow]:
    """Delete the images that exist and are of that kind."""

    def find(change: Change) -> list[ImageRow]:
        found = images.find_all(change.connection, gallery.id, image_ids)
        return [image for image in found if stranger in (None, image.is_stranger)]

    in_unknown.prepare(service, gallery)
    return erase(service, gallery.id, find, _images)


def delete_subject(service: Service, gallery: GalleryRow, who: Reference) -> Erased:
    """Erase a subject, and the import files under their name.

    A name that neither has is not found, but an upload that is under way still can't add it.
    """

    def find(change: Change) -> _Held:
        connection = change.connection
        if subject := look_up(connection, gallery.id, who):
            deletions.record_subject(change, subject)
            files = import_files.of_subject(connection, gallery.id, subject.id, subject.name)
            return _Held(subject, files)
        if isinstance(who, str):
            deletions.record_name(change, who)
            return _Held(None, import_files.with_name(connection, gallery.id, who))
        raise missing(who)

    in_unknown.prepare(service, gallery)
    subject, files = erase(service, gallery.id, find, _subject)
    if subject:
        return Erased(subject.name, subject.image_count)
    if files and isinstance(who, str):
        return Erased(who, 0)
    raise missing(who)


def empty_gallery(service: Service, gallery: GalleryRow) -> int:
    """Delete every subject and known stranger. Returns how many subjects there were."""
    return erase(service, gallery.id, lambda change: change.gallery, _everyone).subject_count


def delete_gallery(service: Service, gallery: GalleryRow) -> None:
    """The gallery's jobs, its models and the keys that are tied to it go with it."""

    def delete(change: Change, found: GalleryRow) -> Steps:
        yield from _everyone(change, found)
        galleries.delete(change.connection, found.id)

    erase(service, gallery.id, lambda change: change.gallery, delete)


def _images(change: Change, found: Sequence[ImageRow]) -> Steps:
    """Erase the images. A subject's visits stay, as they don't depend on any one image."""
    connection = change.connection
    if found:
        deletions.record_images(change, found)
    for subject_id, own in _with_copies(change, found).items():
        access_entry.note_subject(subject_id)
        in_imports.erase_images(change, own)
        subject = subjects.get(connection, subject_id)
        assert subject is not None
        if subject.image_count <= len(own):  # after the last image, nobody can recognise them
            in_unknown.erase_matches(change, subject_id)
        if subject.is_stranger:
            yield from _visits_and_row(change, subject)
        else:
            yield from in_subjects.images_and_models(change, own)


def _with_copies(change: Change, found: Sequence[ImageRow]) -> dict[int, list[ImageRow]]:
    """The images by subject, each after any copy of it, since the copies are found through it.

    A merge under release 0.1.0 may have left a subject with the same photo under two ids. No
    migration drops either, since a user may hold that id.
    """
    by_subject: dict[int, dict[int, ImageRow]] = defaultdict(dict)
    for image in found:
        for copy in copies_of(change.connection, image, image.subject_id):
            by_subject[image.subject_id][copy.id] = copy
    named = {image.id for image in found}
    return {
        subject_id: sorted(own.values(), key=lambda image: image.id in named)
        for subject_id, own in by_subject.items()
    }


def _subject(change: Change, held: _Held) -> Steps:
    yield Step(import_files.delete, change.connection, held.files)
    if subject := held.subject:
        in_unknown.erase_matches(change, subject.id)
        own = images.of_subject(change.connection, subject.id)
        yield from in_subjects.images_and_models(change, own)
        yield from _visits_and_row(change, subject)


def _visits_and_row(change: Change, subject: SubjectRow) -> Steps:
    connection = change.connection
    yield Step(visits.delete, connection, visits.ids(connection, subject.gallery_id, subject.id))
    in_subjects.delete(change, [subject.id])


def _everyone(change: Change, gallery: GalleryRow) -> Steps:
    connection = change.connection
    deletions.record_everyone(change)
    yield from in_imports.erase_all(change)
    yield Step(pictures.delete, connection, pictures.ids(connection, gallery.id))
    yield Step(visits.delete, connection, visits.ids(connection, gallery.id))
    yield from in_subjects.images_and_models(change, images.origins(connection, gallery.id))
    yield Step(in_subjects.delete, change, subjects.ids(connection, gallery.id))
