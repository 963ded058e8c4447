"""List, read and rename subjects."""

from sqlalchemy import Connection

from facespace.errors import AlreadyExists, NotFound
from facespace.service.galleries.changes import Change, changing
from facespace.service.galleries.deletions import Deletions, record_former_name
from facespace.service.runtime.names import checked_name
from facespace.service.runtime.records import Page
from facespace.service.runtime.service import Service
from facespace.service.subjects.enrollment import copies_of, subject_for
from facespace.service.subjects.records import Image, Subject, SubjectSummary
from facespace.store import images, import_files, removals, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import SubjectRow

NO_SUCH_SUBJECT = "The gallery has no subject of that name. Check the spelling."
_ALL = 2**31 - 1
_NAME_TAKEN = "A subject of that name exists already. Choose another name."


def named(connection: Connection, gallery_id: int, name: str) -> SubjectRow:
    subject = subjects.named(connection, gallery_id, name)
    if subject is None:
        raise NotFound(NO_SUCH_SUBJECT)
    return subject


def page(
    service: Service,
    gallery: GalleryRow,
    limit: int,
    offset: int,
    *,
    search: str = "",
    by_name: bool = False,
) -> Page[SubjectSummary]:
    with service.read() as connection:
        rows, total = subjects.page(
            connection, gallery.id, limit, offset, search=search, by_name=by_name
        )
        firsts = images.first_of_each(connection, [row.id for row in rows])
    items = [
        SubjectSummary(name=row.name, image_count=row.image_count, first_image=firsts.get(row.id))
        for row in rows
    ]
    return Page(items=items, total=total)


def names(service: Service, gallery: GalleryRow) -> list[str]:
    """All at once, in the order of enrollment, for clients that can't page."""
    with service.read() as connection:
        rows, _ = subjects.page(connection, gallery.id, _ALL, 0)
    return [row.name for row in rows]


def get(service: Service, gallery: GalleryRow, name: str) -> Subject:
    with service.read() as connection:
        return _record(connection, named(connection, gallery.id, name))


def create(service: Service, gallery: GalleryRow, name: str) -> Subject:
    """A subject with no image yet."""
    name = checked_name(name, "subject's name")
    with changing(service, gallery.id) as change:
        Deletions(change, gallery).refuse(name)
        if subjects.named(change.connection, gallery.id, name):
            raise AlreadyExists(_NAME_TAKEN)
        return _record(change.connection, subject_for(change, name))


def rename(
    service: Service, gallery: GalleryRow, name: str, new_name: str, *, merge: bool = False
) -> Subject:
    """With `merge`, a subject that has the new name already takes over this one's images."""
    new_name = checked_name(new_name, "subject's name")
    with changing(service, gallery.id) as change:
        Deletions(change, gallery).refuse(new_name)
        connection = change.connection
        subject = named(connection, gallery.id, name)
        target = subjects.named(connection, gallery.id, new_name) or subject
        if target.id != subject.id and not merge:
            raise AlreadyExists(_NAME_TAKEN)
        record_former_name(change, subject, target.id)
        # Import rows hold the old name. Link them by id, so that an erasure still finds them.
        files = import_files.of_subject(connection, gallery.id, subject.id, subject.name)
        import_files.update(connection, {file.id: {"subject_id": target.id} for file in files})
        if target.id == subject.id:
            subjects.update(connection, subject.id, revision=change.revision, name=new_name)
        else:
            _merge(change, subject, target)
        return _record(connection, named(connection, gallery.id, new_name))


def _merge(change: Change, subject: SubjectRow, target: SubjectRow) -> None:
    connection = change.connection
    dropped = _drop_copies(connection, subject, target)
    images.move_all(connection, subject.id, target.id)
    subjects.update(
        connection,
        target.id,
        revision=change.revision,
        image_count=target.image_count + subject.image_count - dropped,
        enrolled_revision=images.oldest_revision(connection, target.id),
    )
    subjects.delete(connection, subject.id)
    removals.record(connection, change.gallery.id, change.revision, [subject.id], None)
    change.count(subjects=-1, images=-dropped)


def _drop_copies(connection: Connection, subject: SubjectRow, target: SubjectRow) -> int:
    """Delete the subject's images that the target has too, and say how many there were."""
    dropped = 0
    for image in images.of_subject(connection, subject.id):
        if copies := copies_of(connection, image, target.id):
            # Erasing the one that stays must also erase the models that saw the other.
            images.backdate(connection, copies[0].id, image.revision)
            import_files.relink(connection, image.id, copies[0].id)
            images.delete(connection, [image.id])
            dropped += 1
    return dropped


def _record(connection: Connection, subject: SubjectRow) -> Subject:
    rows = images.of_subject(connection, subject.id)
    return Subject(name=subject.name, images=[Image.of(row) for row in rows])
