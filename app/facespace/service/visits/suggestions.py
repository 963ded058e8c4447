"""Whom a nameless visit may show, for a person to confirm."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection

from facespace.errors import Refusal
from facespace.service.features.opening import OpenGallery, open_gallery
from facespace.service.runtime.service import Service
from facespace.service.runtime.switches import SpaceChanged
from facespace.service.unknown.faces import comparable, vectors_of
from facespace.service.visits.records import Suggestion, Visit
from facespace.store import pictures
from facespace.store.galleries import GalleryRow
from facespace.store.pictures import Grade, PictureRow

# The share of strangers who get a suggestion. A wrong one costs only a glance.
_RATE = 0.1


def add_suggestions(service: Service, gallery: GalleryRow, visits: Sequence[Visit]) -> None:
    """Pictures are matched with the gallery as it is now, so each taught face helps the rest."""
    nameless = {each.id: each for each in visits if each.id and each.has_picture and each.reason}
    if not nameless:
        return

    def usable(connection: Connection, row: GalleryRow) -> list[PictureRow]:
        kept = pictures.of_visits(connection, row, list(nameless)).values()
        return [each for each in kept if each.shows == "unknown" and each.grade >= Grade.USABLE]

    with suppress(Refusal, SpaceChanged):  # the log can be read while the gallery can't be searched
        opened = open_gallery(service, gallery)
        faces = comparable(opened, usable)
        for face, suggestion in zip(faces, _likeliest(opened, faces), strict=True):
            nameless[face.visit_id or 0].suggestion = suggestion


def _likeliest(gallery: OpenGallery, faces: list[PictureRow]) -> list[Suggestion | None]:
    if not faces:
        return []
    with gallery.index() as loaded:
        probes = vectors_of(faces)
        found = loaded.index.search(probes, top_k=1, false_match_rate=_RATE, one_photo=False)
        people = [loaded.identities.get(match.subject or 0) for match in found.matches]
    return [
        Suggestion(
            subject=who.name, subject_id=who.uuid, display_name=who.display_name, score=match.score
        )
        if who
        else None
        for who, match in zip(people, found.matches, strict=True)
    ]
