"""List, read, create and change subjects."""

from dataclasses import replace

from sqlalchemy import Connection

from facespace.errors import AlreadyExists, InvalidRequest
from facespace.service.features.indexes import NOTHING_LOADED
from facespace.service.galleries.changes import Change, changing
from facespace.service.galleries.deletions import Deletions, record_former_name
from facespace.service.monitoring import access_entry
from facespace.service.runtime.records import Page
from facespace.service.runtime.service import Service
from facespace.service.subjects import moving
from facespace.service.subjects.details import Details, as_merge_patch, checked_details
from facespace.service.subjects.directory import Directories, Order
from facespace.service.subjects.enrollment import subject_for
from facespace.service.subjects.finding import Reference, find
from facespace.service.subjects.records import Image, Subject, SubjectSummary
from facespace.service.text.names import checked_name
from facespace.store import images, import_files, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import SubjectRow

_NAME_TAKEN = "A subject of that name exists already. Choose another name."


def page(
    service: Service,
    gallery: GalleryRow,
    limit: int,
    offset: int,
    *,
    search: str = "",
    order: Order = "enrolled",
) -> Page[SubjectSummary]:
    if not search and order == "enrolled":
        with service.read() as connection:
            rows, total = subjects.page(connection, gallery.id, limit, offset)
            return Page(items=_summaries(connection, gallery, rows), total=total)
    with service.cache(Directories).current(gallery.id) as (directory, connection):
        found = directory.find(search, order)
        shown = found[offset : offset + limit]
        by_id = subjects.with_ids(connection, shown)
        rows = [by_id[each] for each in shown]
        return Page(items=_summaries(connection, gallery, rows), total=len(found))


def _summaries(
    connection: Connection, gallery: GalleryRow, rows: list[SubjectRow]
) -> list[SubjectSummary]:
    firsts = images.first_of_each(connection, [row.id for row in rows])
    return [SubjectSummary.of(row, gallery, first_image=firsts.get(row.id)) for row in rows]


def names(service: Service, gallery: GalleryRow) -> list[str]:
    """Every subject's name, in the order of enrollment, for clients that can't page."""
    with service.read() as connection:
        everyone = dict(subjects.changed_since(connection, gallery.id, NOTHING_LOADED))
    return [identity.name for _, identity in sorted(everyone.items()) if identity]


def get(service: Service, gallery: GalleryRow, who: Reference) -> Subject:
    with service.read() as connection:
        return record(connection, gallery, find(connection, gallery.id, who))


def create(
    service: Service, gallery: GalleryRow, name: str, details: Details | None = None
) -> Subject:
    """Create a subject who has no image yet."""
    name = checked_name(name, "subject's name")
    with changing(service, gallery.id) as change:
        Deletions(change, gallery).refuse(name)
        if subjects.named(change.connection, gallery.id, name):
            raise AlreadyExists(_NAME_TAKEN)
        subject = describe(change, subject_for(change, name), details or {})
        return record(change.connection, gallery, subject)


def describe(change: Change, subject: SubjectRow, details: Details) -> SubjectRow:
    details = checked_details(details)
    described = replace(subject, **details)
    # As text, since Python takes 1, 1.0 and true for equal.
    if repr(described) != repr(subject):
        subjects.update(change.connection, subject.id, revision=change.revision, **details)
    return described


def update(
    service: Service,
    gallery: GalleryRow,
    who: Reference,
    details: Details | None = None,
    *,
    name: str | None = None,
    merge: bool = False,
    is_merge_patch: bool = False,
) -> Subject:
    """With `merge`, a subject that has the new name already takes over this one's images."""
    name = None if name is None else checked_name(name, "subject's name")
    with changing(service, gallery.id) as change:
        if name is not None:
            Deletions(change, gallery).refuse(name)
        subject = find(change.connection, gallery.id, who)
        if name is not None:
            _rename(change, subject, name, merge)
            subject = find(change.connection, gallery.id, name)
        if details and is_merge_patch:
            details = as_merge_patch(subject, details)
        return record(change.connection, gallery, describe(change, subject, details or {}))


def merge_into(service: Service, gallery: GalleryRow, who: Reference, kept: Reference) -> Subject:
    """Merge two subjects. Unlike a rename with `merge`, this is refused if `kept` is gone."""
    with changing(service, gallery.id) as change:
        subject, target = (find(change.connection, gallery.id, each) for each in (who, kept))
        if subject.id == target.id:
            raise InvalidRequest("A subject can't be merged into itself.")
        _give_up_name(change, subject, target)
        moving.merge(change, subject, target)
        return record(change.connection, gallery, find(change.connection, gallery.id, kept))


def _rename(change: Change, subject: SubjectRow, name: str, merge: bool) -> None:
    target = subjects.named(change.connection, change.gallery.id, name) or subject
    if target.id != subject.id and not merge:
        raise AlreadyExists(_NAME_TAKEN)
    _give_up_name(change, subject, target)
    if target.id == subject.id:
        subjects.update(change.connection, subject.id, revision=change.revision, name=name)
    else:
        moving.merge(change, subject, target)


def _give_up_name(change: Change, subject: SubjectRow, successor: SubjectRow) -> None:
    record_former_name(change, subject, successor.id)
    # Import rows hold the old name. Link them by id, so that an erasure still finds them.
    connection = change.connection
    files = import_files.of_subject(connection, change.gallery.id, subject.id, subject.name)
    import_files.update(connection, {file.id: {"subject_id": successor.id} for file in files})


def record(connection: Connection, gallery: GalleryRow, subject: SubjectRow) -> Subject:
    access_entry.note_subject(subject.id)
    own = [Image.of(row) for row in images.of_subject(connection, subject.id)]
    return Subject.of(subject, gallery, first_image=own[0].id if own else None, images=own)
