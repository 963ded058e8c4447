"""What a reporter knows of each visitor: since when, what was spent on them, and their stay."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from operator import attrgetter

from facespace.core.matching.pooling import Pool, likeness
from facespace.service.visits.captures import Capture, Moment
from facespace.service.visits.crowd import REMEMBERED_SECONDS
from facespace.service.visits.deciding import Budget
from facespace.service.visits.logbook import Logbook
from facespace.service.visits.stays import Stay
from facespace.service.visits.visitors import Visitor
from facespace.store.galleries import GalleryRow

# A face that has not moved at all for this long is a picture, and keeps no name from its owner.
_LIFELESS_SECONDS = 10.0
# The standard score of one stranger in a thousand.
_RESEMBLING = 3.1
_STATES_KEPT = 100
_revision = attrgetter("revision")


@dataclass(eq=False)
class Case:
    """Visitors who get the same name have a case each, and share a stay."""

    visitor: Visitor
    began: GalleryRow
    """The gallery as it was before the person was first seen."""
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


class Cases:
    def __init__(self, began: GalleryRow, logbook: Logbook) -> None:
        self._began, self._logbook = began, logbook
        self._cases: dict[int, Case] = {}
        self._former: list[Case] = []
        """The cases of those whose track has gone on with someone else."""
        self._states: deque[tuple[float, GalleryRow]] = deque(maxlen=_STATES_KEPT)

    def __iter__(self) -> Iterator[Case]:
        """Cases may be added and closed meanwhile."""
        return iter([*self._cases.values(), *self._former])

    def of(self, visitor_ids: Iterable[int]) -> list[Case]:
        return [self._cases[each] for each in visitor_ids if each in self._cases]

    def stays(self) -> list[Stay]:
        return list(dict.fromkeys(case.stay for case in self if case.stay))

    def close(self, case: Case) -> None:
        if case in self._former:
            self._former.remove(case)
        else:
            del self._cases[case.visitor.id]

    def note_state(self, gallery: GalleryRow, seconds: float) -> None:
        """Record the gallery's state. Erasures before it don't affect visitors who come later."""
        self._states.append((seconds, gallery))

    def state_at(self, seconds: float) -> GalleryRow:
        return next((row for since, row in reversed(self._states) if since <= seconds), self._began)

    def earliest_state(self) -> GalleryRow | None:
        return min((case.began for case in self), key=_revision, default=None)

    def update(self, visitors: Iterable[Visitor]) -> None:
        """Take the scene's news. Of visitors who have merged, a named one's stay goes on."""
        for visitor in visitors:
            began = self.state_at(visitor.followed_since)
            case = self._cases.setdefault(visitor.id, Case(visitor, began))
            for merged in self.of(visitor.absorbed):
                self.close(merged)
                case.budget.checks += merged.budget.checks
                case.began = min(case.began, merged.began, key=_revision)
                if merged.stay and (not case.stay or (merged.subject_id and not case.subject_id)):
                    self.assign(case, merged.stay)
                    case.named_by = merged.named_by
                elif case.stay:
                    self.assign(merged, case.stay)
            case.update(visitor)

    def assign(self, case: Case, stay: Stay) -> None:
        """Give the visitor a stay, and take their earlier nameless stay out of the log."""
        before, case.stay = case.stay, stay
        if not before or before is stay or before.decision.identity:
            return
        if not (before.row and stay.row and before.row.id == stay.row.id):
            before.is_void = True
            self._logbook.withdraw(before)

    def take_name_back(self, case: Case) -> None:
        """A copy of the case holds the name for another minute, as its owner may yet return."""
        left = replace(case.visitor, expires_at=case.visitor.last.seconds + REMEMBERED_SECONDS)
        self._former.append(replace(case, visitor=left))
        case.unname()

    def first_seen_under(self, case: Case) -> GalleryRow:
        """The gallery's state when this person, or a look-alike, first came into view.

        Any erasure since then may have been theirs.
        """
        own = case.visitor
        others = [c for c in self if c.began != case.began and c.visitor.rules == own.rules]
        (scores,) = likeness([own.captures.pool], [c.visitor.captures.pool for c in others])
        alike = compress(others, scores >= _RESEMBLING)
        return min((each.began for each in (case, *alike)), key=_revision)

    def holders(self, subject_id: str, newcomer: Visitor) -> list[Case]:
        """The cases that were named as this subject when the newcomer came."""

        def holds(visitor: Visitor) -> bool:
            at_rest = visitor.last.seconds - visitor.moved_at > _LIFELESS_SECONDS
            lifeless = at_rest and newcomer.moved_at > visitor.moved_at
            later_start = max(visitor.first, newcomer.first).seconds
            overlaps = later_start <= min(visitor.expires_at, newcomer.expires_at)
            return overlaps and not (lifeless and newcomer.was_seen_with(visitor))

        return [case for case in self if case.subject_id == subject_id and holds(case.visitor)]
