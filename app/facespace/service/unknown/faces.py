"""Keep an unknown visit's best face, and make its features follow the gallery's embedder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from sqlalchemy import Connection

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.threshold import EmbeddingComparator
from facespace.errors import NoFace, PoorQuality
from facespace.service.features.enrollable import enrollable_face
from facespace.service.features.opening import OpenGallery, open_gallery
from facespace.service.features.stored import decode, encode
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.store import galleries, hours, unknown_faces
from facespace.store.galleries import GalleryRow
from facespace.store.unknown_faces import FaceRow

# For each gallery. Beyond it, the oldest go.
MAX_KEPT = 2000


@dataclass(frozen=True)
class Keepable:
    """A JPEG crop whose face can be enrolled from that very file."""

    content: bytes
    face: vision.Face
    space: str

    @classmethod
    def of(cls, gallery: OpenGallery, content: bytes, box: vision.Box) -> Self | None:
        try:
            return cls(content, enrollable_face(gallery.extractor, content, box), gallery.row.space)
        except (NoFace, PoorQuality):
            return None

    @property
    def embedding_length(self) -> float:
        """An embedder gives the clearer face the longer embedding."""
        return self.face.length or 0.0

    def values(self) -> dict[str, object]:
        return {
            "space": self.space,
            "box": asdict(self.face.box),
            "merit": self.embedding_length,
            "vector": encode(self.face.features, "embedding"),
            "content": self.content,
        }


def comparator_of(space: FeatureSpace) -> EmbeddingComparator:
    """Only `embedding` galleries keep faces."""
    assert isinstance(space.comparator, EmbeddingComparator)
    return space.comparator


def vectors_of(faces: Sequence[FaceRow]) -> Floats:
    return np.stack([decode(face.vector, "embedding") for face in faces])


def unexpired(
    connection: Connection, gallery: GalleryRow, visitor: str | None = None
) -> list[FaceRow]:
    since = hours.kept_since(gallery.keep_unknown_days)
    return unknown_faces.of_gallery(connection, gallery.id, since, visitor=visitor)


def keep(
    connection: Connection,
    gallery_id: int,
    new: Keepable,
    started_at: float,
    ended_at: float,
    **values: object,
) -> str:
    """Store a face, and return its UUID. Older ones may make room, so a scrub is then due."""
    uuid = unknown_faces.add(
        connection, started_at, ended_at, gallery_id=gallery_id, **new.values(), **values
    )
    unknown_faces.delete(connection, unknown_faces.ids(connection, gallery_id)[:-MAX_KEPT])
    return uuid


def refresh(service: Service, gallery: GalleryRow) -> None:
    """Embed again the faces that were kept before a switch of embedder, or before an upgrade."""
    with service.read() as connection:
        stale = unknown_faces.outside(connection, gallery.id, gallery.space)
    if not stale:
        return
    opened = open_gallery(service, gallery)
    for face in stale:
        with service.read() as connection:
            content = unknown_faces.content(connection, face.id)
        fresh = Keepable.of(opened, content, vision.Box(**face.box)) if content else None
        with service.write(gallery_id=gallery.id, quiet=True) as connection:
            galleries.lock(connection, gallery.id)
            if fresh:
                unknown_faces.update(connection, face.id, fresh.values())
            else:
                unknown_faces.delete(connection, [face.id])
    service.scrub_due.set()
