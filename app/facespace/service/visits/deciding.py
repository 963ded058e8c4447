"""One decision for each visitor, at a false match rate that holds for the whole visit.

Every look at the gallery is a chance for a stranger to be named. So the rate is a budget: a request
spends all of it on one decision at the end. A watcher, which must speak sooner, spends part of it
on checks along the way, each smaller than the last, so that they add up to no more however long
the visit lasts.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from facespace.core.matching.answers import Reason
from facespace.service.features.opening import OpenGallery
from facespace.service.recognition.searching import search
from facespace.service.visits.following import LIVE_CHECKS, is_glitch
from facespace.service.visits.scene import Scene
from facespace.service.visits.visitors import Evidence, Visitor
from facespace.store.subjects import Identity

_EARLY_SHARE = 0.3
# A visitor without a name is reported once they have been out of view this long, or in view this
# long. Someone whose face has not been clear yet gets more time to show it.
_GONE_SECONDS, _GONE_SECONDS_IF_UNCLEAR = 2.0, 5.0
_STAYED_SECONDS, _STAYED_SECONDS_IF_UNCLEAR = 2.0, 10.0
# A clear face that strangers match as well as this, in so many frames, won't get a name by waiting.
_PLAIN_STRANGER_CHANCE = 0.1
_PLAIN_STRANGER_SAMPLES = 3


@dataclass(frozen=True)
class Decision:
    visitor: Visitor
    subject: int | None
    identity: Identity | None
    score: float | None
    stranger_chance: float | None
    reason: Reason | None
    live: float | None
    stranger: int | None
    """The known stranger whose visit it is."""

    def refused(self, reason: Reason) -> "Decision":
        return replace(self, subject=None, identity=None, reason=reason)


def decide_all(gallery: OpenGallery, scene: Scene, *, watched: bool = False) -> list[Decision]:
    """Once the frames have ended: a decision for everyone who has had none, by first frame."""
    share = 1 - _EARLY_SHARE if watched else 1
    decisions = [_judge(gallery, each, share) for each in scene.visitors if not each.reported]
    decisions.sort(key=lambda decision: -(decision.score or 0))
    kept = [final for each in decisions if (final := _settle(gallery, scene, each))]
    return sorted(kept, key=lambda decision: decision.visitor.first.frame)


def decide_early(gallery: OpenGallery, scene: Scene, now: float) -> Iterator[Decision]:
    """While frames keep coming: the decisions that have become sure since the last call."""
    for visitor in scene.visitors:
        decision = _when_sure(gallery, visitor, now)
        if decision and (settled := _settle(gallery, scene, decision)):
            yield settled


def _when_sure(gallery: OpenGallery, visitor: Visitor, now: float) -> Decision | None:
    evidence = visitor.evidence
    has_news = evidence.samples > visitor.checked_samples
    if visitor.reported_subject is not None:
        visitor.checked_samples = evidence.samples
        if has_news and not _is_enrolled(gallery, visitor.reported_subject):
            visitor.reported, visitor.reported_subject = False, None
            visitor.first, visitor.checked_samples = visitor.last, 0
        return None

    plain_stranger = False
    # One who was reported without a name is still checked: they may be enrolled, or unmask.
    if has_news and (evidence.live is None or evidence.live_checks >= LIVE_CHECKS):
        visitor.checked_samples = evidence.samples
        visitor.checks += 1
        early = _judge(gallery, visitor, _EARLY_SHARE / (visitor.checks * (visitor.checks + 1)))
        if early.subject is not None:
            return early
        plain_stranger = evidence.samples >= _PLAIN_STRANGER_SAMPLES and (
            early.reason != "below_threshold"
            or (early.stranger_chance or 0) >= _PLAIN_STRANGER_CHANCE
        )
        if visitor.reported and early.reason == "not_live":
            _drop_evidence(visitor)  # or a print would count against its owner, who comes next

    clear = visitor.best.clear
    stay = _STAYED_SECONDS if clear and plain_stranger else _STAYED_SECONDS_IF_UNCLEAR
    gone = now - visitor.last.seconds >= (_GONE_SECONDS if clear else _GONE_SECONDS_IF_UNCLEAR)
    if not visitor.reported and (gone or visitor.seconds >= stay) and not is_glitch(visitor):
        return _judge(gallery, visitor, 1 - _EARLY_SHARE)
    return None


def _judge(gallery: OpenGallery, visitor: Visitor, share: float) -> Decision:
    """Search once, spending this share of the gallery's false match rate."""
    evidence, rate = visitor.evidence, gallery.row.false_match_rate
    pool = evidence.pool or visitor.appearance
    usable, live = visitor.best.usable, evidence.live
    found = search(
        gallery, pool.probe[None], 1, usable=[usable], live=[live], widening=pool.widening
    )
    (match,) = found.search.matches
    identity = None if match.subject is None else found.identities[match.subject]
    chance = match.stranger_chance
    decision = Decision(
        visitor, match.subject, identity, match.score, chance, match.reason, live, match.stranger
    )
    if match.reason == "not_live" and not usable:
        return decision.refused("poor_quality")  # it was never checked
    if match.subject is not None and share < 1 and rate < 1 and (chance or 0) > share * rate:
        return decision.refused("below_threshold")
    return decision


def _settle(gallery: OpenGallery, scene: Scene, decision: Decision) -> Decision | None:
    """Note that the visitor is decided. None if that is nothing new to report."""
    visitor, was_reported = decision.visitor, decision.visitor.reported
    if decision.subject is None and is_glitch(visitor):
        return None
    visitor.reported = True
    _drop_evidence(visitor)
    # A closed set gives any face some name, so there a name doesn't show who is one person.
    if decision.subject is not None and gallery.row.false_match_rate < 1:
        namesakes = [each for each in scene.visitors if each.reported_subject == decision.subject]
        if any(each in visitor.seen_with for each in namesakes):
            return None if was_reported else decision.refused("better_face")
        if namesakes:
            visitor.reported_subject = decision.subject
            for namesake in namesakes:
                namesake.span(visitor)
            return None
    visitor.reported_subject = decision.subject
    return decision


def _drop_evidence(visitor: Visitor) -> None:
    visitor.evidence, visitor.checked_samples = Evidence(), 0


def _is_enrolled(gallery: OpenGallery, subject: int) -> bool:
    with gallery.index() as loaded:
        return subject in loaded.identities
