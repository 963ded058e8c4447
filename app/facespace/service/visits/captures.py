"""The embedded faces of one person, and what follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate
from operator import add
from statistics import fmean

from facespace.core.arrays import Floats
from facespace.core.matching.pooling import Pool, likeness
from facespace.vision import LIVE, Face
from facespace.vision.images.portraits import Portrait

# The embedding of a small, turned or covered face varies much from frame to frame. The network
# shows the last two by a short embedding; these are shares of its usual length.
_CLEAR_SIZE = 44
_CLEAR_LENGTH, _STRONG_LENGTH = 0.8, 0.9
# A face whose embedding is this much shorter than the person's best, as under a mask, is left out.
_MUCH_SHORTER = 0.25
# Sharpness above this is mostly noise.
_SHARP_ENOUGH = 0.55

# Standard scores: deviations above those of strangers. Different people in front of one camera
# reach about 4. One person's strong faces agree above 6.5, and five poor ones, pooled, above 4.3.
_POOLED_IF_STRONG = 6.0
_APART_IF_STRONG, _APART = 4.5, 3.5
# It takes two strong faces, three clear ones or five poor ones to tell that someone else has come.
_TELLING = 10
_LONGEST_TAIL = 5
# So many liveness checks make a verdict. A run of them is another presentation of the face if its
# mean is this far from that of the earlier ones.
LIVE_CHECKS = 3
_LIVE_APART = 0.5
_MAX_CAPTURES = 48


@dataclass(frozen=True, order=True)
class Moment:
    frame: int
    seconds: float
    """On any clock that runs at the pace of the pictures."""


@dataclass(frozen=True, eq=False)
class Capture:
    """One embedded face of a frame."""

    face: Face
    moment: Moment
    pool: Pool
    """The pool of this face alone."""
    head: Floats
    """The tracker's tiny picture of the head."""
    portrait: Portrait | None
    follows: Moment | None = None
    """When its visitor had last been in view. That is their end, if this face is another's."""

    @property
    def usable(self) -> bool:
        return not self.face.quality.unusable

    @property
    def clear(self) -> bool:
        quality = self.face.quality
        flawless = self.usable and not quality.problem and quality.face_size >= _CLEAR_SIZE
        return flawless and self.relative_length >= _CLEAR_LENGTH

    @property
    def strong(self) -> bool:
        """Whether the face is so good that pooling has little to add."""
        return self.clear and self.relative_length >= _STRONG_LENGTH

    @property
    def weight(self) -> int:
        """How much the face says about who it is."""
        return 5 if self.strong else 4 if self.clear else 2 if self.usable else 0

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Orders captures, worst first."""
        quality = self.face.quality
        clarity = self.relative_length * min(quality.sharpness, _SHARP_ENOUGH)
        return self.usable, not quality.problem, clarity

    @property
    def relative_length(self) -> float:
        return (self.face.length or 0) / self.pool.population.length


@dataclass(frozen=True)
class Captures:
    """One person's captures, oldest first. Of a long stay, the middle is dropped."""

    kept: tuple[Capture, ...]

    def __add__(self, other: "Captures") -> "Captures":
        both = sorted(self.kept + other.kept, key=lambda each: each.moment)
        # The latest keep their portraits, as they may turn out to be someone else's.
        spared = both[0], max(both[:-_LONGEST_TAIL] or both, key=lambda each: each.rank)
        while len(both) > _MAX_CAPTURES:
            del both[len(both) // 2 + (both[len(both) // 2] in spared)]
        for place, each in enumerate(both[:-_LONGEST_TAIL]):
            if each.portrait and each not in spared:
                both[place] = replace(each, portrait=None)
        return Captures(tuple(both))

    @property
    def latest(self) -> Capture:
        return self.kept[-1]

    @cached_property
    def best(self) -> Capture:
        return max(self.kept, key=lambda each: each.rank)

    @property
    def are_telling(self) -> bool:
        """Whether there are enough good faces to tell this person from another."""
        return sum(each.weight for each in self._good) >= _TELLING

    @property
    def recent(self) -> "Captures | None":
        """The latest faces, if they are strong enough to speak for themselves."""
        latest = self.kept[-2:]
        return Captures(latest) if len(latest) == 2 and all(c.strong for c in latest) else None

    def since(self, moment: Moment) -> "Captures":
        """The captures from that moment on, and at least the latest."""
        return Captures(tuple(c for c in self.kept if c.moment >= moment) or self.kept[-1:])

    @property
    def portrait(self) -> Portrait | None:
        """The best face as a picture, if the scene makes any."""
        return max(self.kept, key=lambda each: (each.portrait is not None, each.rank)).portrait

    @cached_property
    def anchor(self) -> Pool:
        """The person's first good faces. Later ones are held against these, so that no chain of
        small steps, as in a dissolve, leads to someone else."""
        return _pool(_first_weighing(self._good, 2 * _TELLING))

    @cached_property
    def pool(self) -> Pool:
        """The pooled faces that a name is decided on. If some passed as live, only those count."""
        (scores,) = likeness([self.anchor], [each.pool for each in self._good])
        pairs = zip(self._good, scores >= min(_POOLED_IF_STRONG, scores.max()), strict=True)
        own = [each for each, agrees in pairs if agrees or not each.strong]
        return _pool([each for each in own if (each.face.live or 0) >= LIVE] or own)

    @cached_property
    def live_scores(self) -> list[float]:
        return [each.face.live for each in self.kept if each.face.live is not None]

    @property
    def live(self) -> float | None:
        return fmean(self.live_scores) if self.live_scores else None

    @property
    def wants_live_checks(self) -> bool:
        """Whether there are too few liveness scores, or the latest contradicts their mean."""
        scores = self.live_scores
        return bool(scores) and (len(scores) < LIVE_CHECKS or _differ(scores[-1], fmean(scores)))

    def is_other_presentation(self, other: "Captures") -> bool:
        """Whether one of the two is a live face and the other a picture, whoever they show."""
        own, theirs = self.live_scores, other.live_scores
        return min(len(own), len(theirs)) >= LIVE_CHECKS and _differ(fmean(own), fmean(theirs))

    def split(self) -> "tuple[Captures, Captures] | None":
        """Split the captures where the latest turn out to show someone else. None if they don't."""
        first = self._start_of_other_presentation() or self._start_of_other_person()
        if first is None:
            return None
        place = self.kept.index(first)
        return Captures(self.kept[:place]), Captures(self.kept[place:])

    def _start_of_other_presentation(self) -> Capture | None:
        earlier, run = self.live_scores[:-LIVE_CHECKS], self.live_scores[-LIVE_CHECKS:]
        if len(earlier) < LIVE_CHECKS or not all(_differ(each, fmean(earlier)) for each in run):
            return None
        return [each for each in self.kept if each.face.live is not None][-LIVE_CHECKS]

    def _start_of_other_person(self) -> Capture | None:
        usable = [each for each in self.kept if each.usable]
        tail = _first_weighing(usable[::-1], _TELLING)[::-1]
        earlier = _first_weighing(usable[: -len(tail)], 2 * _TELLING)
        if sum(each.weight for each in earlier) < _TELLING:
            return None
        apart = _APART_IF_STRONG if all(each.strong for each in earlier + tail) else _APART
        return tail[0] if likeness([_pool(tail)], [_pool(earlier)]).item() < apart else None

    @cached_property
    def _good(self) -> list[Capture]:
        """Unusable faces resemble each other, whoever they are of. They count only until there is
        a usable one."""
        usable = [each for each in self.kept if each.usable] or self.kept
        least = max(each.relative_length for each in usable) - _MUCH_SHORTER
        return [each for each in usable if each.relative_length >= least]


def _pool(captures: Sequence[Capture]) -> Pool:
    return reduce(add, (each.pool for each in captures))


def _first_weighing(captures: Sequence[Capture], weight: int) -> list[Capture]:
    """The earliest captures whose weights add up to `weight`, or all if they fall short."""
    before = accumulate((each.weight for each in captures), initial=0)
    return [each for each, total in zip(captures, before, strict=False) if total < weight]


def _differ(live: float, other: float) -> bool:
    return abs(live - other) >= _LIVE_APART
