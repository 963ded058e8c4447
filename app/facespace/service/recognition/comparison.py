"""One face against another, where `identification` holds a face against subjects."""

from collections.abc import Sequence
from dataclasses import dataclass

from facespace.core.arrays import Floats
from facespace.core.matching.index import VERIFY_RATE
from facespace.errors import NotFound
from facespace.service.features.opening import open_gallery
from facespace.service.runtime.comparators import SFACE
from facespace.service.runtime.service import Service
from facespace.service.subjects import images
from facespace.store.galleries import GalleryRow


@dataclass(frozen=True)
class Comparison:
    match: bool
    score: float
    threshold: float


def with_embedding(source: Floats, probes: Floats, usable: Sequence[bool]) -> list[Comparison]:
    """One answer for each row of `probes`. A row that is not `usable` never matches."""
    scores, thresholds = SFACE.pairs(source, probes, VERIFY_RATE)
    return [
        Comparison(fit and score >= threshold, score, threshold)
        for score, threshold, fit in zip(scores.tolist(), thresholds.tolist(), usable, strict=True)
    ]


def with_image(
    service: Service, gallery: GalleryRow, image_id: str, probes: Floats, usable: Sequence[bool]
) -> tuple[str, list[Comparison]]:
    """The name of a stored image's subject, and how each probe compares with that image.

    A match gives the probe that name, so it must also pass as the subject: a known stranger
    doesn't. Pixels have no threshold for one pair of images, so there that test is the only one.
    """
    opened = open_gallery(service, gallery)
    image, source = images.stored_features(opened, image_id)
    if image.is_stranger or image.subject_name is None:
        raise NotFound("The gallery has no subject's image with that id.")
    with opened.index() as loaded:
        try:
            verdicts = [loaded.index.verify(probe, image.subject_id) for probe in probes]
        except KeyError:
            raise NotFound("The image has just been deleted or moved.") from None
    passes = [fit and verdict.match for fit, verdict in zip(usable, verdicts, strict=True)]
    if gallery.kind == "embedding":
        return image.subject_name, with_embedding(source, probes, passes)
    return image.subject_name, [
        Comparison(passed, verdict.score, verdict.threshold)
        for passed, verdict in zip(passes, verdicts, strict=True)
    ]
