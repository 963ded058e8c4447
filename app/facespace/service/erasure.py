"""Delete images, subjects and galleries, so that nothing of them is left."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from facespace.errors import NotFound
from facespace.service.galleries import deletions
from facespace.service.galleries.changes import Change, changing
from facespace.service.models import erasure as in_models
from facespace.service.runtime.service import Service
from facespace.service.subjects import erasure as in_subjects
from facespace.service.subjects.catalog import NO_SUCH_SUBJECT
from facespace.service.subjects.enrollment import copies_of
from facespace.service.subjects.images import find as find_image
from facespace.service.transfer import erasure as in_imports
from facespace.store import galleries, images, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.subjects import SubjectRow


class Part(Protocol):
    """The `erasure` module of a folder that holds something about people."""

    def erase_images(self, change: Change, erased: Sequence[ImageRow]) -> None:
        """They are all of one subject, or one known stranger's."""

    def erase_subject(self, change: Change, subject: SubjectRow) -> None: ...

    def erase_everyone(self, change: Change) -> None: ...


class Erased(NamedTuple):
    name: str
    image_count: int


# Subjects come last, because the others find their rows through them.
_PARTS: tuple[Part, ...] = (in_imports, in_models, in_subjects)


def delete_image(
    service: Service, gallery: GalleryRow, image_id: str, *, stranger: bool | None = None
) -> ImageRow:
    """`stranger` says which kind of image is meant; None takes either."""
    with _erasing(service, gallery) as change:
        image = find_image(change.connection, gallery.id, image_id)
        if stranger not in (None, image.is_stranger):
            kind = "known stranger" if stranger else "subject's image"
            raise NotFound(f"The gallery has no {kind} with that id.")
        _erase_images(change, [image])
    return image


def delete_images(
    service: Service, gallery: GalleryRow, image_ids: Sequence[str]
) -> list[ImageRow]:
    """Delete those of the subjects' images that exist."""
    with _erasing(service, gallery) as change:
        found = images.find_all(change.connection, gallery.id, image_ids)
        deleted = [image for image in found if not image.is_stranger]
        _erase_images(change, deleted)
    return deleted


def _erase_images(change: Change, erased: Sequence[ImageRow]) -> None:
    by_subject: dict[int, dict[int, ImageRow]] = defaultdict(dict)
    for image in erased:
        # A merge under release 0.1.0 may have left the subject with the same photo twice.
        for copy in copies_of(change.connection, image, image.subject_id):
            by_subject[image.subject_id][copy.id] = copy
    if erased:
        deletions.record_images(change, erased)
    for of_one in by_subject.values():
        for part in _PARTS:
            part.erase_images(change, list(of_one.values()))


def delete_subject(service: Service, gallery: GalleryRow, name: str) -> Erased:
    """A name that nothing holds is not found. An upload that is under way still can't add it."""
    with _erasing(service, gallery) as change:
        deletions.record_name(change, name)
        if subject := subjects.named(change.connection, gallery.id, name):
            for part in _PARTS:
                part.erase_subject(change, subject)
            return Erased(subject.name, subject.image_count)
        if in_imports.erase_name(change, name):
            return Erased(name, 0)
    raise NotFound(NO_SUCH_SUBJECT)


def empty_gallery(service: Service, gallery: GalleryRow) -> int:
    """Delete every subject and known stranger. Returns how many subjects there were."""
    with _erasing(service, gallery) as change:
        subject_count = change.gallery.subject_count
        deletions.record_everyone(change)
        for part in _PARTS:
            part.erase_everyone(change)
    return subject_count


def delete_gallery(service: Service, gallery: GalleryRow) -> None:
    """Its jobs, models and the keys tied to it go with it."""
    with service.write() as connection:
        galleries.delete(connection, gallery.id)
    service.scrub()


@contextmanager
def _erasing(service: Service, gallery: GalleryRow) -> Iterator[Change]:
    with changing(service, gallery.id) as change:
        yield change
    service.scrub()
