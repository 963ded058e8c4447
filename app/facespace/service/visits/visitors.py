"""One person in front of the camera, as far as the frames have shown them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from facespace.service.visits.captures import Captures, Moment
from facespace.vision import Box
from facespace.vision.video.tracking import is_blend

# Standard scores at which two visitors are one person. Different people in front of one camera
# reach about 4, so that is enough only for poor faces that followed each other on one track. A
# few such faces have too much noise to reach even that.
SAME = 5.5
_SAME_IF_NEIGHBOURS, _SAME_IF_FEW = 4.0, 3.0
_NEIGHBOURING_SECONDS = 2.0
# An unclear face that interrupts a track for less than this is a blur or a hand, not a visitor.
_GLITCH_SECONDS = 0.7
# The box of a face that is turned by fewer degrees than this is 0.67 to 0.79 times as wide as high.
_FRONTAL, _NARROWEST, _WIDEST = 20, 0.62, 0.88


@dataclass(frozen=True)
class Visitor:
    """One person at a camera. It is immutable, so a thread can decide while the scene goes on."""

    id: int
    captures: Captures
    first: Moment
    last: Moment
    first_box: Box
    last_box: Box
    rules: tuple[str, bool]
    """The feature space of the captures, and whether their liveness was checked."""
    followed_since: float
    """When this head came into view. That is before `first` if it was taken for another's."""
    moved_at: float = -math.inf
    expires_at: float = 0
    """Whoever comes back after this time is a new visitor."""
    absorbed: frozenset[int] = frozenset()
    """The ids of later visitors who turned out to be this person."""
    companions: frozenset[int] = frozenset()
    """The ids of those who shared a frame with this visitor, and so are other people."""
    tracks: frozenset[int] = frozenset()
    """The numbers of the tracks that have shown this visitor."""

    @property
    def ids(self) -> frozenset[int]:
        return self.absorbed | {self.id}

    @property
    def seconds(self) -> float:
        return self.last.seconds - self.first.seconds

    @property
    def never_moved(self) -> bool:
        return self.moved_at == -math.inf

    @property
    def looks_squeezed(self) -> bool:
        """Whether the face is narrower or wider than faces are, even when it is not turned."""
        faces = [each.face for each in self.captures.kept if abs(each.face.quality.yaw) < _FRONTAL]
        upright = [face.box for face in faces if abs(face.quality.roll) < _FRONTAL]
        shapes = [box.width / box.height for box in upright]
        return bool(shapes) and not _NARROWEST < median(shapes) < _WIDEST

    def was_seen_with(self, other: "Visitor") -> bool:
        return bool(self.companions & other.ids and other.companions & self.ids)

    def is_neighbour_of(self, other: "Visitor") -> bool:
        """Whether one track showed the two just after each other."""
        gap = max(self.first, other.first).seconds - min(self.last, other.last).seconds
        return bool(self.tracks & other.tracks) and gap <= _NEIGHBOURING_SECONDS

    def is_same_as(self, other: "Visitor", likeness: float) -> bool:
        """Whether the two are one person. `likeness` is the standard score of their anchors."""
        own, theirs, needed = self.captures, other.captures, SAME
        if self.is_neighbour_of(other) and not (own.best.strong and theirs.best.strong):
            needed = _SAME_IF_NEIGHBOURS if own.are_telling and theirs.are_telling else _SAME_IF_FEW
            took_turns = max(self.first, other.first) < min(self.last, other.last)
            if took_turns and not (own.best.usable and theirs.best.usable):
                needed = -math.inf  # an unusable face can't speak against it
        apart = self.was_seen_with(other) or own.is_other_presentation(theirs)
        return likeness >= needed and not apart

    def is_glitch(self, others: Sequence["Visitor"]) -> bool:
        """Whether this visitor is only a poor glimpse, or a blend, of others on the same track."""
        if self._interrupts(others) or self._is_dissolve(others):
            return True
        earlier = (
            v for v in self._on_track(others) if v.id < self.id and not v.captures.best.clear
        )
        return self._is_sporadic and any(not each._interrupts(others) for each in earlier)

    def _interrupts(self, others: Sequence["Visitor"]) -> bool:
        """Whether this visitor is a brief, unclear stretch beside a longer or better one."""
        if self.captures.best.clear or self.seconds >= _GLITCH_SECONDS:
            return False
        own = self.seconds, self.captures.best.rank
        return any((v.seconds, v.captures.best.rank) > own for v in self._neighbours(others))

    def _is_dissolve(self, others: Sequence["Visitor"]) -> bool:
        """Half-way through a film's dissolve, the face is clear and resembles neither person."""
        in_order = sorted(self._neighbours(others), key=lambda each: each.first)
        # The neighbours' pictures that are furthest from the dissolve are the least mixed.
        before = [each.captures.kept[0].head for each in in_order if each.first < self.first]
        after = [each.captures.latest.head for each in in_order if each.first > self.last]
        heads = (each.head for each in self.captures.kept)
        return bool(before and after) and all(is_blend(h, before[-1], after[0]) for h in heads)

    def _neighbours(self, others: Sequence["Visitor"]) -> list["Visitor"]:
        return list(filter(self.is_neighbour_of, self._on_track(others)))

    def _on_track(self, others: Sequence["Visitor"]) -> list["Visitor"]:
        return [v for v in others if self.tracks & v.tracks and not self.was_seen_with(v)]

    @property
    def _is_sporadic(self) -> bool:
        """Whether the face was found only now and then, as that of a bystander in profile is."""
        found, poor = len(self.captures.kept), not self.captures.best.clear
        return poor and not self.captures.are_telling and (found == 1 or found < self.seconds)

    def spanning(self, other: "Visitor") -> "Visitor":
        """This visitor, from the earlier start of the two to the later end."""
        start = min(self, other, key=lambda each: each.first)
        end = max(self, other, key=lambda each: each.last)
        return replace(
            self, first=start.first, first_box=start.first_box, last=end.last, last_box=end.last_box
        )

    def absorbing(self, other: "Visitor") -> "Visitor":
        return replace(
            self.spanning(other),
            captures=self.captures + other.captures,
            followed_since=min(self.followed_since, other.followed_since),
            moved_at=max(self.moved_at, other.moved_at),
            expires_at=max(self.expires_at, other.expires_at),
            absorbed=self.absorbed | other.ids,
            companions=self.companions | other.companions,
            tracks=self.tracks | other.tracks,
        )
