"""Change the log by hand: say whose visit it was, teach its face, add a visit or erase one."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from sqlalchemy import Connection

from facespace import vision
from facespace.errors import InvalidRequest, NotFound, PoorQuality
from facespace.service.features.enrollable import stored_face
from facespace.service.features.opening import open_gallery
from facespace.service.galleries.changes import Change, erase, existing
from facespace.service.galleries.deletions import record_images
from facespace.service.monitoring import access_entry
from facespace.service.runtime.erasing import Step, Steps, carry_out
from facespace.service.runtime.records import moment
from facespace.service.runtime.service import Service
from facespace.service.subjects import enrollment, finding
from facespace.service.subjects import erasure as in_subjects
from facespace.service.subjects import images as stored_images
from facespace.service.subjects.enrollment import ExaminedPhoto
from facespace.service.subjects.finding import ById, Reference
from facespace.service.subjects.questioning import load_ahead
from facespace.service.visits import log
from facespace.service.visits.keeping import EVIDENCE
from facespace.service.visits.records import Visit
from facespace.store import features, galleries, images, pictures, visits
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.pictures import Grade, Shows
from facespace.store.visits import Selection, VisitRow


def correct(
    service: Service,
    gallery: GalleryRow,
    visit_id: int,
    who: Reference | None,
    *,
    learn: bool = False,
    force: bool = False,
) -> Visit:
    """Give the visit to a subject, or to nobody. That undoes whatever it taught before."""
    if learn and who is None:
        raise InvalidRequest("`learn` needs a subject, whose image the face becomes.")
    photos = [_teachable(service, gallery, visit_id)] if learn else []
    with correction(service, gallery, photos) as change:
        visit = _as_examined(change, visit_id, photos)
        subject = None if who is None else enrollment.recipient(change, gallery, who)
        if subject and learn:
            leaving = None if visit.subject_id == subject.id else _undo_teaching(change, visit)
            (image,) = enrollment.enroll_in(
                change, gallery, ById(subject.uuid), photos, force=force, leaving=leaving
            ).images
            note_teaching(change, visit_id, image.id)
        else:
            _undo_teaching(change, visit)
            shows: Shows = "subject" if subject else "unknown"
            visits.assign(change.connection, [visit_id], subject.id if subject else None, shows)
    if visit.image_id or not learn:  # an image or the picture may have been erased
        service.scrub()
    return log.get(service, gallery, visit_id)


def make_stranger(
    service: Service, gallery: GalleryRow, visit_id: int, label: str | None, *, force: bool = False
) -> Visit:
    """Make the visit's face a known stranger, and the visit theirs."""
    photos = [_teachable(service, gallery, visit_id)]
    with correction(service, gallery, photos) as change:
        visit = _as_examined(change, visit_id, photos)
        taught = images.get(change.connection, visit.image_id or 0)
        leaving = None if taught and taught.is_stranger else _undo_teaching(change, visit)
        stranger = enrollment.enroll_stranger_in(
            change, gallery, label, photos[0], force=force, leaving=leaving
        )
        note_teaching(change, visit_id, stranger.id)
    if leaving:
        service.scrub()
    return log.get(service, gallery, visit_id)


def add_manual(service: Service, gallery: GalleryRow, who: Reference, source: str | None) -> Visit:
    with service.write(gallery_id=gallery.id) as connection:
        if not existing(galleries.lock(connection, gallery.id)).keep_visits_days:
            raise InvalidRequest("The gallery keeps no log. Set its `keep_visits_days` first.")
        subject, now = finding.find(connection, gallery.id, who), round(time.time(), 6)
        whose = {"gallery_id": gallery.id, "subject_id": subject.id}
        no_evidence = dict.fromkeys(EVIDENCE)
        visit_id = visits.add(connection, now, now, **whose, source=source, evidence=no_evidence)
    return log.get(service, gallery, visit_id)


def delete(service: Service, gallery: GalleryRow, visit_id: int) -> None:
    """Erase a visit and its picture. An image that it was taught as is the subject's, and stays."""

    def find(change: Change) -> list[VisitRow]:
        found = visits.find(change.connection, Selection(gallery.id, since=0), visit_id)
        return [found] if found else []

    def steps(change: Change, found: list[VisitRow]) -> Steps:
        for visit in found:
            access_entry.note_subject(visit.subject_id)
            change.log("erased")  # so that a camera keeps no new picture of someone still in view
        yield Step(visits.delete, change.connection, [visit.id for visit in found])

    if not erase(service, gallery.id, find, steps):
        raise NotFound(log.NO_VISIT)


def examined(
    service: Service, gallery: GalleryRow, content: bytes, box: dict[str, int], seen_at: float
) -> ExaminedPhoto:
    """A picture as a photo to enroll. Its face was judged in its frame, and is not judged again."""
    opened = open_gallery(service, gallery)
    face = stored_face(opened.extractor, content, vision.Box(**box), thumbnail=True)
    return ExaminedPhoto.of(opened, f"visit {moment(seen_at):%Y-%m-%d %H%M%S}.jpg", content, face)


@contextmanager
def correction(
    service: Service, gallery: GalleryRow, photos: Sequence[ExaminedPhoto]
) -> Iterator[Change]:
    """A transaction that reassigns visits, and deletes the pictures that expire as a result."""
    if photos:
        load_ahead(service, gallery)
    with enrollment.enrolling(service, gallery.id, photos) as change:
        yield change
        pictures.delete(change.connection, pictures.expired(change.connection, change.gallery))
    service.scrub_due.set()


def note_teaching(change: Change, visit_id: int | None, image_id: str) -> ImageRow:
    """Link a logged visit to the image that its face was enrolled as, and to that image's owner."""
    image = stored_images.find(change.connection, change.gallery.id, image_id)
    if visit_id:
        visits.update(change.connection, visit_id, {"image_id": image.id})
        give_visits(change, [visit_id], image)
    return image


def give_visits(change: Change, visit_ids: Sequence[int], image: ImageRow) -> None:
    """Give the visits to the subject or known stranger whose image that is."""
    shows: Shows = "known stranger" if image.is_stranger else "subject"
    visits.assign(change.connection, visit_ids, image.subject_id, shows)


def _teachable(service: Service, gallery: GalleryRow, visit_id: int) -> ExaminedPhoto:
    with service.read() as connection:
        visit = log.find(connection, gallery, visit_id)
        content, box = _face_of(connection, gallery, visit)
    return examined(service, gallery, content, box, visit.started_at)


def _as_examined(change: Change, visit_id: int, photos: Sequence[ExaminedPhoto]) -> VisitRow:
    """The visit under the gallery's lock. A face that was erased meanwhile is not taught."""
    visit = log.find(change.connection, change.gallery, visit_id)
    if photos:
        _face_of(change.connection, change.gallery, visit)
    return visit


def _face_of(
    connection: Connection, gallery: GalleryRow, visit: VisitRow
) -> tuple[bytes, dict[str, int]]:
    """The JPEG to teach, and its face's box. A taught image may outlast the visit's picture."""
    if visit.evidence["reason"] == "not_live":
        raise InvalidRequest("The face was not live, so it can't be taught. It may be a print.")
    if image := images.get(connection, visit.image_id or 0):
        return images.content(connection, image.id) or b"", image.box
    picture = pictures.of_visit(connection, gallery, visit.id)
    if picture is None:
        raise InvalidRequest(f"There is no face to teach. {log.NO_PICTURE}")
    if picture.grade < Grade.USABLE:
        raise PoorQuality("The face is too unclear to be named, so it can't be taught.")
    return pictures.content(connection, picture.id) or b"", picture.box


def _undo_teaching(change: Change, visit: VisitRow) -> bytes | None:
    """Erase the image that only this visit was taught as, and return its stored vector.

    Unlike at an erasure of the person, the visits and pictures that look like it stay.
    """
    connection, image = change.connection, images.get(change.connection, visit.image_id or 0)
    visits.update(connection, visit.id, {"image_id": None})
    if image is None or visits.taught_as(connection, image.id):
        return None
    vector = features.of_image(connection, image.id, change.gallery.space)
    record_images(change, [image])
    if image.is_stranger:
        theirs = visits.ids(connection, change.gallery.id, image.subject_id)
        visits.assign(connection, theirs, None, "unknown")
        in_subjects.delete(change, [image.subject_id])
    else:
        deletion = partial(in_subjects.images_and_models, erased=[image])
        carry_out(change.service, lambda: nullcontext(change), deletion)  # in this transaction
    return vector
