"""An erasure's part in kept faces: those that look like the erased person go with them."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from facespace.core.arrays import Floats, unit_rows
from facespace.core.threshold.normal import STANDARD
from facespace.errors import NotFound, Refusal
from facespace.service.features.stored import decode
from facespace.service.galleries.changes import Change, erase
from facespace.service.runtime.erasing import Step, Steps
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.service.unknown import faces, visitors
from facespace.store import features, unknown_faces, visits
from facespace.store.galleries import GalleryRow
from facespace.store.unknown_faces import FaceRow

# The share of other people's faces that go as well. It is more than naming allows, since a
# subject's face is kept just when it failed to get their name.
_MATCH_RATE = 0.001


def prepare(service: Service, gallery: GalleryRow) -> None:
    """Make the kept faces comparable before an erasure. Any that are not will be erased by it."""
    with suppress(Refusal):
        faces.refresh(service, gallery)


def delete_visitor(service: Service, gallery: GalleryRow, visitor: str) -> None:
    """Erase the visitor's faces, and those visits of theirs from the log."""
    joined: list[int] = []
    with suppress(Refusal):  # an erasure must not depend on the networks, or on room on the disk
        joined = visitors.with_unlisted(service, gallery, visitor)

    def find(change: Change) -> list[FaceRow]:
        kept = unknown_faces.of_gallery(change.connection, gallery.id)
        return [face for face in kept if face.visitor == visitor or face.id in joined]

    def delete(change: Change, found: list[FaceRow]) -> Steps:
        if found:
            change.log("erased")
        yield Step(_delete, change, found)

    if not erase(service, gallery.id, find, delete):
        raise NotFound(visitors.GONE)


def erase_matches(change: Change, subject_id: int) -> None:
    """Erase the kept faces that look like a subject, while the subject still has features."""
    connection, gallery = change.connection, change.gallery
    if not (kept := unknown_faces.of_gallery(connection, gallery.id)):
        return
    stored = features.of_subject(connection, subject_id, gallery.space)
    if photos := [decode(vector, "embedding") for vector in stored.values()]:
        space = change.service.spaces.of(gallery, connection)
        comparable = [face for face in kept if face.space == gallery.space]
        others = [face for face in kept if face.space != gallery.space]
        _delete(change, others + _matches(comparable, np.stack(photos), space))


def _matches(kept: Sequence[FaceRow], photos: Floats, space: FeatureSpace) -> list[FaceRow]:
    """The faces that match the photos' mean, and every face of a visitor who mostly does."""
    if not kept:
        return []
    population = faces.comparator_of(space).population
    template = unit_rows(population.project(photos).mean(axis=0, keepdims=True))[0]
    scale = population.scales(photos, np.zeros(len(photos), np.int64))
    threshold = scale.scores(STANDARD.level(_MATCH_RATE)).item()
    scores = population.project(faces.vectors_of(kept)) @ template
    alike = {face.id for face, score in zip(kept, scores, strict=True) if score >= threshold}
    matches = []
    for group in visitors.grouped(kept, space) if alike else []:
        matching = [face for face in group if face.id in alike]
        matches += group if 2 * len(matching) >= len(group) else matching
    return matches


def _delete(change: Change, doomed: Collection[FaceRow]) -> None:
    unknown_faces.delete(change.connection, [face.id for face in doomed])
    visits.delete(change.connection, [face.visit_id for face in doomed if face.visit_id])
