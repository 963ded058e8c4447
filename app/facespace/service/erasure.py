"""Delete images, subjects and galleries, so that nothing of them is left."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from sqlalchemy import Connection

from facespace.errors import NotFound
from facespace.service.galleries import deletions
from facespace.service.galleries.changes import Change, changing
from facespace.service.models import erasure as in_models
from facespace.service.runtime.erasing import Item, erase, in_pieces
from facespace.service.runtime.service import Service
from facespace.service.subjects import erasure as in_subjects
from facespace.service.subjects.enrollment import copies_of
from facespace.service.subjects.finding import Reference, look_up, missing
from facespace.service.transfer import erasure as in_imports
from facespace.service.unknown import erasure as in_unknown
from facespace.service.visits import erasure as in_log
from facespace.store import galleries, images, import_files, models, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.import_files import FileRow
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
_PARTS: tuple[Part, ...] = (in_imports, in_models, in_unknown, in_log, in_subjects)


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
    """Delete those that exist and are of that kind."""
    thinned: list[ImageRow] = []

    def find(connection: Connection) -> list[ImageRow]:
        found = images.find_all(connection, gallery.id, image_ids)
        return [image for image in found if stranger in (None, image.is_stranger)]

    def delete() -> list[ImageRow]:
        with changing(service, gallery.id) as change:
            _erase_images(change, found := find(change.connection))
        return thinned + found

    def thin_out() -> None:
        with service.read() as connection:
            thinned.extend(find(connection))
        _thin_out(service, gallery, thinned, [])

    in_unknown.prepare(service, gallery)
    return erase(service, delete, thin_out)


def delete_subject(service: Service, gallery: GalleryRow, who: Reference) -> Erased:
    """A name that nothing holds is not found. An upload that is under way still can't add it."""
    thinned: list[ImageRow] = []

    def delete() -> Erased:
        with changing(service, gallery.id) as change:
            if subject := look_up(change.connection, gallery.id, who):
                deletions.record_subject(change, subject)
                _erase_subjects(change, [subject.id])
                return Erased(subject.name, subject.image_count + len(thinned))
            if isinstance(who, str):
                deletions.record_name(change, who)
                if in_imports.erase_name(change, who):
                    return Erased(who, 0)
        raise missing(who)

    def thin_out() -> None:
        with service.read() as connection:
            name = who if isinstance(who, str) else ""
            if subject := look_up(connection, gallery.id, who):
                name = subject.name
                thinned.extend(images.of_subject(connection, subject.id))
            files = import_files.with_name(connection, gallery.id, name)
        if subject:
            in_log.thin_out(service, gallery.id, subject.id)
        # The last row stays, so that the name is still found.
        _thin_out(service, gallery, thinned, files[:-1])

    in_unknown.prepare(service, gallery)
    return erase(service, delete, thin_out)


def empty_gallery(service: Service, gallery: GalleryRow) -> int:
    """Delete every subject and known stranger. Returns how many subjects there were."""
    thinned: list[int] = []

    def delete() -> int:
        with changing(service, gallery.id) as change:
            subject_count = change.gallery.subject_count
            deletions.record_everyone(change)
            for part in _PARTS:
                part.erase_everyone(change)
        return subject_count + len(thinned)

    return erase(service, delete, lambda: thinned.extend(_thin_out_gallery(service, gallery)))


def delete_gallery(service: Service, gallery: GalleryRow) -> None:
    """Its jobs, models and the keys tied to it go with it."""

    def delete() -> None:
        with service.write() as connection:
            galleries.delete(connection, gallery.id)

    erase(service, delete, lambda: _thin_out_gallery(service, gallery))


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


def _erase_subjects(change: Change, subject_ids: Sequence[int]) -> None:
    for subject_id in subject_ids:
        if subject := subjects.get(change.connection, subject_id):
            for part in _PARTS:
                part.erase_subject(change, subject)


def _thin_out(
    service: Service, gallery: GalleryRow, doomed: Sequence[ImageRow], files: Sequence[FileRow]
) -> None:
    """Delete files of imports, images and the models that saw them, a few at a time."""
    revisions = [image.revision for image in doomed if not image.is_stranger]
    with service.read() as connection:
        parts = models.parts_since(connection, gallery.id, min(revisions)) if revisions else []
    _in_pieces(
        service, gallery, files, lambda change, some: import_files.delete(change.connection, some)
    )
    _in_pieces(
        service, gallery, parts, lambda change, some: models.erase_parts(change.connection, some)
    )
    _in_pieces(service, gallery, doomed, _erase_images)


def _thin_out_gallery(service: Service, gallery: GalleryRow) -> list[int]:
    """Returns the subjects that it deleted."""
    with service.read() as connection:
        doomed = images.of_gallery(connection, gallery.id)
        files = import_files.of_gallery(connection, gallery.id)
        subject_ids = [each.id for each in subjects.of_gallery(connection, gallery.id)]
    in_log.thin_out(service, gallery.id)
    _thin_out(service, gallery, doomed, files)
    _in_pieces(service, gallery, subject_ids, _erase_subjects)
    return subject_ids


def _in_pieces(
    service: Service,
    gallery: GalleryRow,
    items: Sequence[Item],
    delete: Callable[[Change, Sequence[Item]], None],
) -> None:
    def in_one_change(some: Sequence[Item]) -> None:
        with changing(service, gallery.id) as change:
            change.refit_if_due = False  # a new model would take the room that is being made
            delete(change, some)

    in_pieces(service, items, in_one_change)
