"""Features as the database holds them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from facespace import vision
from facespace.core.arrays import Floats
from facespace.errors import Overloaded
from facespace.kinds import Kind
from facespace.service.runtime.spaces import FeatureSpace
from facespace.store import features
from facespace.store.galleries import GalleryRow

_STORED_AS = {"embedding": "<f4", "pixels": "u1"}


@dataclass(frozen=True)
class SampleFeatures:
    """The features of stored images: one row for each, in no particular order."""

    image_ids: NDArray[np.int64]
    subject_ids: NDArray[np.int64]
    features: Floats

    def in_order_of_enrollment(self) -> "SampleFeatures":
        order = np.argsort(self.image_ids)
        return SampleFeatures(self.image_ids[order], self.subject_ids[order], self.features[order])


def encode(features: Floats, kind: Kind) -> bytes:
    return features.astype(_STORED_AS[kind]).tobytes()


def decode(data: bytes | bytearray, kind: Kind) -> Floats:
    return np.frombuffer(data, _STORED_AS[kind]).astype(np.float32, copy=False)


def load_samples(
    connection: Connection,
    gallery: GalleryRow,
    space: FeatureSpace,
    *,
    strangers: bool = False,
    changed_since: int = -1,
    with_lengths: bool = False,
) -> SampleFeatures:
    """Embeddings are of unit length, as models take them, unless `with_lengths` as stored."""
    require_current(gallery)
    image_ids: list[int] = []
    subject_ids: list[int] = []
    data = bytearray()
    batches = features.of_gallery(
        connection, gallery.id, gallery.space, strangers=strangers, changed_since=changed_since
    )
    for batch in batches:
        their_ids, their_subjects, their_features = zip(*batch, strict=True)
        image_ids += their_ids
        subject_ids += their_subjects
        data += b"".join(their_features)
    rows = decode(data, gallery.kind).reshape(-1, space.size)
    if not with_lengths:
        rows = space.comparator.for_model(rows)
    return SampleFeatures(np.array(image_ids, np.int64), np.array(subject_ids, np.int64), rows)


def is_outdated(gallery: GalleryRow) -> bool:
    """Whether the gallery's features are useless until this release has recomputed them."""
    theirs, ours = gallery.pipeline_version, vision.PIPELINE_VERSIONS[gallery.kind]
    return theirs < ours and (gallery.kind, theirs, ours) not in vision.COMPARABLE_VERSIONS


def require_current(gallery: GalleryRow) -> None:
    """Features of two pipelines are compared only where they are known to be comparable."""
    if is_outdated(gallery):
        raise Overloaded(
            "The gallery's features are being recomputed for this release. Its `recompute` job "
            "shows the progress; try again when it is done."
        )
    if gallery.pipeline_version > vision.PIPELINE_VERSIONS[gallery.kind]:
        raise Overloaded(
            "The gallery's features were made by a newer release of Facespace. Upgrade this server."
        )
