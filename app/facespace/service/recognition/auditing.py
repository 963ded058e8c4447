"""Find a gallery's doubtful images and confusable subjects."""

from typing import Literal

from pydantic import Field

from facespace.core.matching import audit as core_audit
from facespace.service.features.opening import open_gallery, repeated_after_switch
from facespace.service.runtime.records import Record
from facespace.service.runtime.service import Service
from facespace.store import images, subjects
from facespace.store.galleries import GalleryRow


class DoubtfulImage(Record):
    id: str
    filename: str
    subject: str
    reason: Literal["looks_like_other", "unlike_own"]
    own_score: float | None = Field(
        description="Against the subject's other images. Null if it has none."
    )
    other_subject: str | None = Field(description="Whom it looks like.")
    other_score: float | None


class SimilarSubjects(Record):
    subjects: tuple[str, str]
    score: float
    verdict: Literal["confusable", "same_person"]


class Audit(Record):
    images: list[DoubtfulImage] = Field(description="Worst first.")
    pairs: list[SimilarSubjects] = Field(description="Most alike first.")


@repeated_after_switch
def audit(service: Service, gallery: GalleryRow) -> Audit:
    opened = open_gallery(service, gallery)
    n_images = opened.row.image_count
    # A few copies of the features, and a block of scores with its masks.
    needed = 16 * n_images * opened.space.size + 6 * min(n_images**2, core_audit.SCORES_AT_ONCE)
    with service.memory.reserve(needed, f"An audit of {n_images:,} images"):
        samples = opened.samples()
        found = core_audit.audit(samples.features, samples.subject_ids, opened.space.comparator)

    # Names are read afterwards, so that whoever was erased meanwhile is left out.
    image_ids = [int(samples.image_ids[each.row]) for each in found.images]
    mentioned = {each.other_subject for each in found.images if each.other_subject is not None}
    mentioned.update(subject for pair in found.pairs for subject in (pair.first, pair.second))
    with service.read() as connection:
        rows = images.with_ids(connection, image_ids)
        names = subjects.names_of(connection, mentioned)
    return Audit(
        images=[
            DoubtfulImage(
                id=row.uuid,
                filename=row.filename,
                subject=row.subject_name or "",
                reason=each.reason,
                own_score=each.own_score,
                other_subject=names.get(each.other_subject or 0),
                other_score=each.other_score,
            )
            for each, image_id in zip(found.images, image_ids, strict=True)
            if (row := rows.get(image_id))
        ],
        pairs=[
            SimilarSubjects(
                subjects=(names[pair.first], names[pair.second]),
                score=pair.score,
                verdict=pair.verdict,
            )
            for pair in found.pairs
            if pair.first in names and pair.second in names
        ],
    )
