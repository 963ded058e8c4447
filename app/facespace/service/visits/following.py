"""What is known of one track: whose face it has, how far to trust it, and when to look again."""

from dataclasses import dataclass

from facespace.core.matching.pooling import standard_scores
from facespace.service.visits.samples import Sample
from facespace.service.visits.visitors import Visitor
from facespace.vision.video.tracking import Sighting

# Standard scores at which two faces are pooled as one person's. Different people in front of one
# camera reach about 4, so that is enough only for a face that the tracker never lost sight of.
SAME = 5.5
_SAME_IF_FOLLOWED = 4.0
# From these scores up, a face is left with its track's visitor, but not pooled: a head that has
# turned, or an unclear face. Otherwise one person would be reported as several.
_TURNED = 2.5
_UNCLEAR = 4.0
_UNCLEAR_IF_FOLLOWED = 1.5

# A track is embedded at every search until it has given one strong face, or so many others. From
# then on it pauses for longer and longer, unless the tracker sees something new.
_ENOUGH_SAMPLES = 12
_FIRST_PAUSE_SECONDS = 0.35
_LONGEST_PAUSE_SECONDS = 0.95
# So many faces of a visitor are checked for liveness before any pause.
LIVE_CHECKS = 3
# An unclear face that interrupts a track for less than this is a blur or a hand, not a visitor.
_GLITCH_SECONDS = 0.7


@dataclass
class Following:
    visitor: Visitor | None = None
    _embedded_at: float = 0.0
    _pause: float = 0.0
    _samples: int = 0
    _vouched: bool = False
    """The tracker has not lost sight of the face since one was last pooled with the visitor."""

    @property
    def settled(self) -> bool:
        return self._pause > 0

    def wants(self, sighting: Sighting, seconds: float) -> bool:
        """Whether an embedding of this sighting may add something. Call it with every one."""
        self._vouched &= sighting.smooth or sighting.unbroken
        wanted = sighting.is_news or seconds >= self._embedded_at + self._pause
        if wanted:
            sighting.mark_embedded()
            self._embedded_at = seconds
        return wanted

    def bars(self, sighting: Sighting, sample: Sample, visitor: Visitor) -> tuple[float, float]:
        """The standard scores that a face needs to be pooled with a visitor, and to be theirs."""
        if visitor is not self.visitor or sighting.cut:
            return SAME, SAME
        to_pool = _SAME_IF_FOLLOWED if self._vouched else SAME
        if not (sample.clear and visitor.best.clear):
            return to_pool, _UNCLEAR_IF_FOLLOWED if self._vouched else _UNCLEAR
        return to_pool, _TURNED if self._vouched and sighting.unbroken else to_pool

    def found_no_face(self) -> None:
        self._pause = _FIRST_PAUSE_SECONDS

    def found(self, visitor: Visitor, *, pooled: bool) -> None:
        if visitor is not self.visitor:
            if self.visitor:
                worse, better = sorted([self.visitor, visitor], key=lambda each: each.best.merit)
                worse.better_neighbours.add(better)
            self.visitor, self._pause, self._samples = visitor, 0, 0
        self._vouched |= pooled
        self._samples += 1
        unchecked = visitor.best.live is not None and visitor.evidence.live_checks < LIVE_CHECKS
        enough = self._samples >= _ENOUGH_SAMPLES or (visitor.best.strong and not unchecked)
        longer = min(max(2 * self._pause, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        self._pause = longer if enough else 0


def is_glitch(visitor: Visitor) -> bool:
    """Whether it is only a poor stretch of the person whom its track showed before or after."""

    def resembles(other: Visitor) -> bool:
        own, theirs = visitor.appearance, other.appearance
        scores = standard_scores(own.population, own.probe[None], theirs.probe[None])
        return scores.item() >= _UNCLEAR and other not in visitor.seen_with

    brief = visitor.seconds < _GLITCH_SECONDS
    return not visitor.best.clear and any(brief or resembles(v) for v in visitor.better_neighbours)
