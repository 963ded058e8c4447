"""What has been decided and told of one source's visitors: a clip's, a camera's or a stream's."""

import time
from collections.abc import Callable
from dataclasses import replace

from facespace.core.matching.pooling import likeness
from facespace.errors import DatabaseUnavailable, Overloaded, Refusal
from facespace.service.features.opening import OpenGallery
from facespace.service.runtime.records import moment
from facespace.service.subjects.finding import follow
from facespace.service.visits.cases import Case, Cases
from facespace.service.visits.crowd import Crowd
from facespace.service.visits.deciding import Decision, contradicts, last_decision
from facespace.service.visits.logbook import Logbook
from facespace.service.visits.records import described
from facespace.service.visits.stays import Origin, Stay
from facespace.service.visits.visitors import Visitor
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import Identity

PASSING = (DatabaseUnavailable, Overloaded)
"""The troubles that a visit is kept through."""
RETRY_SECONDS = 900.0
# Frames may reach the scene this late, so a visitor's case outlasts the visitor by as much.
_LAG_SECONDS = 30.0
# Faces that agree better than this with those that got a name need no new search.
_CHANGED = 7.0


class Reporter:
    def __init__(
        self, crowd: Crowd, origin: Origin, began: GalleryRow, tell: Callable[[str], None]
    ) -> None:
        """`began` is the gallery before any frame arrived. `tell` hears of visits that are lost."""
        self._crowd, self._origin, self._tell = crowd, origin, tell
        self._untold: list[Stay] = []
        self._logbook = Logbook()
        self.cases = Cases(began, self._logbook)
        self.log_trouble = ""
        """Why visits are waiting to be stored, if any are."""

    def view(self) -> list[tuple[Visitor, Decision | None]]:
        """Who is in view, each with their decision if they have one."""
        cases = self.cases.of(self._crowd.in_view)
        return [(case.visitor, case.stay.decision if case.stay else None) for case in cases]

    def report(self, gallery: OpenGallery, now: float) -> list[Stay]:
        """While frames keep coming: the visits that have become sure since the last call."""
        self._catch_up(gallery, now)
        self._doubt_names(gallery)
        for case in self._open_cases(gallery):
            decision = case.budget.check(gallery, case.visitor.captures)
            if not decision and not case.stay and case.budget.is_due(case.visitor, now):
                decision = self._last_decision(gallery, case)
            if decision:
                self._settle(gallery, case, decision)
            elif case.stay:
                self._clarify(gallery, case, case.stay)
        self._store(gallery, now)
        for case in self.cases:
            if case.visitor.expires_at < now - _LAG_SECONDS:
                self.cases.close(case)
        return self._news()

    def finish(self, gallery: OpenGallery, now: float) -> list[Stay]:
        """Once the frames have ended: a visit for everyone who has had none, by first frame."""
        self._catch_up(gallery, now)
        cases = [case for case in self._open_cases(gallery) if not case.stay]
        decided = [(case, d) for case in cases if (d := self._last_decision(gallery, case))]
        # Of two who match one subject, the first gets the name. A portrait must not be the first.
        decided.sort(key=lambda pair: (pair[0].visitor.never_moved, -(pair[1].score or 0)))
        for case, decision in decided:
            self._settle(gallery, case, decision)
        self._store(gallery, float("inf"))
        return sorted(self._news(), key=lambda stay: stay.visitor.first)

    def wait_out(self, trouble: Refusal, now: float) -> None:
        """Call instead of `report` while the gallery can't be opened."""
        self.cases.update(self._crowd.take_news())
        self._note(trouble)
        self._give_up(now - RETRY_SECONDS)

    def abandon(self) -> None:
        """Say which visits are lost, if the source has ended while the database is away."""
        self.cases.update(self._crowd.take_news())
        self._give_up(float("inf"))

    def _catch_up(self, gallery: OpenGallery, now: float) -> None:
        self.cases.update(self._crowd.take_news())
        if gallery.row.stamp != self.cases.state_at(float("inf")).stamp:
            self._follow_subjects(gallery)
            # Frames that were filmed before this change may still be on their way.
            lag = time.time() - self._origin.clock(now) if self._origin.filming else 0
            self.cases.note_state(gallery.row, now + lag)

    def _doubt_names(self, gallery: OpenGallery) -> None:
        """Take a name back if the track has come to show someone else, with no break between.

        The scene parts people whose faces differ. Only the gallery can part those who look alike.
        """
        for case in self.cases:
            recent, name = case.visitor.captures.recent, case.subject_id
            if not (name and recent and case.named_by) or recent.latest is case.doubted:
                continue
            case.doubted = recent.latest
            comparable = case.visitor.rules == gallery.rules
            changed = comparable and likeness([case.named_by], [recent.pool]).item() < _CHANGED
            if changed and contradicts(gallery, recent, name):
                self.cases.take_name_back(case)

    def _clarify(self, gallery: OpenGallery, case: Case, stay: Stay) -> None:
        """Decide again on a nameless visitor whose face has become clear, so that it is kept."""
        captures = case.visitor.captures
        if captures.best.clear and captures.are_telling and not stay.visitor.captures.best.clear:
            decision = last_decision(gallery, captures, watched=True)
            stay.visitor = replace(stay.visitor, captures=captures)
            if not (decision.identity or decision.stranger or stay.decision.stranger):
                stay.decision = decision
                self._logbook.enter(stay)

    def _follow_subjects(self, gallery: OpenGallery) -> None:
        """Names follow a rename or a merge, and go with an erasure."""
        for case in self.cases:
            if case.stay and case.subject_id:
                with gallery.service.read() as connection:
                    row = follow(gallery.service, connection, gallery.row.id, case.subject_id)
                if row:
                    identity = Identity(row.uuid, row.name, row.display_name, bool(row.metadata))
                    case.stay.decision = replace(case.stay.decision, identity=identity)
                else:
                    case.stay.is_void = True
                    case.unname()

    def _open_cases(self, gallery: OpenGallery) -> list[Case]:
        """The cases that may still get a name, also those that were reported without one."""
        return [
            case
            for case in self.cases
            if not case.subject_id
            and case.visitor.rules == gallery.rules
            and case.visitor.last != case.unnamed_at
        ]

    def _last_decision(self, gallery: OpenGallery, case: Case) -> Decision | None:
        """The final decision on a visitor. None if they are only a glitch, and get no name."""
        visitor, watched = case.visitor, self._crowd.is_watched
        glitch = visitor.is_glitch([each.visitor for each in self.cases])
        if glitch and watched:
            return None  # it has had its early checks, and may yet grow
        decision = last_decision(gallery, visitor.captures, watched=watched)
        return None if glitch and not decision.identity else decision

    def _settle(self, gallery: OpenGallery, case: Case, decision: Decision) -> None:
        case.named_by = case.visitor.captures.pool
        # A closed set gives any face some name, so there a name doesn't show who is one person.
        if decision.subject_id and gallery.row.false_match_rate < 1:
            holders = self.cases.holders(decision.subject_id, case.visitor)
            if any(case.visitor.was_seen_with(each.visitor) for each in holders):
                if case.stay:
                    return
                decision = decision.refused("better_face")
            elif holders and (shared := holders[0].stay):
                self.cases.assign(case, shared)
                case.update(case.visitor)
                return
        case.began = self.cases.first_seen_under(case)
        stay = Stay(self._origin, decision, case.visitor, case.began)
        self.cases.assign(case, stay)
        self._untold.append(stay)
        self._logbook.enter(stay)

    def _store(self, gallery: OpenGallery, now: float) -> None:
        try:
            self._logbook.write(gallery, self.cases.stays(), now)
            self.log_trouble = ""
        except PASSING as trouble:  # a door must still get its answer when the disk is full
            self._note(trouble)
            self._give_up(now - RETRY_SECONDS)

    def _news(self) -> list[Stay]:
        """Leaves out a nameless stay that the log has joined to one which was told before."""
        news, self._untold = [each for each in self._untold if not each.is_void], []
        told = {stay.row.id for stay in self.cases.stays() if stay.row and stay not in news}
        return [s for s in news if s.decision.identity or not (s.row and s.row.id in told)]

    def _note(self, trouble: Refusal) -> None:
        if self.log_trouble != trouble.detail:
            self._tell(f"Visits can't be stored. {trouble.detail}")
        self.log_trouble = trouble.detail

    def _give_up(self, before: float) -> None:
        """Drop the visits that ended before then, and are still to be decided or stored."""
        everyone = [case.visitor for case in self.cases]
        lost = [stay.visitor for stay in self._logbook.give_up(before)]
        for case in self.cases:
            if case.visitor.last.seconds < before:
                self.cases.close(case)
                if not (case.stay or case.unnamed_at or case.visitor.is_glitch(everyone)):
                    lost.append(case.visitor)
        for visitor in lost:
            began = moment(self._origin.clock(visitor.first.seconds))
            self._tell(f"Gave up {described(began)}: it could not be stored.")
