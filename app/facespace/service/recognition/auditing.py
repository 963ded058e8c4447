"""Find a gallery's doubtful images and confusable subjects."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from facespace.core.matching import audit as core_audit
from facespace.core.matching import mistakes
from facespace.service.features.opening import OpenGallery, open_gallery
from facespace.service.runtime.records import Record
from facespace.service.runtime.service import Service
from facespace.store import dismissals, images, subjects
from facespace.store.dismissals import Dismissal
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import SubjectRow


class DoubtfulImage(Record):
    id: str
    filename: str
    subject: str | None = Field(description="Null for a known stranger who looks like a subject.")
    subject_id: str | None
    display_name: str | None
    reason: mistakes.Reason
    own_score: float | None = Field(
        description="Against the subject's other images. Null if it has none."
    )
    other_subject: str | None = Field(description="Whom it looks like.")
    other_subject_id: str | None
    other_display_name: str | None
    other_score: float | None


class SimilarSubjects(Record):
    subjects: tuple[str, str]
    subject_ids: tuple[str, str]
    display_names: tuple[str | None, str | None]
    score: float
    verdict: Literal["confusable", "same_person"]


class Audit(Record):
    images: list[DoubtfulImage] = Field(description="Worst first.")
    pairs: list[SimilarSubjects] = Field(description="Most alike first.")
    dismissed: int = Field(
        default=0,
        exclude_if=lambda count: count == 0,
        description="How many more findings a user has called false, if any.",
    )


_Finding = tuple[int, int, mistakes.Doubt]
"""A doubt, after the ids of its image and its subject."""


class UnnamedAudit(BaseModel):
    """An audit by ids alone, as a job may keep it."""

    images: list[_Finding]
    pairs: list[core_audit.SimilarPair]


def audit(service: Service, gallery: GalleryRow) -> Audit:
    with service.read() as connection:
        false = dismissals.of_gallery(connection, gallery.id)
    # Those that were dismissed must not take the places of the others.
    found = findings(open_gallery(service, gallery), most=core_audit.MAX_FINDINGS + len(false))
    kept = UnnamedAudit(
        images=[each for each in found.images if Dismissal(each[1], each[0]) not in false],
        pairs=[
            each for each in found.pairs if Dismissal.of_pair(each.first, each.second) not in false
        ],
    )
    dismissed = len(found.images) + len(found.pairs) - len(kept.images) - len(kept.pairs)
    with service.read() as connection:
        return named(connection, kept).model_copy(update={"dismissed": dismissed})


def findings(
    opened: OpenGallery, among: Sequence[int] | None = None, most: int = core_audit.MAX_FINDINGS
) -> UnnamedAudit:
    """Audit the gallery. `among` limits the findings to those images and their subjects."""
    service, n_images = opened.service, opened.row.image_count + opened.row.stranger_count
    # A few copies of the features, and a block of scores with its masks.
    needed = 16 * n_images * opened.space.size + 6 * min(n_images**2, core_audit.SCORES_AT_ONCE)
    with service.memory.reserve(needed, f"An audit of {n_images:,} images"):
        samples = opened.samples(with_lengths=True)
        rows = None if among is None else np.isin(samples.image_ids, among)
        found = core_audit.audit(
            samples.features, samples.subject_ids, opened.space.comparator, rows, most
        )
        doubtful = _members_among_strangers(opened)
    if rows is not None:
        # A known stranger who was there before can lock out a subject who has just come.
        own, involved = set(among or ()), set(samples.subject_ids[rows].tolist())
        doubtful = [one for one in doubtful if one[0] in own or one[2].other_subject in involved]
    del doubtful[most:]
    doubtful += [
        (int(samples.image_ids[each.row]), int(samples.subject_ids[each.row]), each)
        for each in found.images
    ]
    return UnnamedAudit(images=doubtful, pairs=found.pairs)


def _members_among_strangers(gallery: OpenGallery) -> list[_Finding]:
    """The known strangers who look like a subject, most alike first. Pixels can't tell."""
    if gallery.space.kind == "pixels":
        return []
    strangers, found = gallery.samples(strangers=True), []
    for row, image_id in enumerate(strangers.image_ids.tolist()):
        with gallery.index() as loaded:
            if doubt := mistakes.doubt_stranger(loaded.index, strangers.features[row]):
                found.append((image_id, int(strangers.subject_ids[row]), doubt))
    found.sort(key=lambda finding: finding[2].other_score or 0, reverse=True)
    return found


def named(connection: Connection, found: UnnamedAudit) -> Audit:
    """Add names to the findings, and leave out whatever has been erased or moved since."""
    mentioned = {each.other_subject for *_, each in found.images if each.other_subject is not None}
    mentioned.update(subject_id for _, subject_id, _ in found.images)
    mentioned.update(subject for pair in found.pairs for subject in (pair.first, pair.second))
    rows = images.with_ids(connection, [image_id for image_id, *_ in found.images])
    people = subjects.with_ids(connection, mentioned)
    return Audit(
        images=[
            DoubtfulImage(
                id=row.uuid,
                filename=row.filename,
                reason=each.reason,
                own_score=each.own_score,
                other_score=each.other_score,
                **_mention("", None if row.is_stranger else people[subject_id]),
                **_mention("other_", people.get(each.other_subject or 0)),
            )
            for image_id, subject_id, each in found.images
            if (row := rows.get(image_id)) and row.subject_id == subject_id
        ],
        pairs=[
            SimilarSubjects(
                subjects=(first.name, second.name),
                subject_ids=(first.uuid, second.uuid),
                display_names=(first.display_name, second.display_name),
                score=pair.score,
                verdict=pair.verdict,
            )
            for pair in found.pairs
            if (first := people.get(pair.first)) and (second := people.get(pair.second))
        ],
    )


def _mention(prefix: str, subject: SubjectRow | None) -> dict[str, str | None]:
    return {
        f"{prefix}subject": subject.name if subject else None,
        f"{prefix}subject_id": subject.uuid if subject else None,
        f"{prefix}display_name": subject.display_name if subject else None,
    }
