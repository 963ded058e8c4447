"""Who is in a photo, and whether it shows a given subject."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.matching.answers import Match, Reason, Search
from facespace.core.matching.answers import Verification as Verdict
from facespace.errors import InvalidRequest
from facespace.service.features.enrollable import chooser, read_photo
from facespace.service.features.opening import OpenGallery, open_gallery, repeated_after_switch
from facespace.service.runtime.records import EXAMPLE_ID, Record
from facespace.service.runtime.service import Service
from facespace.service.subjects.finding import Reference, look_up, missing
from facespace.store import images, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import Identity, SubjectRow
from facespace.vision import Box, Quality

Live = Annotated[
    float | None,
    Field(
        examples=[None],
        description="From 0 for a held-up picture to 1 for a live face; 0.5 passes. Null unless "
        "the gallery has `require_live`.",
    ),
]

_TRUNCATED = f"The photo has more faces than the largest {vision.MAX_FACES}, which are listed."


class Candidate(Record):
    subject: str = Field(examples=["Ada Lovelace"])
    subject_id: str = Field(examples=[EXAMPLE_ID])
    display_name: str | None = Field(examples=["Ada"])
    score: float = Field(
        examples=[0.71], description="The value that is held against the threshold."
    )
    model_score: float = Field(
        examples=[0.64], description="The method's own score, by which candidates are ordered."
    )


class IdentifiedFace(Record):
    box: Box
    subject: str | None = Field(
        examples=["Ada Lovelace"],
        description="Null when the face is nobody that the gallery knows.",
    )
    subject_id: str | None = Field(examples=[EXAMPLE_ID])
    display_name: str | None = Field(examples=["Ada"], description="Null if the subject has none.")
    score: float | None = Field(
        examples=[0.71], description="The rank-one candidate's score. Null in an empty gallery."
    )
    threshold: float | None = Field(
        examples=[0.44],
        description="What `score` must reach for the rank-one candidate to be named. Null in a "
        "closed set and in an empty gallery.",
    )
    stranger_chance: float | None = Field(
        examples=[1e-6],
        description="The estimated chance that a stranger would match someone in this gallery as "
        "well as this.",
    )
    reason: Reason | None = Field(examples=[None], description="Why the face has no name.")
    quality: Quality
    live: Live
    candidates: list[Candidate] = Field(
        description="Distinct subjects, best first. Empty for a key of scope `identify`."
    )


class MatchedStranger(Record):
    id: str = Field(examples=[EXAMPLE_ID])
    label: str | None = Field(examples=["courier"])


class DetailedFace(IdentifiedFace):
    """For a key of scope `write`. A kiosk's key and a photo must not yield an address."""

    metadata: dict[str, Any] | None = Field(
        examples=[{"team": "Red"}], description="The named subject's."
    )
    stranger: MatchedStranger | None = Field(
        examples=[None], description="The known stranger whose face it is."
    )
    embedding: list[float] | None = Field(
        None,
        exclude_if=lambda embedding: embedding is None,
        description="Only with `include=embedding`: of unit length, by the gallery's embedder.",
    )


class Identification(Record):
    model: int | None = Field(
        description="The version that answered, or null for the untrained matcher."
    )
    threshold: float | None = Field(
        examples=[0.42],
        description="The lowest `threshold` that any face could have. Null in a closed set.",
    )
    detail: str | None = Field(
        examples=[None],
        description="Why the gallery can name nobody, or that faces were left out, if that is so.",
    )
    width: int = Field(examples=[640], description="Of the upright image, as boxes are.")
    height: int = Field(examples=[480])
    min_face_size: int = Field(
        examples=[18], description="Every face at least this many pixels wide was searched for."
    )
    truncated: bool = Field(
        examples=[False],
        description=f"There are over {vision.MAX_FACES} faces, and only the largest are listed.",
    )
    faces: list[DetailedFace | IdentifiedFace] = Field(description="Every face, largest first.")


class Verification(Record):
    match: bool
    score: float | None = Field(
        examples=[0.71],
        description="Null, like the other figures, if a key of scope `identify` gets no match.",
    )
    threshold: float | None = Field(
        examples=[0.43], description="Set so that one stranger in 10,000 passes."
    )
    stranger_chance: float | None
    reason: str | None = Field(examples=[None], description="Why it is no match.")
    live: Live
    box: Box


@dataclass(frozen=True)
class NamedSearch:
    search: Search
    identities: dict[int, Identity]
    """Of every candidate."""
    model_version: int | None


def search(
    gallery: OpenGallery,
    probes: Floats,
    top_k: int,
    *,
    usable: Sequence[bool] | None = None,
    live: Sequence[float | None] | None = None,
    one_photo: bool = True,
    widening: float = 1,
) -> NamedSearch:
    """If the gallery requires live faces, probes without a passing `live` score get no name."""
    started = time.perf_counter()
    passed = [gallery.passes_as_live(score) for score in live or [None] * len(probes)]
    # As unusable, or a print could take the name from its owner, who stands beside it.
    usable = [all(pair) for pair in zip(passed, usable or passed, strict=True)]
    with gallery.index() as loaded:
        found = loaded.index.search(
            probes,
            top_k=top_k,
            false_match_rate=loaded.false_match_rate,
            usable=usable,
            one_photo=one_photo,
            widening=widening,
        )
        matches = [
            match if is_live else replace(match, subject=None, reason="not_live")
            for match, is_live in zip(found.matches, passed, strict=True)
        ]
        found = replace(found, matches=matches)
        listed = {each.subject for match in found.matches for each in match.candidates}
        identities = {subject: loaded.identities[subject] for subject in listed}
        named_search = NamedSearch(found, identities, loaded.model_version)
    metrics = gallery.service.metrics
    metrics.observe_stages({"match": time.perf_counter() - started})
    for match in found.matches:
        (metrics.unknown_faces if match.subject is None else metrics.named_faces).inc()
    return named_search


def search_faces(
    gallery: OpenGallery, reading: vision.Reading, top_k: int, *, repeats: bool = False
) -> NamedSearch:
    gallery.service.metrics.observe_stages(reading.seconds)
    probes = np.array([face.features for face in reading.faces], np.float32)
    usable = [not face.quality.unusable for face in reading.faces]
    live = [face.live for face in reading.faces]
    probes = probes.reshape(-1, gallery.space.size)
    return search(gallery, probes, top_k, usable=usable, live=live, one_photo=not repeats)


@repeated_after_switch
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


@repeated_after_switch
def verify(
    service: Service, gallery: GalleryRow, who: Reference, photo: bytes, *, discreet: bool = False
) -> Verification:
    """With `discreet`, nothing but a match tells whether the subject is enrolled."""
    with service.read() as connection:
        subject = look_up(connection, gallery.id, who)
    if subject is None and not discreet:
        raise missing(who)
    opened = open_gallery(service, gallery)
    reading = read_photo(opened.extractor, photo, chooser(0), liveness=opened.liveness)
    service.metrics.observe_stages(reading.seconds)
    (face,) = reading.faces
    verdict = _compare(opened, face.features, subject)
    fault = "poor_quality" if face.quality.unusable else None
    fault = fault if opened.passes_as_live(face.live) else "not_live"
    if discreet and (verdict is None or not verdict.match or fault):
        # The figures and the other reasons depend on the subject, so they would give it away.
        return Verification(
            match=False,
            score=None,
            threshold=None,
            stranger_chance=None,
            reason=fault or "below_threshold",
            live=face.live,
            box=face.box,
        )
    if verdict is None:
        raise InvalidRequest("The subject has no image to compare with. Enroll one.")
    return Verification(
        match=verdict.match and not fault,
        score=verdict.score,
        threshold=verdict.threshold,
        stranger_chance=verdict.stranger_chance,
        reason=fault or verdict.reason,
        live=face.live,
        box=face.box,
    )


def _compare(gallery: OpenGallery, probe: Floats, subject: SubjectRow | None) -> Verdict | None:
    """None if the index holds no image of that subject."""
    with gallery.index() as loaded, suppress(KeyError):
        # In a database that was replaced meanwhile, the row's number may be someone else's.
        if subject and loaded.identities[subject.id].uuid == subject.uuid:
            return loaded.index.verify(probe, subject.id)
        # A comparison in vain, so that an unknown name takes about as long as a known one.
        loaded.index.verify(probe, next(iter(loaded.identities), 0))
    return None
