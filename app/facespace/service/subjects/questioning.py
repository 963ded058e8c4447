"""Refuse an enrollment that looks like a mistake, with the evidence."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from facespace.core.arrays import Floats
from facespace.core.matching.mistakes import Doubt, doubt_enrollment, doubt_stranger
from facespace.core.threshold.comparator import Comparator
from facespace.errors import LooksLikeOther, Refusal, UnlikeOwn
from facespace.service.features.indexes import Indexes
from facespace.service.features.stored import decode
from facespace.service.galleries.changes import Change
from facespace.service.runtime.service import Service
from facespace.service.subjects.records import Evidence
from facespace.store import features, subjects
from facespace.store.galleries import GalleryRow

_FORCE = "store it anyway with `force`."


class Photo(Protocol):
    @property
    def filename(self) -> str: ...

    @property
    def vectors(self) -> Mapping[str, bytes | None]: ...


def questions(gallery: GalleryRow) -> bool:
    """Whether enrollments are checked. Pixels can't tell, and a closed set has no strangers."""
    return gallery.kind == "embedding" and gallery.false_match_rate < 1


def load_ahead(service: Service, gallery: GalleryRow) -> None:
    """Loading a large index must not happen while the gallery is locked."""
    if questions(gallery):
        with service.cache(Indexes).current(gallery.id):
            pass


def question(
    change: Change, subject_id: int | None, photos: Mapping[int, Photo], leaving: bytes | None
) -> None:
    """Refuse photos, given by position, that look like a mistake. A known stranger has no id.

    It runs under the gallery's lock, so that two requests at once can't each miss the other.
    """
    gallery = change.gallery
    probes = {
        position: decode(vector, gallery.kind)
        for position, photo in photos.items()
        if (vector := photo.vectors[gallery.space])
    }
    if not probes or not questions(gallery):
        return
    rows = np.array(list(probes.values()))
    # The index still holds an image that this change has deleted.
    ignored = decode(leaving, gallery.kind) if leaving else None
    with change.service.cache(Indexes).current(gallery.id) as loaded:
        index = loaded.index
        if subject_id is None:
            doubt = doubt_stranger(index, rows[0], leaving=ignored)
        else:
            doubt = doubt_enrollment(index, rows, subject_id, leaving=ignored)
    if doubt:
        position = list(probes)[doubt.row]
        evidence = _evidence(change, index.comparator, doubt, rows[doubt.row], subject_id)
        evidence.position = position
        refusal = _refusal(evidence, of_stranger=subject_id is None)
        raise refusal.about_file(photos[position].filename)


def _evidence(
    change: Change, comparator: Comparator, doubt: Doubt, probe: Floats, subject_id: int | None
) -> Evidence:
    connection, gallery = change.connection, change.gallery

    def most_alike_image(owner: int) -> str | None:
        stored = features.of_subject(connection, owner, gallery.space)
        if not stored:
            return None
        rows = np.array([decode(each, gallery.kind) for each in stored.values()])
        return list(stored)[np.argmax(comparator.scores(probe, rows, np.arange(len(rows))))]

    evidence = Evidence(own_score=doubt.own_score, other_score=doubt.other_score)
    if subject_id is not None:
        evidence.own_image = most_alike_image(subject_id)
    if doubt.other_subject and (other := subjects.get(connection, doubt.other_subject)):
        evidence.other_image = most_alike_image(other.id)
        if other.is_stranger:
            evidence.other_is_stranger, evidence.other_label = True, other.name or None
        else:
            evidence.other_subject, evidence.other_subject_id = other.name, other.uuid
            evidence.other_display_name = other.display_name
    return evidence


def _refusal(evidence: Evidence, *, of_stranger: bool) -> Refusal:
    facts = evidence.model_dump(exclude={"filename"})
    if evidence.other_score is None:
        others = "subject's other photos" if evidence.own_image else "others in this request"
        return UnlikeOwn(
            f"This face is no more like the {others} than a stranger's would be (score "
            f"{evidence.own_score:.2f}). If it is the same person, {_FORCE}",
            **facts,
        )
    score = f"score {evidence.other_score:.2f}"
    if evidence.other_is_stranger:
        return LooksLikeOther(
            f"This face looks like the known stranger {evidence.other_image} ({score}), and might "
            f"stay unknown. If it is, move that image to the subject first. If not, {_FORCE}",
            **facts,
        )
    harm = "who would be locked out" if of_stranger else "who is enrolled already"
    return LooksLikeOther(
        f"This face looks like {evidence.other_subject} ({score}), {harm}. If it is, enroll it "
        f"under that name. If it is someone else, {_FORCE}",
        **facts,
    )
