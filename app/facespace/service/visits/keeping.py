"""Store what a gallery keeps of a visit: its row in the log, and an unknown visitor's face.

None of this changes who is named. So it leaves the gallery's revision and every cache alone.
"""

from dataclasses import dataclass

from sqlalchemy import Connection

from facespace.core.matching.index import VERIFY_RATE
from facespace.service.features.opening import OpenGallery
from facespace.service.galleries.history import History, is_same_gallery
from facespace.service.subjects.finding import follow
from facespace.service.unknown import faces
from facespace.service.unknown.faces import Keepable
from facespace.service.visits.deciding import Decision
from facespace.service.visits.stays import Stay
from facespace.store import galleries, hours, subjects, unknown_faces, visits
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import SubjectRow
from facespace.store.unknown_faces import FaceRow
from facespace.store.visits import Selection, VisitRow

# One person's visits at one source are one visit, if they are no further apart than this.
_REPEAT_SECONDS = 60
# The reasons of a good face that matches no subject.
_UNKNOWN = ("below_threshold", "empty_gallery")
_EVIDENCE = {
    *("score", "stranger_chance", "reason", "live"),
    *("first_frame", "last_frame", "best_frame", "box"),
}


def keep(gallery: OpenGallery, stay: Stay) -> None:
    """Store the stay, and note in it what became of that. One that has a row keeps it."""
    service, decision = gallery.service, stay.decision
    face = _keepable(gallery, stay)
    if not (stay.origin.keep and (gallery.row.keep_visits_days or face)):
        return
    with service.write(gallery_id=gallery.row.id, quiet=True) as connection:
        now = galleries.lock(connection, gallery.row.id)
        if now is None or not is_same_gallery(stay.began, now):
            stay.is_void = decision.identity is not None
            return
        storing, history = _Storing(connection, now, stay), History(connection, stay.began, now)
        row, face_id = _own_row(connection, stay), None
        if decision.subject_id or decision.stranger:
            known = _who_it_was(gallery, connection, decision)
            row = storing.of_known(known.id) if known else None
            stay.is_void = known is None and decision.identity is not None
        # Whoever was erased can't be recognised any more, so any nameless face may be theirs.
        elif face and now.keep_unknown_days and not history.may_have_erased_anyone:
            row, face_id = storing.of_unknown(gallery, face, row)
        elif not history.was_emptied and stay.stored_until is None:
            row = storing.logged(None, None)
    stay.row, stay.face_id = row, face_id
    if face:  # it may have taken the place of others
        service.scrub_due.set()


def prolong(gallery: OpenGallery, stay: Stay) -> None:
    """Move the end of the stay's row and kept face. What has been deleted stays so."""
    if stay.row or stay.face_id:
        with gallery.service.write(gallery_id=gallery.row.id, quiet=True) as connection:
            if now := galleries.lock(connection, gallery.row.id):
                _Storing(connection, now, stay).prolong()


def withdraw(gallery: OpenGallery, stay: Stay) -> None:
    if stay.row:
        with gallery.service.write(gallery_id=gallery.row.id, quiet=True) as connection:
            galleries.lock(connection, gallery.row.id)
            if row := _own_row(connection, stay):
                visits.delete(connection, [row.id])
        gallery.service.scrub_due.set()


def _own_row(connection: Connection, stay: Stay) -> VisitRow | None:
    """In a restored database, the row with that id may be someone else's."""
    row = stay.row and visits.get(connection, stay.row.id)
    return row if row and stay.row and row.evidence == stay.row.evidence else None


def _who_it_was(
    gallery: OpenGallery, connection: Connection, decision: Decision
) -> SubjectRow | None:
    """The subject or known stranger that the decision names, unless they were erased since."""
    if decision.subject_id:
        return follow(gallery.service, connection, gallery.row.id, decision.subject_id)
    strangers = subjects.with_uuid(connection, decision.stranger or "", strangers=True)
    return next((each for each in strangers if each.gallery_id == gallery.row.id), None)


def _keepable(gallery: OpenGallery, stay: Stay) -> Keepable | None:
    best, portrait = stay.visitor.captures.best, stay.visitor.captures.portrait
    unknown = stay.decision.reason in _UNKNOWN and stay.decision.stranger is None
    good = best.clear and gallery.passes_as_live(best.face.live)
    wanted = stay.origin.keep and stay.span[1] >= hours.kept_since(gallery.row.keep_unknown_days)
    if wanted and unknown and good and portrait:
        return Keepable.of(gallery, portrait.content, portrait.box)
    return None


@dataclass(frozen=True)
class _Storing:
    """A stay that is being stored, under the gallery's lock."""

    connection: Connection
    gallery: GalleryRow
    stay: Stay

    def of_known(self, subject_id: int) -> VisitRow | None:
        """Log the visit of a subject or a known stranger."""
        recent = Selection(self.gallery.id, self.stay.span[0] - _REPEAT_SECONDS, subject_id)
        earlier = filter(self._continues, visits.oldest(self.connection, recent, None))
        return self.logged(subject_id, next(earlier, None))

    def prolong(self) -> None:
        if row := _own_row(self.connection, self.stay):
            self.logged(row.subject_id, row)
        for face in self._recent_faces():
            if face.uuid == self.stay.face_id:
                unknown_faces.update(self.connection, face.id, self._joined(face))

    def of_unknown(
        self, opened: OpenGallery, face: Keepable, own: VisitRow | None
    ) -> tuple[VisitRow | None, str]:
        """The visit's row, and the UUID of its kept face."""
        connection, earlier = self.connection, self._same_face(opened, face)
        theirs = visits.get(connection, earlier.visit_id or 0) if earlier else None
        row = self.logged(None, own or theirs)
        visit_id, source = row.id if row else None, self.stay.origin.source
        if earlier is None:
            return row, faces.keep(
                connection, self.gallery.id, face, *self.stay.span, source=source, visit_id=visit_id
            )
        # A face that was listed stays as it is, since someone may be about to name it.
        better = earlier.visitor is None and face.embedding_length > earlier.embedding_length
        values = {"visit_id": visit_id, **self._joined(earlier)} | (face.values() if better else {})
        unknown_faces.update(connection, earlier.id, values)
        return row, earlier.uuid

    def logged(self, subject_id: int | None, earlier: VisitRow | None) -> VisitRow | None:
        """Add or extend a row of the log. None if the log is off, or the visit is too old."""
        if self.stay.span[1] < hours.kept_since(self.gallery.keep_visits_days):
            return None
        if earlier:
            visits.update(self.connection, earlier.id, self._joined(earlier))
            return earlier
        visit_id = visits.add(
            self.connection,
            *self.stay.span,
            gallery_id=self.gallery.id,
            subject_id=subject_id,
            source=self.stay.origin.source,
            evidence=self.stay.visit().model_dump(mode="json", include=_EVIDENCE),
        )
        return visits.get(self.connection, visit_id)

    def _recent_faces(self) -> list[FaceRow]:
        since = self.stay.span[0] - _REPEAT_SECONDS
        recent = unknown_faces.of_gallery(self.connection, self.gallery.id, since)
        return [each for each in recent if self._continues(each)]

    def _same_face(self, opened: OpenGallery, face: Keepable) -> FaceRow | None:
        recent = [each for each in self._recent_faces() if each.space == face.space]
        if not recent:
            return None
        scores, thresholds = faces.comparator_of(opened.space).pairs(
            face.face.features, faces.vectors_of(recent), VERIFY_RATE
        )
        nearest = int((scores - thresholds).argmax())
        return recent[nearest] if scores[nearest] >= thresholds[nearest] else None

    def _continues(self, recent: VisitRow | FaceRow) -> bool:
        in_time = recent.started_at <= self.stay.span[1] + _REPEAT_SECONDS
        return in_time and recent.source == self.stay.origin.source

    def _joined(self, earlier: VisitRow | FaceRow) -> dict[str, float]:
        started_at, ended_at = self.stay.span
        start = (
            min(earlier.started_at, started_at) if self.stay.origin.trusted else earlier.started_at
        )
        return hours.times(start, max(earlier.ended_at, ended_at))
