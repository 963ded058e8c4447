"""Let a user call a finding of the audit false, so that it is listed no longer."""

from facespace.errors import InvalidRequest
from facespace.service.galleries.changes import existing
from facespace.service.runtime.service import Service
from facespace.service.subjects import finding, images
from facespace.store import dismissals, galleries
from facespace.store.dismissals import Dismissal
from facespace.store.galleries import GalleryRow


def dismiss_image(service: Service, gallery: GalleryRow, image_id: str) -> None:
    """Confirm an image, for as long as it stays with its subject."""
    with service.write(gallery_id=gallery.id) as connection:
        existing(galleries.lock(connection, gallery.id))
        image = images.find(connection, gallery.id, image_id)
        dismissals.add(connection, Dismissal(image.subject_id, image.id))


def dismiss_pair(service: Service, gallery: GalleryRow, subject_ids: tuple[str, str]) -> None:
    with service.write(gallery_id=gallery.id) as connection:
        existing(galleries.lock(connection, gallery.id))
        pair = [finding.find(connection, gallery.id, finding.ById(each)).id for each in subject_ids]
        if pair[0] == pair[1]:
            raise InvalidRequest("Give the ids of two different subjects.")
        dismissals.add(connection, Dismissal.of_pair(*pair))


def restore_all(service: Service, gallery: GalleryRow) -> None:
    with service.write(gallery_id=gallery.id) as connection:
        dismissals.delete_all(connection, gallery.id)
