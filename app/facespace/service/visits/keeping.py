"""Store what a gallery keeps of a visit: its row in the log, and its picture.

None of this changes who is named. So it leaves the gallery's revision and every cache alone.
"""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from facespace.core.matching.index import VERIFY_RATE
from facespace.service.features.opening import OpenGallery
from facespace.service.galleries.history import History, is_same_gallery
from facespace.service.subjects.finding import follow
from facespace.service.unknown import faces
from facespace.service.visits.captures import Capture
from facespace.service.visits.deciding import Decision
from facespace.service.visits.stays import Stay
from facespace.store import galleries, hours, pictures, subjects, visits
from facespace.store.galleries import GalleryRow
from facespace.store.pictures import Grade, PictureRow, Shows
from facespace.store.subjects import SubjectRow
from facespace.store.visits import Selection, VisitRow

# One person's visits at one source are one visit, if they are no further apart than this.
_REPEAT_SECONDS = 60
# So many faces of unknown visitors are kept for a gallery, and as many other nameless pictures.
MAX_KEPT = 2000
EVIDENCE = {
    *("score", "stranger_chance", "reason", "live"),
    *("first_frame", "last_frame", "best_frame", "box"),
}

_Stored = tuple[VisitRow | None, str | None]
"""A visit's row in the log, and the UUID of its picture."""


def keep(gallery: OpenGallery, stay: Stay) -> None:
    """Store the stay, and note its row and picture in it. Storing it again reuses the row."""
    service, decision, settings = gallery.service, stay.decision, gallery.row
    keeps_face = settings.keep_unknown_days and not (decision.identity or decision.stranger)
    if not (stay.origin.keep and (settings.keep_visits_days or keeps_face)):
        return
    with service.write(gallery_id=gallery.row.id) as connection:
        now = galleries.lock(connection, gallery.row.id)
        if now is None or not is_same_gallery(stay.began, now):
            stay.is_void = decision.identity is not None
            return
        storing, history = _Storing(connection, now, stay), History(connection, stay.began, now)
        row, picture_id = _own_row(connection, stay), None
        # A row that someone has named or that has expired is not made again.
        is_open = row.subject_id is None if row else stay.row is None
        if decision.subject_id or decision.stranger:
            known = _who_it_was(gallery, connection, decision)
            row, picture_id = storing.of_known(gallery, known) if known else (None, None)
            stay.is_void = known is None and decision.identity is not None
        # Whoever was erased can't be recognised any more, so any nameless face may be theirs.
        elif is_open and not history.may_have_erased_anyone:
            row, picture_id = storing.of_unknown(gallery, row)
        elif not history.was_emptied and stay.stored_until is None:
            row = storing.logged(None, None)
    stay.row, stay.picture_id = row, picture_id
    if picture_id:  # it may have taken the place of others
        service.scrub_due.set()


def prolong(gallery: OpenGallery, stay: Stay) -> None:
    """Move the end time of the stay's row and picture, unless they have been deleted."""
    if stay.row or stay.picture_id:
        with gallery.service.write(gallery_id=gallery.row.id) as connection:
            if now := galleries.lock(connection, gallery.row.id):
                _Storing(connection, now, stay).prolong()


def withdraw(gallery: OpenGallery, stay: Stay) -> None:
    """Delete a nameless stay's row, unless someone has said meanwhile whose visit it is."""
    if stay.row:
        with gallery.service.write(gallery_id=gallery.row.id) as connection:
            galleries.lock(connection, gallery.row.id)
            row = _own_row(connection, stay)
            if row and row.subject_id == stay.row.subject_id:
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


def _grade(gallery: OpenGallery, capture: Capture, decision: Decision) -> Grade:
    """A print, or a second face that matches one subject, is never listed as a visitor's."""
    real = gallery.passes_as_live(capture.face.live)
    if capture.clear and real and decision.reason not in ("not_live", "better_face"):
        return Grade.CLEAR
    return Grade.USABLE if capture.usable else Grade.UNUSABLE


@dataclass(frozen=True)
class _Storing:
    """A stay that is being stored, under the gallery's lock."""

    connection: Connection
    gallery: GalleryRow
    stay: Stay

    def of_known(self, opened: OpenGallery, known: SubjectRow) -> _Stored:
        """Store the visit of a subject or a known stranger."""
        recent = Selection(self.gallery.id, self.stay.span[0] - _REPEAT_SECONDS, [known.id])
        earlier = filter(self._continues, visits.oldest(self.connection, recent, None))
        row = self.logged(known.id, next(earlier, None))
        shows: Shows = "known stranger" if known.is_stranger else "subject"
        return row, self._pictured(opened, row, shows, self._picture_of(row)) if row else None

    def of_unknown(self, opened: OpenGallery, own: VisitRow | None) -> _Stored:
        """Store a nameless visit. A repeat is found by its picture, which takes a clear face."""
        earlier = self._picture_of(own) or self._same_face(opened)
        theirs = visits.get(self.connection, earlier.visit_id or 0) if earlier else None
        if own and own.evidence["reason"] == "poor_quality":  # the face has become clear since
            own = replace(own, evidence=self._evidence)
            visits.update(self.connection, own.id, {"evidence": own.evidence})
        row = self.logged(None, own or theirs)
        return row, self._pictured(opened, row, "unknown", earlier)

    def prolong(self) -> None:
        if row := _own_row(self.connection, self.stay):
            self.logged(row.subject_id, row)
        if picture := pictures.find(self.connection, self.stay.picture_id or ""):
            pictures.update(self.connection, picture.id, self._joined(picture))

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
            evidence=self._evidence,
        )
        return visits.get(self.connection, visit_id)

    @property
    def _evidence(self) -> dict[str, Any]:
        return self.stay.visit().model_dump(mode="json", include=EVIDENCE)

    @property
    def _capture(self) -> Capture:
        """The best of the captures that have a portrait."""
        captures = self.stay.visitor.captures
        return max(captures.kept, key=lambda each: (each.portrait is not None, each.rank))

    def _pictured(
        self, opened: OpenGallery, row: VisitRow | None, shows: Shows, earlier: PictureRow | None
    ) -> str | None:
        """Add a picture if the gallery keeps such, or extend the earlier one. Returns its UUID."""
        stay, capture = self.stay, self._capture
        grade, portrait = _grade(opened, capture, stay.decision), capture.portrait
        wanted = stay.span[1] >= pictures.kept_since(self.gallery, shows)
        if not (portrait and wanted and (row or grade == Grade.CLEAR)):
            return earlier.uuid if earlier else None
        space, _ = stay.visitor.rules
        face = faces.columns_of(capture.face, portrait.box, space)
        face |= {"grade": grade.value, "content": portrait.content}
        link = {"visit_id": row.id if row else None}
        if earlier:
            # A face that was listed or taught stays as it is, since someone has judged that one.
            judged = earlier.visitor or (row and row.image_id)
            better = (grade, capture.face.length or 0) > (earlier.grade, earlier.embedding_length)
            values = link | self._joined(earlier) | (face if better and not judged else {})
            pictures.update(self.connection, earlier.id, values)
            return earlier.uuid
        place = {"gallery_id": self.gallery.id, "source": stay.origin.source, "shows": shows}
        uuid = pictures.add(self.connection, place | link | face | hours.times(*stay.span))
        if shows != "subject":
            surplus = pictures.surplus(self.connection, self.gallery.id, MAX_KEPT)
            pictures.delete(self.connection, surplus)
        return uuid

    def _picture_of(self, row: VisitRow | None) -> PictureRow | None:
        return pictures.of_visit(self.connection, self.gallery, row.id) if row else None

    def _same_face(self, opened: OpenGallery) -> PictureRow | None:
        capture, (space, _) = self._capture, self.stay.visitor.rules
        if _grade(opened, capture, self.stay.decision) < Grade.CLEAR or space != opened.row.space:
            return None
        since = self.stay.span[0] - _REPEAT_SECONDS
        recent = pictures.of_visitors(self.connection, self.gallery.id, since)
        if not (recent := [one for one in recent if one.space == space and self._continues(one)]):
            return None
        scores, thresholds = faces.comparator_of(opened.space).pairs(
            capture.face.vector, faces.vectors_of(recent), VERIFY_RATE
        )
        nearest = int((scores - thresholds).argmax())
        return recent[nearest] if scores[nearest] >= thresholds[nearest] else None

    def _continues(self, recent: VisitRow | PictureRow) -> bool:
        in_time = recent.started_at <= self.stay.span[1] + _REPEAT_SECONDS
        return in_time and recent.source == self.stay.origin.source

    def _joined(self, earlier: VisitRow | PictureRow) -> dict[str, float]:
        started_at, ended_at = self.stay.span
        start = (
            min(earlier.started_at, started_at) if self.stay.origin.trusted else earlier.started_at
        )
        return hours.times(start, max(earlier.ended_at, ended_at))
