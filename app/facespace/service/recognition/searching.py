"""Searching an open gallery for probes, whichever interface they came through."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.matching.answers import Search
from facespace.service.features.opening import OpenGallery
from facespace.store.subjects import Identity


@dataclass(frozen=True)
class NamedSearch:
    search: Search
    identities: dict[int, Identity]
    """Every candidate's identity, by the subject's id."""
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
    probes = np.array([face.vector for face in reading.faces], np.float32)
    usable = [not face.quality.unusable for face in reading.faces]
    live = [face.live for face in reading.faces]
    probes = probes.reshape(-1, gallery.space.size)
    return search(gallery, probes, top_k, usable=usable, live=live, one_photo=not repeats)
