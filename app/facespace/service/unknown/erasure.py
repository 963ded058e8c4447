"""An erasure's part in nameless pictures: those that look like the erased person go with them."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from facespace.core.arrays import Floats
from facespace.core.threshold.normal import STANDARD
from facespace.errors import NotFound, Refusal
from facespace.service.features.stored import decode
from facespace.service.galleries.changes import Change, erase
from facespace.service.runtime.erasing import Step, Steps
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.service.unknown import faces, visitors
from facespace.store import features, pictures, visits
from facespace.store.galleries import GalleryRow
from facespace.store.pictures import Grade, PictureRow

# The share of other people's faces that go as well. It is more than naming allows, since a
# subject's face is kept just when it failed to get their name.
_MATCH_RATE = 0.001
# A poor face of the subject matches far less well. At this rate a picture goes, but not its visit.
_POOR_MATCH_RATE = 0.05


def prepare(service: Service, gallery: GalleryRow) -> None:
    """Refresh the nameless faces before an erasure, which deletes any that it can't compare."""
    with service.read() as connection:
        kept = pictures.nameless(connection, gallery.id)
    with suppress(Refusal):
        faces.refresh(service, gallery, kept)


def delete_visitor(service: Service, gallery: GalleryRow, visitor: str) -> None:
    """Erase the visitor's faces, and the logged visits that the faces were kept from."""
    joined: list[int] = []
    with suppress(Refusal):  # an erasure must not depend on the networks, or on room on the disk
        joined = visitors.with_unlisted(service, gallery, visitor)

    def find(change: Change) -> list[PictureRow]:
        kept = pictures.of_visitors(change.connection, gallery.id)
        return [face for face in kept if face.visitor == visitor or face.id in joined]

    def delete(change: Change, found: list[PictureRow]) -> Steps:
        if found:
            change.log("erased")
        yield Step(_delete, change, found)

    if not erase(service, gallery.id, find, delete):
        raise NotFound(visitors.GONE)


def erase_matches(change: Change, subject_id: int) -> None:
    """Erase the nameless pictures that look like a subject, while the subject has features."""
    connection, gallery = change.connection, change.gallery
    kept = pictures.nameless(connection, gallery.id)
    stored = features.of_subject(connection, subject_id, gallery.space) if kept else {}
    if not stored:
        return
    _delete(change, [face for face in kept if face.space != gallery.space])
    if not (kept := [face for face in kept if face.space == gallery.space]):
        return
    space = change.service.spaces.of(gallery, connection)
    photos = np.stack([decode(vector, "embedding") for vector in stored.values()])
    alike = _alike(kept, photos, space, _MATCH_RATE)
    clear = [face for face in kept if face.grade == Grade.CLEAR]
    # Every face of a visitor goes, if most of them match.
    for group in visitors.grouped(clear, space) if alike else []:
        if 2 * sum(face.id in alike for face in group) >= len(group):
            alike.update(face.id for face in group)
    _delete(change, [face for face in kept if face.id in alike])
    if poor := [face for face in kept if face.grade != Grade.CLEAR]:
        pictures.delete(connection, _alike(poor, photos, space, _POOR_MATCH_RATE))


def _alike(kept: list[PictureRow], photos: Floats, space: FeatureSpace, rate: float) -> set[int]:
    """The ids of the faces that match the photos as well as that share of strangers do."""
    comparator, owners = faces.comparator_of(space), np.zeros(len(photos), np.int64)
    threshold = comparator.population.scales(photos, owners).scores(STANDARD.level(rate)).item()
    scores = comparator.project(faces.vectors_of(kept)) @ comparator.templates(photos, owners)[0]
    return {face.id for face, score in zip(kept, scores, strict=True) if score >= threshold}


def _delete(change: Change, doomed: Collection[PictureRow]) -> None:
    pictures.delete(change.connection, [face.id for face in doomed])
    visits.delete(change.connection, [face.visit_id for face in doomed if face.visit_id])
