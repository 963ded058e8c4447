"""Who is in a photo."""

from typing import Any

from facespace import vision
from facespace.core.matching.answers import Match
from facespace.service.features.enrollable import read_photo
from facespace.service.features.opening import open_gallery
from facespace.service.recognition.records import (
    Candidate,
    DetailedFace,
    Identification,
    IdentifiedFace,
    MatchedStranger,
)
from facespace.service.recognition.searching import NamedSearch, search_faces
from facespace.service.runtime.service import Service
from facespace.store import images, subjects
from facespace.store.galleries import GalleryRow

_TRUNCATED = f"The photo has more faces than the largest {vision.MAX_FACES}, which are listed."


def identify(
    service: Service,
    gallery: GalleryRow,
    photo: bytes,
    top_k: int,
    *,
    discreet: bool = False,
    with_embeddings: bool = False,
    min_face_size: int | None = None,
    repeats: bool = False,
) -> Identification:
    """With `discreet`, the answer says who was named, and nothing more about anyone."""
    opened = open_gallery(service, gallery)
    reading = read_photo(opened.extractor, photo, None, min_face_size, liveness=opened.liveness)
    found = search_faces(opened, reading, top_k, repeats=repeats)
    matches = found.search.matches
    faces = [_face(face, match, found) for face, match in zip(reading.faces, matches, strict=True)]
    if not discreet:
        embeddings = [face.features.tolist() if with_embeddings else None for face in reading.faces]
        each_face = zip(faces, matches, embeddings, strict=True)
        faces = [_detailed(service, *each, found) for each in each_face]
    return Identification(
        model=found.model_version,
        threshold=found.search.threshold,
        detail=found.search.reason or (_TRUNCATED if reading.truncated else None),
        width=reading.width,
        height=reading.height,
        min_face_size=reading.min_face_size,
        truncated=reading.truncated,
        faces=faces,
    )


def _face(face: vision.Face, match: Match, found: NamedSearch) -> IdentifiedFace:
    named = None if match.subject is None else found.identities[match.subject]
    return IdentifiedFace(
        box=face.box,
        subject=named.name if named else None,
        subject_id=named.uuid if named else None,
        display_name=named.display_name if named else None,
        score=match.score,
        threshold=match.threshold,
        stranger_chance=match.stranger_chance,
        reason=match.reason,
        quality=face.quality,
        live=face.live,
        candidates=[],
    )


def _detailed(
    service: Service,
    face: IdentifiedFace,
    match: Match,
    embedding: list[float] | None,
    found: NamedSearch,
) -> DetailedFace:
    candidates = [
        Candidate(
            subject=(identity := found.identities[each.subject]).name,
            subject_id=identity.uuid,
            display_name=identity.display_name,
            score=each.score,
            model_score=each.model_score,
        )
        for each in match.candidates
    ]
    return DetailedFace(
        **dict(face, candidates=candidates),
        metadata=None if match.subject is None else _metadata(service, match.subject, found),
        stranger=None if match.stranger is None else _stranger(service, match.stranger),
        embedding=embedding,
    )


def _metadata(service: Service, subject_id: int, found: NamedSearch) -> dict[str, Any]:
    if not found.identities[subject_id].has_metadata:
        return {}
    with service.read() as connection:
        subject = subjects.get(connection, subject_id)
    return (subject.metadata if subject else None) or {}


def _stranger(service: Service, stranger_id: int) -> MatchedStranger | None:
    with service.read() as connection:
        own = images.of_subject(connection, stranger_id)
    return MatchedStranger(id=own[0].uuid, label=own[0].subject_name) if own else None
