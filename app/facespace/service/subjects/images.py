"""Read stored images."""

from sqlalchemy import Connection

from facespace import vision
from facespace.core.arrays import Floats
from facespace.errors import NoFace, NotFound
from facespace.service.features.opening import OpenGallery
from facespace.service.features.originals import load_content
from facespace.service.features.stored import decode
from facespace.service.monitoring import access_entry
from facespace.service.runtime.records import Page
from facespace.service.runtime.service import Service
from facespace.service.subjects import finding
from facespace.service.subjects.enrollment import digest_of
from facespace.service.subjects.records import KnownStranger, StoredCopy, SubjectImage
from facespace.store import features, images, subjects, thumbnails
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow

_NO_SUCH_IMAGE = "The gallery has no image with that id."


def find(connection: Connection, gallery_id: int, image_id: str) -> ImageRow:
    image = images.find(connection, gallery_id, image_id)
    if image is None:
        raise NotFound(_NO_SUCH_IMAGE)
    access_entry.note_subject(image.subject_id)
    return image


def original(service: Service, gallery: GalleryRow, image_id: str) -> tuple[ImageRow, bytes]:
    with service.read() as connection:
        image = find(connection, gallery.id, image_id)
    content = load_content(service, image.id)
    if content is None:  # deleted during the wait for memory
        raise NotFound(_NO_SUCH_IMAGE)
    return image, content


def thumbnail(service: Service, gallery: GalleryRow, image_id: str, side: int) -> bytes:
    if side <= vision.KEPT_THUMBNAIL_SIDE:
        with service.read() as connection:
            kept = thumbnails.of_image(connection, find(connection, gallery.id, image_id).id)
        if kept:
            return vision.shrunk(kept, side)
    image, content = original(service, gallery, image_id)
    box, roll = vision.Box(**image.box), image.quality["roll"]
    return vision.thumbnail(content, box, side, service.memory, roll=roll)


def first_thumbnail(service: Service, gallery: GalleryRow, subject_id: str, side: int) -> bytes:
    with service.read() as connection:
        subject = finding.find(connection, gallery.id, finding.ById(subject_id))
        image_id = images.first_of_each(connection, [subject.id]).get(subject.id)
    if image_id is None:
        raise NotFound("The subject has no image.")
    return thumbnail(service, gallery, image_id, side)


def copies(service: Service, gallery: GalleryRow, photo: bytes) -> Page[StoredCopy]:
    with service.read() as connection:
        rows = images.duplicates_in(connection, gallery.id, digest_of(photo))
        owners = subjects.with_ids(connection, {row.subject_id for row in rows})
    items = [
        StoredCopy.of(row, subject_id=None if row.is_stranger else owners[row.subject_id].uuid)
        for row in rows
    ]
    return Page(items=items, total=len(items))


def preview(service: Service, photo: bytes, side: int) -> bytes:
    return vision.preview(photo, side, service.memory)


def stored_features(gallery: OpenGallery, image_id: str) -> tuple[ImageRow, Floats]:
    with gallery.service.read() as connection:
        image = find(connection, gallery.row.id, image_id)
        data = features.of_image(connection, image.id, gallery.row_in(connection).space)
    if data is None:
        raise NoFace("This release finds no face in the stored image. Enroll another photo.")
    return image, decode(data, gallery.row.kind)


def page(
    service: Service, gallery: GalleryRow, limit: int, offset: int, subject: str | None = None
) -> Page[SubjectImage]:
    with service.read() as connection:
        subject_id = None if subject is None else finding.find(connection, gallery.id, subject).id
        rows, total = images.page(connection, gallery.id, limit, offset, subject_id=subject_id)
    return Page(items=[SubjectImage.of(row, subject=row.subject_name) for row in rows], total=total)


def strangers(
    service: Service, gallery: GalleryRow, limit: int, offset: int
) -> Page[KnownStranger]:
    with service.read() as connection:
        rows, total = images.page(connection, gallery.id, limit, offset, strangers=True)
    return Page(items=[KnownStranger.of(row, label=row.subject_name) for row in rows], total=total)
