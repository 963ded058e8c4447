"""Find the subject that a request means, by name or by id."""

from dataclasses import dataclass

from sqlalchemy import Connection

from facespace.errors import AmbiguousId, InvalidRequest, NotFound
from facespace.service.features.indexes import Indexes
from facespace.service.monitoring import access_entry
from facespace.service.runtime.service import Service
from facespace.service.text.names import checked_name
from facespace.store import galleries, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.names import same_name
from facespace.store.subjects import SubjectRow

_NO_SUCH_ID = "There is no subject with that id. They may have been erased or merged."


@dataclass(frozen=True)
class ById:
    """The id that users see. Text that is no UUID is simply nobody's."""

    uuid: str


Reference = str | ById
"""A plain string is a name."""


def reference(name: str | None, subject_id: str | None) -> Reference:
    """The subject that a request's `subject` or `subject_id` means."""
    if subject_id and not name:
        return ById(subject_id)
    if name and not subject_id:
        return checked_name(name, "subject's name")
    raise InvalidRequest("Give `subject` or `subject_id`" + (", not both." if name else "."))


def _holders(connection: Connection, who: ById) -> list[SubjectRow]:
    """The subject in each gallery that has it, oldest first."""
    return subjects.with_uuid(connection, who.uuid.strip().lower())


def look_up(connection: Connection, gallery_id: int, who: Reference) -> SubjectRow | None:
    if isinstance(who, str):
        return subjects.named(connection, gallery_id, who)
    return next((row for row in _holders(connection, who) if row.gallery_id == gallery_id), None)


def find(connection: Connection, gallery_id: int, who: Reference) -> SubjectRow:
    subject = look_up(connection, gallery_id, who)
    if subject is None:
        raise missing(who)
    access_entry.note_subject(subject.id)
    return subject


def follow(
    service: Service, connection: Connection, gallery_id: int, uuid: str
) -> SubjectRow | None:
    """Find a subject whom this process named earlier, or the subject they were merged into.

    None means that they may have been erased.
    """
    if subject := look_up(connection, gallery_id, ById(uuid)):
        return subject
    successor_id = service.cache(Indexes).successor_of(gallery_id, uuid)
    return subjects.get(connection, successor_id) if successor_id else None


def galleries_with(
    service: Service, who: ById, reach: int | None, name: str | None
) -> list[GalleryRow]:
    """The galleries that have the subject, in the order in which they got it.

    `reach` is the id of the only gallery that the caller may know of, and `name` narrows it too.
    """
    with service.read() as connection:
        ids = [row.gallery_id for row in _holders(connection, who)]
        rows = [galleries.get(connection, each) for each in ids if reach in (None, each)]
    return [row for row in rows if row and (name is None or same_name(row.name, name))]


def at_least_one(found: list[GalleryRow]) -> list[GalleryRow]:
    if not found:
        raise NotFound(_NO_SUCH_ID)
    return found


def only_one(found: list[GalleryRow]) -> GalleryRow:
    """A change never guesses which copy of a subject is meant."""
    if len(at_least_one(found)) > 1:
        names = [each.name for each in found]
        raise AmbiguousId(
            f"An export took this subject to several galleries: {', '.join(names)}. Say which is "
            "meant, with `?gallery=`.",
            galleries=names,
        )
    return found[0]


def missing(who: Reference) -> NotFound:
    if isinstance(who, str):
        return NotFound("The gallery has no subject of that name. Check the spelling.")
    return NotFound(_NO_SUCH_ID)
