"""The features of the faces in pictures, which follow the gallery's embedder."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict

import numpy as np
from sqlalchemy import Connection

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.threshold import EmbeddingComparator
from facespace.errors import NoFace
from facespace.service.features.enrollable import stored_face
from facespace.service.features.opening import OpenGallery, open_gallery
from facespace.service.features.stored import decode, encode
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.store import galleries, pictures
from facespace.store.galleries import GalleryRow
from facespace.store.pictures import PictureRow


def columns_of(face: vision.Face, box: vision.Box, space: str) -> dict[str, object]:
    """What a picture's row holds of its face. `box` is where that is in the picture."""
    return {
        "space": space,
        "box": asdict(box),
        "embedding_length": face.length or 1.0,
        "vector": encode(face.features, "embedding"),
    }


def comparator_of(space: FeatureSpace) -> EmbeddingComparator:
    """Only `embedding` galleries have visits."""
    assert isinstance(space.comparator, EmbeddingComparator)
    return space.comparator


def vectors_of(faces: Sequence[PictureRow]) -> Floats:
    """The embeddings at the length that the network gave them, which tells their quality."""
    return np.stack([decode(face.vector, "embedding") * face.embedding_length for face in faces])


def comparable(
    gallery: OpenGallery, read: Callable[[Connection, GalleryRow], Iterable[PictureRow]]
) -> list[PictureRow]:
    """The faces that `read` gives. Any from another feature space are embedded again first."""
    while True:
        with gallery.service.read() as connection:
            faces = list(read(connection, gallery.row_in(connection)))
        if all(face.space == gallery.row.space for face in faces):
            return faces
        refresh(gallery.service, gallery.row, faces)


def refresh(service: Service, gallery: GalleryRow, faces: Iterable[PictureRow]) -> None:
    """Embed again those faces that were kept before a switch of embedder, or before an upgrade."""
    for stale in [face for face in faces if face.space != gallery.space]:
        opened = open_gallery(service, gallery)
        with service.read() as connection:
            content = pictures.content(connection, stale.id)
        try:
            face = content and stored_face(opened.extractor, content, vision.Box(**stale.box))
        except NoFace:
            face = None
        with service.write(gallery_id=gallery.id) as connection:
            galleries.lock(connection, gallery.id)
            if face:
                pictures.update(connection, stale.id, columns_of(face, face.box, opened.row.space))
            else:
                pictures.delete(connection, [stale.id])
        service.scrub_due.set()
