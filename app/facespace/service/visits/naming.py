"""Make an unknown visitor a subject, or a known stranger. Their logged visits become theirs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from facespace.errors import NotFound
from facespace.service.galleries.changes import Change
from facespace.service.runtime.service import Service
from facespace.service.subjects.enrollment import ExaminedPhoto, enroll_in, enroll_stranger_in
from facespace.service.subjects.finding import Reference
from facespace.service.subjects.records import Enrollment, KnownStranger
from facespace.service.unknown import visitors
from facespace.service.visits.correcting import correction, examined, give_visits, note_teaching
from facespace.store import pictures
from facespace.store.galleries import GalleryRow
from facespace.store.pictures import PictureRow


class _Naming(NamedTuple):
    change: Change
    photos: list[ExaminedPhoto]
    """The faces to enroll, best first."""
    chosen: list[PictureRow]
    """The pictures that the photos were made from."""
    all_faces: list[PictureRow]

    def note(self, image_ids: Sequence[str]) -> None:
        for face, image_id in zip(self.chosen, image_ids, strict=False):
            image = note_teaching(self.change, face.visit_id, image_id)
        give_visits(self.change, [face.visit_id for face in self.all_faces if face.visit_id], image)


def name(
    service: Service,
    gallery: GalleryRow,
    visitor: str,
    who: Reference,
    face_ids: Sequence[str] | None = None,
    *,
    force: bool = False,
) -> Enrollment:
    with _naming(service, gallery, visitor, face_ids) as naming:
        enrolled = enroll_in(naming.change, gallery, who, naming.photos, force=force)
        naming.note([image.id for image in enrolled.images])
        unlogged = [face.id for face in naming.all_faces if not face.visit_id]
        pictures.delete(naming.change.connection, unlogged)
    return enrolled


def make_stranger(
    service: Service,
    gallery: GalleryRow,
    visitor: str,
    label: str | None,
    face_id: str | None,
    *,
    force: bool = False,
) -> KnownStranger:
    with _naming(service, gallery, visitor, [face_id] if face_id else None) as naming:
        stranger = enroll_stranger_in(naming.change, gallery, label, naming.photos[0], force=force)
        naming.note([stranger.id])
        pictures.delete(naming.change.connection, [face.id for face in naming.all_faces])
    return stranger


@contextmanager
def _naming(
    service: Service, gallery: GalleryRow, visitor: str, face_ids: Sequence[str] | None
) -> Iterator[_Naming]:
    all_ids = set(visitors.with_unlisted(service, gallery, visitor))
    with service.read() as connection:
        found = visitors.faces_of(connection, gallery, visitor, face_ids)
    photos = [examined(service, gallery, jpeg, face.box, face.started_at) for face, jpeg in found]
    with correction(service, gallery, photos) as change:
        # Read again under the lock, so that a face that was erased meanwhile stays erased.
        now = {face.id: face for face in pictures.of_visitors(change.connection, gallery.id)}
        if any(face.id not in now for face, _ in found):
            raise NotFound(visitors.GONE)
        own = [face for face in now.values() if face.id in all_ids or face.visitor == visitor]
        yield _Naming(change, photos, [now[face.id] for face, _ in found], own)
