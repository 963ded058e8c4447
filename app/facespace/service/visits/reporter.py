"""What has been decided and told of one source's visitors: a clip's, a camera's or a stream's."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from operator import attrgetter

from facespace.core.matching.pooling import Pool, likeness
from facespace.errors import DatabaseUnavailable, Overloaded, Refusal
from facespace.service.features.opening import OpenGallery
from facespace.service.runtime.records import moment
from facespace.service.subjects.finding import follow
from facespace.service.visits import keeping
from facespace.service.visits.captures import Moment
from facespace.service.visits.crowd import Crowd
from facespace.service.visits.deciding import Budget, Decision, last_decision
from facespace.service.visits.records import described
from facespace.service.visits.stays import Origin, Stay
from facespace.service.visits.visitors import Visitor
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import Identity

PASSING = (DatabaseUnavailable, Overloaded)
"""The troubles that a visit is kept through."""
RETRY_SECONDS = 900.0
_PROLONGING_SECONDS = 15.0
# Frames may reach the scene this late, so a visitor's case outlasts the visitor by as much.
_LAG_SECONDS = 30.0
# A face that has not moved at all for this long is a picture, and keeps no name from its owner.
_LIFELESS_SECONDS = 10.0
_HISTORY = 100
# The standard score of one stranger in a thousand.
_RESEMBLING = 3.1
_revision = attrgetter("revision")


@dataclass(eq=False)
class _Case:
    """The reporter's file on one visitor. Visitors who get the same name share a stay."""

    visitor: Visitor
    began: GalleryRow
    budget: Budget = field(default_factory=Budget)
    stay: Stay | None = None
    decided_on: Pool | None = None
    """The faces that the visitor's answer rests on."""
    unnamed_at: Moment | None = None
    """When the visitor lost their name. Only what follows is a new visit."""

    @property
    def subject_id(self) -> str | None:
        return self.stay.decision.subject_id if self.stay else None

    def unname(self) -> None:
        self.stay, self.decided_on, self.unnamed_at = None, None, self.visitor.last
        self.visitor = replace(self.visitor, first=self.unnamed_at)

    def has_drifted(self) -> bool:
        """Whether better faces have shown that those which got the name were someone else's."""
        pool, named = self.visitor.captures.pool, self.decided_on
        if not self.subject_id or named is None or named is pool:
            return False
        return bool(likeness([named], [pool]).item() < _RESEMBLING)


class Reporter:
    def __init__(
        self, crowd: Crowd, origin: Origin, began: GalleryRow, tell: Callable[[str], None]
    ) -> None:
        """`began` is the gallery before any frame arrived. `tell` hears of visits that are lost."""
        self._crowd, self._origin, self._tell = crowd, origin, tell
        self._cases: dict[int, _Case] = {}
        self._history = [(float("-inf"), began)]
        """The gallery's recent states, each with the `seconds` from which it was known."""
        self._untold: list[Stay] = []
        self._unstored: list[Stay] = []
        self._trouble = ""

    def view(self) -> list[tuple[Visitor, Decision | None]]:
        """Who is in view, each with their decision if they have one."""
        cases = filter(None, map(self._cases.get, self._crowd.in_view))
        return [(case.visitor, case.stay.decision if case.stay else None) for case in cases]

    def report(self, gallery: OpenGallery, now: float) -> list[Stay]:
        """While frames keep coming: the visits that have become sure since the last call."""
        self._catch_up(gallery, now)
        for case in self._open_cases(gallery):
            captures = case.visitor.captures
            decision = case.budget.check(gallery, captures)
            if not decision and not case.stay and case.budget.is_due(case.visitor, now):
                decision = self._last_decision(gallery, case)
            if decision:
                self._settle(gallery, case, decision)
        self._store(gallery, now)
        self._close_cases(now - _LAG_SECONDS)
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
        self._unstored.sort(key=lambda stay: stay.visitor.first)
        self._store(gallery, float("inf"))
        return sorted(self._news(), key=lambda stay: stay.visitor.first)

    def wait_out(self, trouble: Refusal, now: float) -> None:
        """Call instead of `report` while the gallery can't be opened."""
        self._take_news()
        self._note(trouble)
        self._give_up(now - RETRY_SECONDS)

    def abandon(self) -> None:
        """Say which visits are lost, if the source has ended while the database is away."""
        self._take_news()
        self._give_up(float("inf"))

    def _catch_up(self, gallery: OpenGallery, now: float) -> None:
        self._take_news()
        if gallery.row.stamp != self._history[-1][1].stamp:
            self._follow_subjects(gallery)
            lag = time.time() - self._origin.clock(now) if self._origin.filming else 0
            self._history[1:] = [*self._history[1:][-_HISTORY:], (now + lag, gallery.row)]

    def _take_news(self) -> None:
        for visitor in self._crowd.take_news():
            began = [row for since, row in self._history if since <= visitor.followed_since][-1]
            case = self._cases.setdefault(visitor.id, _Case(visitor, began))
            for merged in filter(None, [self._cases.pop(each, None) for each in visitor.absorbed]):
                case.budget.checks += merged.budget.checks
                case.began = min(case.began, merged.began, key=_revision)
                if not case.stay or (merged.subject_id and not case.subject_id):
                    case.stay, case.decided_on = merged.stay, merged.decided_on
            case.visitor = replace(
                visitor, first=max(visitor.first, case.unnamed_at or visitor.first)
            )
            if case.has_drifted():
                case.unname()
            elif case.stay:
                case.stay.visitor = case.stay.visitor.spanning(case.visitor)

    def _follow_subjects(self, gallery: OpenGallery) -> None:
        """Names follow a rename or a merge, and go with an erasure."""
        for case in self._cases.values():
            if case.stay and case.subject_id:
                with gallery.service.read() as connection:
                    row = follow(gallery.service, connection, gallery.row.id, case.subject_id)
                if row:
                    identity = Identity(row.uuid, row.name, row.display_name, bool(row.metadata))
                    case.stay.decision = replace(case.stay.decision, identity=identity)
                else:
                    self._untold = [each for each in self._untold if each is not case.stay]
                    case.unname()

    def _open_cases(self, gallery: OpenGallery) -> list[_Case]:
        """Someone who was reported without a name is still checked, as they may get one."""
        return [
            case
            for case in self._cases.values()
            if not case.subject_id
            and case.visitor.rules == gallery.rules
            and case.visitor.last != case.unnamed_at
        ]

    def _last_decision(self, gallery: OpenGallery, case: _Case) -> Decision | None:
        """None for a glitch, unless it gets a name."""
        visitor, watched = case.visitor, self._crowd.is_watched
        glitch = visitor.is_glitch(each.visitor for each in self._cases.values())
        if glitch and watched:
            return None  # it has had its early checks, and may yet grow
        decision = last_decision(gallery, visitor.captures, watched=watched)
        return None if glitch and not decision.identity else decision

    def _settle(self, gallery: OpenGallery, case: _Case, decision: Decision) -> None:
        case.decided_on = case.visitor.captures.pool
        # A closed set gives any face some name, so there a name doesn't show who is one person.
        if decision.subject_id and gallery.row.false_match_rate < 1:
            holders = self._holders(decision.subject_id, case.visitor)
            if any(case.visitor.was_seen_with(each.visitor) for each in holders):
                if case.stay:
                    return
                decision = decision.refused("better_face")
            elif holders and (shared := holders[0].stay):
                case.stay, shared.visitor = shared, shared.visitor.spanning(case.visitor)
                return
        case.began = min((each.began for each in self._resembling(case)), key=_revision)
        nameless, case.stay = case.stay, Stay(self._origin, decision, case.visitor, case.began)
        if nameless:
            case.stay.row = nameless.row
            self._unstored = [each for each in self._unstored if each is not nameless]
        self._untold.append(case.stay)
        self._unstored.append(case.stay)

    def _resembling(self, case: _Case) -> list[_Case]:
        """The cases that may be of the same person, who may since have been erased."""
        rules = case.visitor.rules
        others = [
            c for c in self._cases.values() if c.began != case.began and c.visitor.rules == rules
        ]
        (scores,) = likeness(
            [case.visitor.captures.pool], [c.visitor.captures.pool for c in others]
        )
        return [case, *compress(others, scores >= _RESEMBLING)]

    def _holders(self, subject_id: str, newcomer: Visitor) -> list[_Case]:
        """The cases that had this name when the newcomer came."""

        def holds(visitor: Visitor) -> bool:
            at_rest = visitor.last.seconds - visitor.moved_at > _LIFELESS_SECONDS
            lifeless = at_rest and newcomer.moved_at > visitor.moved_at
            overlaps = max(visitor.first, newcomer.first).seconds <= min(
                visitor.expires_at, newcomer.expires_at
            )
            return overlaps and not (lifeless and newcomer.was_seen_with(visitor))

        return [c for c in self._cases.values() if c.subject_id == subject_id and holds(c.visitor)]

    def _store(self, gallery: OpenGallery, now: float) -> None:
        """A visit is reported on arrival, and the log follows it to its end."""
        try:
            while self._unstored:
                stay = self._unstored[0]
                if not keeping.keep(gallery, stay):
                    self._untold = [each for each in self._untold if each is not stay]
                stay.stored_until = stay.visitor.last.seconds
                del self._unstored[0]
            for stay in self._stays():
                since, last_seen = stay.stored_until, stay.visitor.last.seconds
                if since is not None and since < last_seen and since + _PROLONGING_SECONDS <= now:
                    keeping.prolong(gallery, stay)
                    stay.stored_until = last_seen
            self._trouble = ""
        except PASSING as trouble:  # a door must still get its answer when the disk is full
            self._note(trouble)
            self._give_up(now - RETRY_SECONDS)

    def _news(self) -> list[Stay]:
        """A kept face may show two nameless visitors to be one. Only the first is then news."""
        news, self._untold = self._untold, []
        told = {stay.row.id for stay in self._stays() if stay.row and stay not in news}
        return [s for s in news if s.decision.identity or not (s.row and s.row.id in told)]

    def _stays(self) -> Iterable[Stay]:
        return dict.fromkeys(case.stay for case in self._cases.values() if case.stay)

    def _close_cases(self, before: float) -> None:
        for case in [each for each in self._cases.values() if each.visitor.expires_at < before]:
            del self._cases[case.visitor.id]

    def _note(self, trouble: Refusal) -> None:
        if self._trouble != trouble.detail:
            self._tell(f"Visits can't be stored. {trouble.detail}")
        self._trouble = trouble.detail

    def _give_up(self, before: float) -> None:
        """Drop the visits that ended before then, and are still to be decided or stored."""
        everyone = [case.visitor for case in self._cases.values()]
        lost = [stay.visitor for stay in self._unstored if stay.visitor.last.seconds < before]
        self._unstored = [stay for stay in self._unstored if stay.visitor.last.seconds >= before]
        for case in list(self._cases.values()):
            if case.visitor.last.seconds < before:
                del self._cases[case.visitor.id]
                if not (case.stay or case.unnamed_at or case.visitor.is_glitch(everyone)):
                    lost.append(case.visitor)
        for visitor in lost:
            began = moment(self._origin.clock(visitor.first.seconds))
            self._tell(f"Gave up {described(began)}: it could not be stored.")
