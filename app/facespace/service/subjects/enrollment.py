"""Add photos to a gallery, as a subject's or as a known stranger's."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Self

from sqlalchemy import Connection

from facespace import vision
from facespace.errors import AlreadyExists, Refusal
from facespace.service.features.enrollable import (
    SAME_FACE_OVERLAP,
    enrollable_face,
)
from facespace.service.features.opening import OpenGallery, open_gallery
from facespace.service.features.recompute import vector_at
from facespace.service.features.stored import require_current
from facespace.service.galleries.changes import Change, changing, is_moving
from facespace.service.galleries.deletions import Deletions
from facespace.service.monitoring import access_entry
from facespace.service.runtime.service import Service
from facespace.service.subjects.finding import ById, Reference, find
from facespace.service.subjects.questioning import load_ahead, question
from facespace.service.subjects.records import Enrollment, Image, KnownStranger
from facespace.service.text.names import checked_name, checked_text, clean_filename
from facespace.store import features, images, subjects, thumbnails
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.subjects import SubjectRow


@dataclass(frozen=True)
class Upload:
    filename: str
    content: bytes


@dataclass(frozen=True)
class ExaminedPhoto:
    """A photo, and the face in it that is to be enrolled."""

    filename: str
    content: bytes
    digest: bytes
    face: vision.Face
    vectors: dict[str, bytes | None]
    """Its features as they are stored, by the key of each space."""

    @classmethod
    def of(cls, gallery: OpenGallery, filename: str, content: bytes, face: vision.Face) -> Self:
        return cls(filename, content, digest_of(content), face, gallery.vectors(content, face))


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def examine(
    service: Service,
    gallery: GalleryRow,
    upload: Upload,
    face: int | vision.Box | None = None,
    *,
    stranger: bool = False,
) -> ExaminedPhoto:
    """Find the face to enroll. Nothing is stored yet, and a refusal names the file."""
    opened = open_gallery(service, gallery)
    extractor = opened.extractor
    filename = clean_filename(upload.filename)
    try:
        chosen = enrollable_face(extractor, upload.content, face, stranger=stranger, thumbnail=True)
    except Refusal as refusal:
        raise refusal.about_file(filename) from None
    return ExaminedPhoto.of(opened, filename, upload.content, chosen)


@contextmanager
def enrolling(
    service: Service, gallery_id: int, photos: Sequence[ExaminedPhoto]
) -> Iterator[Change]:
    """A change that can store the photos, even if the gallery switched since they were read."""
    largest = max((len(each.content) for each in photos), default=0)
    while True:
        copying = service.memory.for_copying(largest)
        with copying, changing(service, gallery_id) as change:
            lacking = [each for each in photos if change.gallery.space not in each.vectors]
            if not lacking:
                yield change
                return
        opened = open_gallery(service, change.gallery)
        for each in lacking:
            with vision.patiently():
                vector = vector_at(opened.extractor, each.content, each.face.box)
            each.vectors[opened.row.space] = vector


def enroll(
    service: Service,
    gallery: GalleryRow,
    who: Reference,
    photos: Sequence[ExaminedPhoto],
    *,
    force: bool = False,
) -> Enrollment:
    """Stores all of the photos, or none. `gallery` is as it was when the request began."""
    if not force:
        load_ahead(service, gallery)
    with enrolling(service, gallery.id, photos) as change:
        return enroll_in(change, gallery, who, photos, force=force)


def enroll_in(
    change: Change,
    began: GalleryRow,
    who: Reference,
    photos: Sequence[ExaminedPhoto],
    *,
    force: bool,
    leaving: bytes | None = None,
) -> Enrollment:
    """`leaving` is the stored vector of an image that this change has deleted."""
    subject = recipient(change, began, who, [photo.digest for photo in photos])
    access_entry.note_subject(subject.id)
    if not force:
        question(change, subject.id, _new_to(change, subject.id, photos), leaving)
    stored = [add_to_subject(change, subject.id, photo) for photo in photos]
    for photo, (image, _) in zip(photos, stored, strict=True):
        if vision.Box(**image.box).overlap(photo.face.box) < SAME_FACE_OVERLAP:
            raise has_other_face(image).about_file(photo.filename)
    records = [Image.of(image, duplicate=duplicate) for image, duplicate in stored]
    return Enrollment(subject=subject.name, subject_id=subject.uuid, images=records)


def has_other_face(image: ImageRow) -> AlreadyExists:
    return AlreadyExists(
        f"The subject has this photo with another of its faces, as image {image.uuid}. "
        "To correct that, delete that image first."
    )


def _new_to(
    change: Change, subject_id: int, photos: Sequence[ExaminedPhoto]
) -> dict[int, ExaminedPhoto]:
    """The photos that the subject lacks, by position. A repeated request is not questioned."""
    return {
        position: photo
        for position, photo in enumerate(photos)
        if not images.duplicate_of(change.connection, subject_id, photo.digest)
    }


def enroll_stranger(
    service: Service,
    gallery: GalleryRow,
    label: str | None,
    photo: ExaminedPhoto,
    *,
    force: bool = False,
) -> KnownStranger:
    if not force:
        load_ahead(service, gallery)
    with enrolling(service, gallery.id, [photo]) as change:
        return enroll_stranger_in(change, gallery, label, photo, force=force)


def enroll_stranger_in(
    change: Change,
    began: GalleryRow,
    label: str | None,
    photo: ExaminedPhoto,
    *,
    force: bool,
    leaving: bytes | None = None,
) -> KnownStranger:
    label = checked_text(label, "label") if label and label.strip() else None
    Deletions(change, began).refuse(None, [photo.digest])
    if not force and not _known_stranger(change, photo):
        question(change, None, {0: photo}, leaving)
    image, duplicate = add_stranger(change, label, photo)
    return KnownStranger.of(image, duplicate=duplicate, label=image.subject_name)


def recipient(
    change: Change, began: GalleryRow, who: Reference, digests: Sequence[bytes] = ()
) -> SubjectRow:
    """The subject who is to get these photos. A name creates one if need be; an id never does."""
    if isinstance(who, ById):
        subject = find(change.connection, change.gallery.id, who)
        Deletions(change, began).refuse(subject.name, digests)
        return subject
    name = checked_name(who, "subject's name")
    Deletions(change, began).refuse(name, digests)
    return subject_for(change, name)


def subject_for(change: Change, name: str, uuid: str | None = None) -> SubjectRow:
    """The subject of that name, which is created if need be."""
    if subject := subjects.named(change.connection, change.gallery.id, name):
        return subject
    change.count(subjects=1)
    connection, gallery_id = change.connection, change.gallery.id
    return subjects.add(connection, gallery_id, name, change.revision, stranger=False, uuid=uuid)


def add_to_subject(change: Change, subject_id: int, photo: ExaminedPhoto) -> tuple[ImageRow, bool]:
    """The stored image, and whether it was there already."""
    if image := images.duplicate_of(change.connection, subject_id, photo.digest):
        return image, True
    subjects.count_new_image(change.connection, subject_id, change.revision)
    change.count(images=1)
    return _store(change, subject_id, photo), False


def copies_of(connection: Connection, image: ImageRow, subject_id: int) -> list[ImageRow]:
    """Find the subject's images that show the same face in the same photo as `image`."""
    box = vision.Box(**image.box)
    return [
        other
        for other in images.with_digest(connection, subject_id, image.digest)
        if other.id == image.id or vision.Box(**other.box).overlap(box) >= SAME_FACE_OVERLAP
    ]


def _known_stranger(change: Change, photo: ExaminedPhoto) -> ImageRow | None:
    # One photo may show several strangers, so a duplicate has the same bytes and the same box.
    for image in images.duplicates_in(
        change.connection, change.gallery.id, photo.digest, only_strangers=True
    ):
        if vision.Box(**image.box).overlap(photo.face.box) > 0.5:
            return image
    return None


def add_stranger(change: Change, label: str | None, photo: ExaminedPhoto) -> tuple[ImageRow, bool]:
    if image := _known_stranger(change, photo):
        return image, True
    connection, gallery_id = change.connection, change.gallery.id
    stranger = subjects.add(connection, gallery_id, label, change.revision, stranger=True)
    change.count(strangers=1)
    return _store(change, stranger.id, photo), False


def _store(change: Change, subject_id: int, photo: ExaminedPhoto) -> ImageRow:
    require_current(change.gallery)
    image = images.add(
        change.connection,
        subject_id=subject_id,
        revision=change.revision,
        digest=photo.digest,
        filename=photo.filename,
        box=asdict(photo.face.box),
        quality=photo.face.quality.model_dump(),
        content=photo.content,
    )
    if photo.face.thumbnail:
        thumbnails.put(change.connection, image.id, photo.face.thumbnail)
    for space, vector in photo.vectors.items():
        if space == change.gallery.space or is_moving(change.gallery):
            features.add(change.connection, space, {image.id: vector})
    return image
