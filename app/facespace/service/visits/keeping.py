"""Store what a gallery keeps of a visit: its row in the log, and an unknown visitor's face.

None of this changes who is named. So it leaves the gallery's revision and every cache alone.
"""

import logging
from dataclasses import dataclass

from sqlalchemy import Connection

from facespace.core.matching.index import VERIFY_RATE
from facespace.errors import DatabaseUnavailable, Overloaded
from facespace.service.features.opening import OpenGallery
from facespace.service.unknown import faces
from facespace.service.unknown.faces import Keepable
from facespace.service.visits.deciding import Decision
from facespace.service.visits.records import Visit
from facespace.store import galleries, hours, removals, subjects, unknown_faces, visits
from facespace.store.galleries import GalleryRow
from facespace.store.unknown_faces import FaceRow
from facespace.store.visits import Selection, VisitRow

log = logging.getLogger(__name__)

# One person's visits at one source are one visit, if they are no further apart than this.
_REPEAT_SECONDS = 60
# The reasons of a good face that matches no subject.
_UNKNOWN = ("below_threshold", "empty_gallery")
_EVIDENCE = {
    *("score", "stranger_chance", "reason", "live"),
    *("first_frame", "last_frame", "best_frame", "box"),
}


def keep(gallery: OpenGallery, decision: Decision, visit: Visit, began: GalleryRow) -> int | None:
    """The visit's id in the log, if it is logged. Any erasure since `began` wins over it."""
    service = gallery.service
    try:
        face = _keepable(gallery, decision)
        if not (gallery.row.keep_visits_days or face):
            return None
        with service.write(gallery_id=began.id, quiet=True) as connection:
            now = galleries.lock(connection, began.id)
            # Another time of creation means that the database was replaced.
            if now is None or now.created_at != began.created_at:
                return None
            entry = _Entry(connection, now, visit)
            if someone := decision.subject or decision.stranger:
                return entry.of_known(someone)
            if removals.any_since(connection, now.id, began.revision, of_all=True):
                return None
            # Whoever was erased meanwhile can't be recognised any more, and this may be them.
            erased = removals.any_since(connection, now.id, began.revision)
            if face is None or erased or not now.keep_unknown_days:
                return entry.logged(None, None)
            visit_id, dropped = entry.of_unknown(gallery, face)
    except (DatabaseUnavailable, Overloaded) as refusal:
        # A door must still get its answer when the disk is full.
        log.warning("A visit could not be stored. %s", refusal.detail)
        return None
    if dropped:
        service.scrub_due.set()
    return visit_id


def _keepable(gallery: OpenGallery, decision: Decision) -> Keepable | None:
    best, portrait = decision.visitor.best, decision.visitor.portrait
    unknown = decision.reason in _UNKNOWN and decision.stranger is None
    good = best.clear and gallery.passes_as_live(best.live)
    if gallery.row.keep_unknown_days and unknown and good:
        return Keepable.of(gallery, portrait.content, portrait.box)
    return None


@dataclass(frozen=True)
class _Entry:
    """A visit that is being stored, under the gallery's lock."""

    connection: Connection
    gallery: GalleryRow
    visit: Visit

    @property
    def span(self) -> tuple[float, float]:
        return self.visit.started_at.timestamp(), self.visit.ended_at.timestamp()

    def of_known(self, subject_id: int) -> int | None:
        """Of a subject or a known stranger, unless they were erased since the decision."""
        if subjects.get(self.connection, subject_id) is None:
            return None
        recent = Selection(self.gallery.id, self.span[0] - _REPEAT_SECONDS, subject_id)
        earlier = filter(self._continues, visits.oldest(self.connection, recent, None))
        return self.logged(subject_id, next(earlier, None))

    def of_unknown(self, opened: OpenGallery, face: Keepable) -> tuple[int | None, bool]:
        """The id in the log, and whether older faces were dropped to make room."""
        connection, source = self.connection, self.visit.source
        earlier = self._same_face(opened, face)
        if earlier is None:
            visit_id = self.logged(None, None)
            return visit_id, faces.keep(
                connection, self.gallery.id, face, *self.span, source=source, visit_id=visit_id
            )
        visit_id = self.logged(None, visits.get(connection, earlier.visit_id or 0))
        values = {"visit_id": visit_id, **self._joined(earlier)}
        # A face that was listed stays as it is, since someone may be about to name it.
        better = earlier.visitor is None and face.merit > earlier.merit
        unknown_faces.update(connection, earlier.id, values | (face.values() if better else {}))
        return visit_id, better

    def logged(self, subject_id: int | None, earlier: VisitRow | None) -> int | None:
        if not self.gallery.keep_visits_days:
            return None
        if earlier:
            visits.update(self.connection, earlier.id, self._joined(earlier))
            return earlier.id
        return visits.add(
            self.connection,
            *self.span,
            gallery_id=self.gallery.id,
            subject_id=subject_id,
            source=self.visit.source,
            evidence=self.visit.model_dump(mode="json", include=_EVIDENCE),
        )

    def _same_face(self, opened: OpenGallery, face: Keepable) -> FaceRow | None:
        since = self.span[0] - _REPEAT_SECONDS
        recent = unknown_faces.of_gallery(self.connection, self.gallery.id, since)
        recent = [each for each in recent if self._continues(each) and each.space == face.space]
        if not recent:
            return None
        scores, thresholds = faces.comparator_of(opened.space).pairs(
            face.face.features, faces.vectors_of(recent), VERIFY_RATE
        )
        nearest = int((scores - thresholds).argmax())
        return recent[nearest] if scores[nearest] >= thresholds[nearest] else None

    def _continues(self, recent: VisitRow | FaceRow) -> bool:
        in_time = recent.started_at <= self.span[1] + _REPEAT_SECONDS
        return in_time and recent.source == self.visit.source

    def _joined(self, earlier: VisitRow | FaceRow) -> dict[str, float]:
        started_at, ended_at = self.span
        return hours.times(min(earlier.started_at, started_at), max(earlier.ended_at, ended_at))
