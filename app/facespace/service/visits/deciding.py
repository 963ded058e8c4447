"""One decision for each visitor, at a false match rate that holds for the whole visit.

Every look at the gallery is a chance for a stranger to be named. So the rate is a budget: a request
spends all of it on one decision at the end. A watcher, which must speak sooner, spends part of it
on checks along the way, each smaller than the last, so that they add up to no more however long
the visit lasts.
"""

from dataclasses import dataclass, replace

from facespace.core.matching.answers import Reason
from facespace.service.features.opening import OpenGallery
from facespace.service.recognition.searching import search
from facespace.service.visits.captures import LIVE_CHECKS, Capture, Captures
from facespace.service.visits.visitors import Visitor
from facespace.store import subjects
from facespace.store.subjects import Identity

_EARLY_SHARE = 0.3
# A visitor without a name is reported once they have been out of view this long, or in view this
# long. Someone whose face has not been clear yet gets more time to show it.
_GONE_SECONDS, _GONE_SECONDS_IF_UNCLEAR = 2.0, 5.0
_STAYED_SECONDS, _STAYED_SECONDS_IF_UNCLEAR = 2.0, 10.0
_ENOUGH_CAPTURES = 3
# A clear face that strangers match as well as this won't get a name by waiting.
_PLAIN_STRANGER_CHANCE = 0.1


@dataclass(frozen=True)
class Decision:
    identity: Identity | None
    stranger: str | None
    """The UUID of the known stranger whose visit it is."""
    score: float | None
    stranger_chance: float | None
    reason: Reason | None
    live: float | None

    @property
    def subject_id(self) -> str | None:
        return self.identity.uuid if self.identity else None

    def refused(self, reason: Reason) -> "Decision":
        return replace(self, identity=None, reason=reason)


@dataclass
class Budget:
    """What has been spent of the false match rate on one visitor."""

    checks: int = 0
    _checked: Capture | None = None
    _plain_stranger: bool = False

    def check(self, gallery: OpenGallery, captures: Captures) -> Decision | None:
        """An early decision, if a new face makes the match sure enough to announce at once."""
        if captures.latest is self._checked or 0 < len(captures.live_scores) < LIVE_CHECKS:
            return None
        early = _judge(gallery, captures, _EARLY_SHARE / ((self.checks + 1) * (self.checks + 2)))
        self.checks, self._checked = self.checks + 1, captures.latest
        self._plain_stranger = (
            early.reason != "below_threshold"
            or (early.stranger_chance or 0) >= _PLAIN_STRANGER_CHANCE
        )
        return early if early.identity else None

    def is_due(self, visitor: Visitor, now: float) -> bool:
        """Whether it is time for the last decision on someone who has no name yet."""
        clear = visitor.captures.best.clear
        stay = _STAYED_SECONDS if clear and self._plain_stranger else _STAYED_SECONDS_IF_UNCLEAR
        gone = _GONE_SECONDS if clear else _GONE_SECONDS_IF_UNCLEAR
        stayed = visitor.seconds >= stay and len(visitor.captures.kept) >= _ENOUGH_CAPTURES
        return stayed or now - visitor.last.seconds >= gone


def contradicts(gallery: OpenGallery, captures: Captures, subject_id: str) -> bool:
    """Whether these faces are plainly not that subject's: they are another's, or a stranger's."""
    decision = _judge(gallery, captures, 1)
    if decision.identity:
        return decision.subject_id != subject_id
    return (decision.stranger_chance or 0) >= _PLAIN_STRANGER_CHANCE


def last_decision(gallery: OpenGallery, captures: Captures, *, watched: bool) -> Decision:
    return _judge(gallery, captures, 1 - _EARLY_SHARE if watched else 1)


def _judge(gallery: OpenGallery, captures: Captures, share: float) -> Decision:
    """Search once, spending this share of the gallery's false match rate."""
    pool, usable, live = captures.pool, captures.best.usable, captures.live
    found = search(
        gallery, pool.vector[None], 1, usable=[usable], live=[live], widening=pool.widening
    )
    (match,) = found.search.matches
    identity = None if match.subject is None else found.identities[match.subject]
    chance, rate = match.stranger_chance, gallery.row.false_match_rate
    stranger = _uuid_of_stranger(gallery, match.stranger) if match.stranger else None
    decision = Decision(identity, stranger, match.score, chance, match.reason, live)
    if match.reason == "not_live" and not usable:
        return decision.refused("poor_quality")  # it was never checked
    if identity and share < 1 and rate < 1 and (chance or 0) > share * rate:
        return decision.refused("below_threshold")
    return decision


def _uuid_of_stranger(gallery: OpenGallery, row_id: int) -> str | None:
    with gallery.service.read() as connection:
        row = subjects.get(connection, row_id)
    return row.uuid if row and row.is_stranger else None
