"""Make an unknown visitor a subject, or a known stranger. Their kept faces then go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from facespace import vision
from facespace.errors import NotFound
from facespace.service.galleries.changes import Change
from facespace.service.runtime.records import moment
from facespace.service.runtime.service import Service
from facespace.service.subjects import enrollment
from facespace.service.subjects.enrollment import ExaminedPhoto, Upload
from facespace.service.subjects.finding import Reference
from facespace.service.subjects.records import Enrollment, KnownStranger
from facespace.service.unknown import visitors
from facespace.store import unknown_faces
from facespace.store.galleries import GalleryRow


def name(
    service: Service,
    gallery: GalleryRow,
    visitor: str,
    who: Reference,
    face_ids: Sequence[str] | None = None,
    *,
    force: bool = False,
) -> Enrollment:
    chosen = _Chosen.of(service, gallery, visitor, face_ids)
    enrolled = enrollment.enroll(
        service, gallery, who, chosen.photos, force=force, also=chosen.release
    )
    service.scrub_due.set()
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
    chosen = _Chosen.of(service, gallery, visitor, [face_id] if face_id else None)
    best = chosen.photos[0]
    stranger = enrollment.enroll_stranger(
        service, gallery, label, best, force=force, also=chosen.release
    )
    service.scrub_due.set()
    return stranger


@dataclass(frozen=True)
class _Chosen:
    photos: list[ExaminedPhoto]
    """The faces to enroll, best first."""
    ids: list[int]
    """The kept faces that the photos were made from."""
    all_ids: list[int]
    """Every kept face of the visitor."""

    @classmethod
    def of(
        cls, service: Service, gallery: GalleryRow, visitor: str, face_ids: Sequence[str] | None
    ) -> Self:
        all_ids = visitors.with_unlisted(service, gallery, visitor)
        with service.read() as connection:
            pictures = visitors.pictures(connection, gallery, visitor, face_ids)
        photos = [
            enrollment.examine(
                service,
                gallery,
                Upload(f"visit {moment(face.started_at):%Y-%m-%d %H%M%S}.jpg", content),
                vision.Box(**face.box),
            )
            for face, content in pictures
        ]
        return cls(photos, [face.id for face, _ in pictures], all_ids)

    def release(self, change: Change) -> None:
        """Delete the kept faces as they are enrolled, so that one erased meanwhile stays erased."""
        if unknown_faces.delete(change.connection, self.ids) < len(self.ids):
            raise NotFound(visitors.GONE)
        unknown_faces.delete(change.connection, self.all_ids)
