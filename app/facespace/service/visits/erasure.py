"""An erasure's part in the log. One person's visits go with their row, by its foreign key."""

from collections.abc import Sequence

from facespace.service.galleries.changes import Change
from facespace.service.runtime.service import Service
from facespace.service.visits.expiry import delete_in_pieces
from facespace.store import unknown_faces, visits
from facespace.store.images import ImageRow
from facespace.store.subjects import SubjectRow


def erase_images(change: Change, erased: Sequence[ImageRow]) -> None:
    """A subject who loses an image still came when they did."""


def erase_subject(change: Change, subject: SubjectRow) -> None:
    """The foreign key does it."""


def erase_everyone(change: Change) -> None:
    visits.delete_all(change.connection, change.gallery.id)


def thin_out(service: Service, gallery_id: int, subject_id: int | None = None) -> None:
    """On a full disk: one subject's visits, or all visits and kept faces, a few at a time."""
    with service.read() as connection:
        faces = [] if subject_id else unknown_faces.ids(connection, gallery_id)
        logged = visits.ids(connection, gallery_id, subject_id)
    delete_in_pieces(service, gallery_id, faces, unknown_faces.delete)
    delete_in_pieces(service, gallery_id, logged, visits.delete)
