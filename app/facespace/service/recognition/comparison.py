"""One face against another, where `identification` holds a face against subjects."""

from collections.abc import Sequence
from dataclasses import dataclass

from facespace.core.arrays import Floats
from facespace.core.matching.index import VERIFY_RATE
from facespace.core.threshold import EmbeddingComparator
from facespace.errors import NotFound
from facespace.service.features.opening import OpenGallery
from facespace.service.runtime.spaces import FeatureSpace
from facespace.service.subjects import images


@dataclass(frozen=True)
class Comparison:
    match: bool
    score: float
    threshold: float


def with_embedding(
    space: FeatureSpace, source: Floats, probes: Floats, usable: Sequence[bool]
) -> list[Comparison]:
    """One answer for each row of `probes`. A row that is not `usable` never matches."""
    assert isinstance(space.comparator, EmbeddingComparator)
    scores, thresholds = space.comparator.pairs(source, probes, VERIFY_RATE)
    return [
        Comparison(fit and score >= threshold, score, threshold)
        for score, threshold, fit in zip(scores.tolist(), thresholds.tolist(), usable, strict=True)
    ]


def with_image(
    gallery: OpenGallery, image_id: str, probes: Floats, usable: Sequence[bool]
) -> tuple[str, list[Comparison]]:
    """The name of a stored image's subject, and how each probe compares with that image.

    A match gives the probe that name, so it must also pass as the subject: a known stranger
    doesn't. Pixels have no threshold for one pair of images, so there that test is the only one.
    """
    image, source = images.stored_features(gallery, image_id)
    if image.is_stranger or image.subject_name is None:
        raise NotFound("The gallery has no subject's image with that id.")
    with gallery.index() as loaded:
        try:
            verdicts = [loaded.index.verify(probe, image.subject_id) for probe in probes]
        except KeyError:
            raise NotFound("The image has just been deleted or moved.") from None
    passes = [fit and verdict.match for fit, verdict in zip(usable, verdicts, strict=True)]
    if gallery.space.kind == "embedding":
        return image.subject_name, with_embedding(gallery.space, source, probes, passes)
    return image.subject_name, [
        Comparison(passed, verdict.score, verdict.threshold)
        for passed, verdict in zip(passes, verdicts, strict=True)
    ]
