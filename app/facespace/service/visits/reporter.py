"""What has been decided and told of one source's visitors: a clip's, a camera's or a stream's."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from operator import attrgetter

from facespace.core.matching.pooling import Pool, likeness
from facespace.errors import DatabaseUnavailable, Overloaded, Refusal
from facespace.service.features.opening import OpenGallery
from facespace.service.runtime.records import moment
from facespace.service.subjects.finding import follow
from facespace.service.visits.captures import Capture, Moment
from facespace.service.visits.crowd import REMEMBERED_SECONDS, Crowd
from facespace.service.visits.deciding import Budget, Decision, contradicts, last_decision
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
# A face that has not moved at all for this long is a picture, and keeps no name from its owner.
_LIFELESS_SECONDS = 10.0
_HISTORY = 100
# The standard score of one stranger in a thousand.
_RESEMBLING = 3.1
# Faces that agree better than this with those that got a name need no new search.
_CHANGED = 7.0
_revision = attrgetter("revision")


@dataclass(eq=False)
class _Case:
    """The reporter's file on one visitor. Visitors who get the same name share a stay."""

    visitor: Visitor
    began: GalleryRow
    budget: Budget = field(default_factory=Budget)
    stay: Stay | None = None
    named_by: Pool | None = None
    """The faces that the visitor's name rests on."""
    doubted: Capture | None = None
    """The latest face that was held against the name."""
    unnamed_at: Moment | None = None
    """When the visitor lost their name. Only what follows is a new visit."""

    @property
    def subject_id(self) -> str | None:
        return self.stay.decision.subject_id if self.stay else None

    def update(self, visitor: Visitor) -> None:
        if start := self.unnamed_at:
            visitor = replace(visitor, first=start, captures=visitor.captures.since(start))
        self.visitor = visitor
        if self.stay:
            self.stay.visitor = self.stay.visitor.spanning(visitor)

    def unname(self) -> None:
        self.stay, self.unnamed_at = None, self.visitor.last
        self.update(self.visitor)


class Reporter:
    def __init__(
        self, crowd: Crowd, origin: Origin, began: GalleryRow, tell: Callable[[str], None]
    ) -> None:
        """`began` is the gallery before any frame arrived. `tell` hears of visits that are lost."""
        self._crowd, self._origin, self._tell = crowd, origin, tell
        self._cases: dict[int, _Case] = {}
        self._began = began
        self._history: deque[tuple[float, GalleryRow]] = deque(maxlen=_HISTORY)
        """The gallery's later states, each with the `seconds` from which it was known."""
        self._untold: list[Stay] = []
        self._logbook = Logbook()
        self._trouble = ""

    @property
    def earliest_state(self) -> GalleryRow | None:
        """The gallery as it was before the first of the remembered visitors was seen."""
        return min((case.began for case in self._cases.values()), key=_revision, default=None)

    def view(self) -> list[tuple[Visitor, Decision | None]]:
        """Who is in view, each with their decision if they have one."""
        cases = filter(None, map(self._cases.get, self._crowd.in_view))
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
        if gallery.row.stamp != self._state_at(float("inf")).stamp:
            self._follow_subjects(gallery)
            # Frames that were filmed before this change may still be on their way.
            lag = time.time() - self._origin.clock(now) if self._origin.filming else 0
            self._history.append((now + lag, gallery.row))

    def _state_at(self, seconds: float) -> GalleryRow:
        return next(
            (row for since, row in reversed(self._history) if since <= seconds), self._began
        )

    def _take_news(self) -> None:
        for visitor in self._crowd.take_news():
            began = self._state_at(visitor.followed_since)
            case = self._cases.setdefault(visitor.id, _Case(visitor, began))
            for merged in filter(None, [self._cases.pop(each, None) for each in visitor.absorbed]):
                case.budget.checks += merged.budget.checks
                case.began = min(case.began, merged.began, key=_revision)
                if merged.stay and (not case.stay or (merged.subject_id and not case.subject_id)):
                    self._assign(case, merged.stay)
                    case.named_by = merged.named_by
                elif case.stay:
                    self._assign(merged, case.stay)
            case.update(visitor)

    def _assign(self, case: _Case, stay: Stay) -> None:
        """A nameless stay that the visitor had before leaves the log."""
        before, case.stay = case.stay, stay
        if not before or before is stay or before.decision.identity:
            return
        if not (before.row and stay.row and before.row.id == stay.row.id):
            before.is_void = True
            self._logbook.withdraw(before)

    def _doubt_names(self, gallery: OpenGallery) -> None:
        """Take a name back if the track has come to show someone else, with no break between."""
        for case in list(self._cases.values()):
            recent, name = case.visitor.captures.recent, case.subject_id
            if not (name and recent and case.named_by) or recent.latest is case.doubted:
                continue
            case.doubted = recent.latest
            comparable = case.visitor.rules == gallery.rules
            changed = comparable and likeness([case.named_by], [recent.pool]).item() < _CHANGED
            if changed and contradicts(gallery, recent, name):
                # The stay stays open for its minute, in case the subject is still there after all.
                left = replace(
                    case.visitor, expires_at=case.visitor.last.seconds + REMEMBERED_SECONDS
                )
                self._cases[-left.id] = replace(case, visitor=replace(left, id=-left.id))
                case.unname()

    def _clarify(self, gallery: OpenGallery, case: _Case, stay: Stay) -> None:
        """A nameless visitor who was unclear when they were told of may now have a face to keep."""
        captures = case.visitor.captures
        if captures.best.clear and captures.are_telling and not stay.visitor.captures.best.clear:
            decision = last_decision(gallery, captures, watched=True)
            stay.visitor = replace(stay.visitor, captures=captures)
            if not (decision.identity or decision.stranger or stay.decision.stranger):
                stay.decision = decision
                self._logbook.enter(stay)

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
                    case.stay.is_void = True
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
        case.named_by = case.visitor.captures.pool
        # A closed set gives any face some name, so there a name doesn't show who is one person.
        if decision.subject_id and gallery.row.false_match_rate < 1:
            holders = self._holders(decision.subject_id, case.visitor)
            if any(case.visitor.was_seen_with(each.visitor) for each in holders):
                if case.stay:
                    return
                decision = decision.refused("better_face")
            elif holders and (shared := holders[0].stay):
                self._assign(case, shared)
                case.update(case.visitor)
                return
        case.began = min((each.began for each in self._resembling(case)), key=_revision)
        stay = Stay(self._origin, decision, case.visitor, case.began)
        self._assign(case, stay)
        self._untold.append(stay)
        self._logbook.enter(stay)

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
        try:
            self._logbook.write(gallery, self._stays(), now)
            self._trouble = ""
        except PASSING as trouble:  # a door must still get its answer when the disk is full
            self._note(trouble)
            self._give_up(now - RETRY_SECONDS)

    def _news(self) -> list[Stay]:
        """Leaves out a nameless stay that the log has joined to one which was told before."""
        news, self._untold = [each for each in self._untold if not each.is_void], []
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
        lost = [stay.visitor for stay in self._logbook.give_up(before)]
        for case in list(self._cases.values()):
            if case.visitor.last.seconds < before:
                del self._cases[case.visitor.id]
                if not (case.stay or case.unnamed_at or case.visitor.is_glitch(everyone)):
                    lost.append(case.visitor)
        for visitor in lost:
            began = moment(self._origin.clock(visitor.first.seconds))
            self._tell(f"Gave up {described(began)}: it could not be stored.")
