"""What can make a whole import refuse. All of it is looked at before anything is stored."""

from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from sqlalchemy import Connection

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.threshold import EmbeddingComparator
from facespace.errors import InvalidRequest, Refusal
from facespace.service.features.enrollable import enrollable_face
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.service.transfer.doubts import doubt_about_names
from facespace.service.transfer.face_doubts import doubt_about_faces
from facespace.service.transfer.rosters import matching
from facespace.service.transfer.sources import Source
from facespace.service.transfer.staging import read_entry
from facespace.store import subjects
from facespace.store.galleries import GalleryRow


def check(
    service: Service, gallery: GalleryRow | None, space: FeatureSpace, source: Source
) -> None:
    """`gallery` is None if the import would create it."""
    layout = None if source.is_confirmed else source.layout
    if layout:
        names = set(layout.names.values())
        listed = matching.rows_by_name(source.roster, names) if source.roster else {}
        if doubt := doubt_about_names(layout, listed):
            raise InvalidRequest(doubt)
    extractor = space.load()  # without the networks, refuse now
    # Pixels can't tell plainly whether two photos show one person.
    if layout and isinstance(space.comparator, EmbeddingComparator):
        entries = {entry.path: entry for entry in source.entries}

        def embed(path: PurePosixPath) -> Floats | None:
            with suppress(Refusal):
                content = read_entry(service, entries[path])
                return vision.patiently(partial(enrollable_face, extractor, content)).features
            return None

        if doubt := doubt_about_faces(layout, embed, space.comparator):
            raise InvalidRequest(doubt)
    with service.read() as connection:
        roster_matches(connection, gallery, source)


def roster_matches(
    connection: Connection, gallery: GalleryRow | None, source: Source
) -> matching.Matches | None:
    if source.roster is None:
        return None
    if gallery is None:
        return matching.match(source.roster, source.photo_counts(), [], lambda _: None)
    names = [each.name for _, each in subjects.changed_since(connection, gallery.id, -1) if each]
    enrolled = partial(subjects.named, connection, gallery.id)
    return matching.match(source.roster, source.photo_counts(), names, enrolled)
