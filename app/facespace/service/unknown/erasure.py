"""An erasure's part in kept faces: those that look like the erased person go with them."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from facespace.core.arrays import Floats, unit_rows
from facespace.core.threshold.normal import STANDARD
from facespace.errors import NotFound, Refusal
from facespace.service.features.stored import decode
from facespace.service.galleries.changes import Change, changing
from facespace.service.runtime.erasing import erase
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.service.unknown import faces, visitors
from facespace.store import features, removals, subjects, unknown_faces, visits
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.subjects import SubjectRow
from facespace.store.unknown_faces import FaceRow

# The share of other people's faces that go as well. It is more than naming allows, since a
# subject's face is kept just when it failed to get their name.
_MATCH_RATE = 0.001


def prepare(service: Service, gallery: GalleryRow) -> None:
    """Before the transaction. If this fails, the faces that can't be compared are all erased."""
    with suppress(Refusal):
        faces.refresh(service, gallery)


def erase_images(change: Change, erased: Sequence[ImageRow]) -> None:
    """With someone's last image goes the last chance to recognise them."""
    subject = subjects.get(change.connection, erased[0].subject_id)
    if subject and subject.image_count <= len(erased):
        _erase_matches(change, subject.id)


def erase_subject(change: Change, subject: SubjectRow) -> None:
    _erase_matches(change, subject.id)


def erase_everyone(change: Change) -> None:
    unknown_faces.delete_all(change.connection, change.gallery.id)


def delete_visitor(service: Service, gallery: GalleryRow, visitor: str) -> None:
    """Their faces, and their visits in the log."""
    joined: list[int] = []
    with suppress(Refusal):  # an erasure must not depend on the networks, or on room on the disk
        joined = visitors.with_unlisted(service, gallery, visitor)

    def delete() -> None:
        with changing(service, gallery.id) as change:
            kept = unknown_faces.of_gallery(change.connection, gallery.id)
            if not any(face.visitor == visitor for face in kept):
                raise NotFound(visitors.GONE)
            _delete(change, [each for each in kept if each.visitor == visitor or each.id in joined])
            removals.record(change.connection, gallery.id, change.revision, [], None)

    erase(service, delete)


def _erase_matches(change: Change, subject_id: int) -> None:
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
