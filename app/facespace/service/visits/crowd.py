"""The visitors of one scene, and which of them each face belongs to."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from facespace.core.matching.pooling import likeness
from facespace.service.visits.captures import Capture, Captures, Moment
from facespace.service.visits.following import Following, is_same_head, score_to_stay
from facespace.service.visits.visitors import SAME, Visitor
from facespace.vision import LIVE, Box
from facespace.vision.video.tracking import Observation, one_to_one

MAX_VISITORS = 500
# Someone who is back within this time is on the same visit.
REMEMBERED_SECONDS = 60.0
# A pause between frames that is longer than this is a gap. Someone who is found within this
# time after a gap may be whoever was in view before it.
_GAP_SECONDS = 2.0


@dataclass(frozen=True)
class FaceInFrame:
    """A person's face in a frame. It has a capture if it was embedded."""

    observation: Observation
    following: Following
    capture: Capture | None


class Crowd:
    """One thread updates it, and any other may take its news."""

    def __init__(self, *, watched: bool, longest_gap: float = REMEMBERED_SECONDS) -> None:
        """A crowd forgets people only if it is `watched`.

        Someone who is in view when the frames stop is then remembered for `longest_gap` seconds.
        """
        self.is_watched = watched
        self.in_view: list[int] = []
        self._remembered, self._longest_gap = (
            (REMEMBERED_SECONDS, longest_gap) if watched else (math.inf, math.inf)
        )
        self._visitors: dict[int, Visitor] = {}
        self._latest_frame_at = 0.0
        self._gap = -math.inf, -math.inf
        self._ids = count(1)
        self._news: dict[int, Visitor] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._visitors)

    def take_news(self) -> list[Visitor]:
        """Each visitor who has changed since the last call, also if they are forgotten by now."""
        with self._lock:
            news, self._news = self._news, {}
        return sorted(news.values(), key=lambda each: each.id)

    def linger(self, moment: Moment) -> None:
        """Take a frame that was not searched to show the same people."""
        with self._lock:
            self._note_time(moment.seconds)
            for each in self.in_view:
                self._change(each, last=moment, expires_at=moment.seconds + self._longest_gap)

    def update(self, faces: Sequence[FaceInFrame], moment: Moment, rules: tuple[str, bool]) -> None:
        """Take the people of a frame that was searched."""
        with self._lock:
            self._note_time(moment.seconds)
            self._forget(moment, rules)
            for each in self.in_view:
                if each in self._visitors:
                    self._change(each, expires_at=moment.seconds + self._remembered)
            known = {v.id: f for f in faces if not f.capture and (v := self._visitor_of(f))}
            captured = [(each, each.capture) for each in faces if each.capture]
            matches = self._match(
                captured, [v for v in self._visitors.values() if v.id not in known]
            )
            fresh = {
                self._add(face, capture, matches.get(place), rules): face
                for place, (face, capture) in enumerate(captured)
            }
            shown = known | fresh
            for each, face in shown.items():
                self._change(
                    each,
                    last=moment,
                    last_box=face.capture.face.box if face.capture else face.observation.face.box,
                    moved_at=max(self._visitors[each].moved_at, face.observation.track.moved_at),
                    expires_at=moment.seconds + self._longest_gap,
                    tracks=self._visitors[each].tracks | {face.observation.track.number},
                    companions=self._visitors[each].companions | shown.keys() - {each},
                )
            self.in_view = list(known)
            for each, face in fresh.items():
                visitor = self._reunite(self._visitors[each])
                face.following.found(visitor.id, visitor.captures)
                self.in_view.append(visitor.id)

    def _note_time(self, seconds: float) -> None:
        if seconds > self._latest_frame_at + _GAP_SECONDS:
            starts = [self._visitors[each].followed_since for each in self.in_view]
            self._gap = min([self._latest_frame_at, *starts]), seconds
        self._latest_frame_at = seconds

    def _forget(self, moment: Moment, rules: tuple[str, bool]) -> None:
        """Faces that were taken under other rules can't be compared with new ones."""
        kept = [
            each
            for each in self._visitors.values()
            if each.expires_at >= moment.seconds and each.rules == rules
        ]
        if self.is_watched:
            kept = sorted(kept, key=lambda each: each.last)[-MAX_VISITORS:]
        self._visitors = {each.id: each for each in kept}

    def _visitor_of(self, face: FaceInFrame) -> Visitor | None:
        wanted = face.following.visitor_id
        heirs = (each for each in self._visitors.values() if wanted in each.absorbed)
        return (self._visitors.get(wanted) or next(heirs, None)) if wanted else None

    def _match(
        self, faces: Sequence[tuple[FaceInFrame, Capture]], visitors: Sequence[Visitor]
    ) -> dict[int, Visitor]:
        """Each face's visitor, by the face's place in the list. Surer pairs go first."""
        views = [view for v in visitors for view in (v.captures.pool, v.captures.latest.pool)]
        scores = likeness([capture.pool for _, capture in faces], views)
        claims = []
        for place, (face, capture) in enumerate(faces):
            own = self._visitor_of(face)
            for number, visitor in enumerate(visitors):
                score, earlier = scores[place, 2 * number : 2 * number + 2].max(), visitor.captures
                stays = visitor is own
                if score >= (score_to_stay(face.observation, capture, earlier) if stays else SAME):
                    followed = stays and is_same_head(face.observation)
                    as_live = ((capture.face.live or 0) >= LIVE) == ((earlier.live or 0) >= LIVE)
                    claims.append((score >= SAME, followed, as_live, score, place, number))
        surest_first = ((place, number) for *_, place, number in sorted(claims, reverse=True))
        return one_to_one(surest_first, visitors)

    def _add(
        self, face: FaceInFrame, capture: Capture, match: Visitor | None, rules: tuple[str, bool]
    ) -> int:
        """Give the capture to its match or to a new visitor, and return whose it is."""
        following = face.following
        if match is None:
            # A face that waited as part of the scene has been there since its track began.
            waited = following.visitor_id is None and self.is_watched
            start = (following.first, following.first_box) if waited else None
            return self._enter(Captures((capture,)), rules, following.first.seconds, start).id
        captures = match.captures + Captures((replace(capture, follows=match.last),))
        if parts := captures.split():
            earlier, later = parts
            end = later.kept[0].follows or earlier.latest.moment
            self._change(match.id, captures=earlier, last=end, last_box=earlier.latest.face.box)
            return self._enter(later, rules, match.followed_since).id
        return self._change(match.id, captures=captures).id

    def _enter(
        self,
        captures: Captures,
        rules: tuple[str, bool],
        followed_since: float,
        start: tuple[Moment, Box] | None = None,
    ) -> Visitor:
        first, box = start or (captures.kept[0].moment, captures.kept[0].face.box)
        if followed_since <= self._gap[1] + _GAP_SECONDS:
            followed_since = min(followed_since, self._gap[0])
        return self._put(
            Visitor(next(self._ids), captures, first, first, box, box, rules, followed_since)
        )

    def _reunite(self, visitor: Visitor) -> Visitor:
        """Merge the visitor with another who turns out to be the same person."""
        others = [each for each in self._visitors.values() if each is not visitor]
        (scores,) = likeness([visitor.captures.anchor], [v.captures.anchor for v in others])
        for number in np.argsort(-scores):
            if visitor.is_same_as(others[number], scores[number]):
                earlier, later = sorted([visitor, others[number]], key=lambda each: each.id)
                del self._visitors[later.id]
                self._news.pop(later.id, None)
                return self._put(earlier.absorbing(later))
        return visitor

    def _change(self, visitor_id: int, **changes: Any) -> Visitor:
        return self._put(replace(self._visitors[visitor_id], **changes))

    def _put(self, visitor: Visitor) -> Visitor:
        self._visitors[visitor.id] = self._news[visitor.id] = visitor
        return visitor
