"""Find the subject that a request means, by name or by id."""

from dataclasses import dataclass

from sqlalchemy import Connection

from facespace.errors import InvalidRequest, NotFound
from facespace.service.runtime.names import checked_name
from facespace.store import subjects
from facespace.store.subjects import SubjectRow


@dataclass(frozen=True)
class ById:
    """The id that users see. Text that is no UUID is simply nobody's."""

    uuid: str


Reference = str | ById
"""A plain string is a name."""


def reference(name: str | None, subject_id: str | None) -> Reference:
    """From a request's `subject` and `subject_id`."""
    if subject_id and not name:
        return ById(subject_id)
    if name and not subject_id:
        return checked_name(name, "subject's name")
    raise InvalidRequest("Give `subject` or `subject_id`" + (", not both." if name else "."))


def holders(connection: Connection, who: ById) -> list[SubjectRow]:
    """The subject in each gallery that has it, oldest first."""
    return subjects.with_uuid(connection, who.uuid.strip().lower())


def look_up(connection: Connection, gallery_id: int, who: Reference) -> SubjectRow | None:
    if isinstance(who, str):
        return subjects.named(connection, gallery_id, who)
    return next((row for row in holders(connection, who) if row.gallery_id == gallery_id), None)


def find(connection: Connection, gallery_id: int, who: Reference) -> SubjectRow:
    subject = look_up(connection, gallery_id, who)
    if subject is None:
        raise missing(who)
    return subject


def missing(who: Reference) -> NotFound:
    if isinstance(who, str):
        return NotFound("The gallery has no subject of that name. Check the spelling.")
    return NotFound("There is no subject with that id. They may have been erased or merged.")
