"""Who is in front of one camera: frames go in, and each person's faces are pooled.

Tracks only save work. A face is pooled with others when its own embedding shows that they are of
one person, so a mistake of the tracker can't mix two people.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.matching.pooling import Pool, standard_scores
from facespace.core.threshold import EmbeddingComparator
from facespace.errors import InvalidRequest
from facespace.service.features.opening import OpenGallery
from facespace.service.visits.samples import Moment, Sample
from facespace.service.visits.visitors import Visitor
from facespace.vision.video.pacing import Look, Pacer
from facespace.vision.video.tracking import Sighting, Track, Tracker

if TYPE_CHECKING:
    from facespace.vision.video.pictures import Picture

# Standard scores at which two faces are one person's. Different people in front of one camera
# reach about 4, so that is enough only for a face that the tracker never lost sight of.
_SAME = 5.5
_SAME_IF_SMOOTH = 4.0
# An unclear face with this score stays with its track's visitor, but is not pooled.
_PLAUSIBLE = 3.0
_PLAUSIBLE_IF_SMOOTH = 1.5
# A face with this cosine to the pool added little, so the next one can wait.
_REDUNDANT = 0.88
_FIRST_PAUSE_SECONDS = 0.35
_LONGEST_PAUSE_SECONDS = 0.95
# So many faces of a visitor are checked for liveness before any pause.
LIVE_CHECKS = 3


@dataclass
class _Followed:
    """What is known of a track."""

    visitor: Visitor | None = None
    embedded_at: float = 0.0
    pause: float = 0.0


class Scene:
    def __init__(self, gallery: OpenGallery, min_face_size: int | None = None) -> None:
        comparator = gallery.space.comparator
        if not isinstance(comparator, EmbeddingComparator):
            raise InvalidRequest(
                "Visits need a gallery with `embedding` features, since pixels can't tell whether "
                "two frames show one person. Use `identify` on single photos here."
            )
        self._population = comparator.population
        self._extractor = gallery.extractor
        self._liveness = gallery.liveness
        self._min_face_size = min_face_size
        self._pacer = Pacer()
        self._tracker = Tracker()
        self._followed: WeakKeyDictionary[Track, _Followed] = WeakKeyDictionary()
        self.visitors: list[Visitor] = []
        """By first frame."""
        self._in_view: list[Visitor] = []
        self.faces_assessed = 0

    def see(self, frame: vision.Frame, moment: Moment, *, cut: bool = False) -> None:
        """Look at the next frame. `cut` says that it has nothing in common with the last."""
        faces = self._extractor.locate(frame)[: vision.MAX_FACES]
        known, due = [], []
        for sighting in self._tracker.follow(faces, moment.seconds, cut=cut):
            followed = self._followed.setdefault(sighting.track, _Followed())
            if sighting.is_news or moment.seconds >= followed.embedded_at + followed.pause:
                due.append(sighting)
            elif followed.visitor:
                known.append(followed.visitor)
        # Once for all the faces, or `assess` would decode again for each smaller one.
        frame.ensure_resolution(max((each.face.long_side_needed for each in due), default=0))
        samples = [(each, sample) for each in due if (sample := self._sample(each, moment))]
        sampled = self._assign(samples, known)
        self._in_view = [*known, *sampled]
        for visitor in self._in_view:
            visitor.seen_with.update(each for each in self._in_view if each is not visitor)
        self._extend(moment)
        for visitor in sampled:
            self._reunite(visitor)

    def play(self, picture: "Picture") -> bool:
        """Take the next frame of a video, and say whether it was worth a look."""
        moment = Moment(picture.number, picture.seconds)
        look = self._pacer.look(
            picture.thumbnail(), moment.seconds, faces_in_view=bool(self._in_view)
        )
        if look is Look.SKIP:
            self._extend(moment)
        else:
            self.see(picture.frame(), moment, cut=look is Look.CUT)
        return look is not Look.SKIP

    def forget(self, before_seconds: float) -> None:
        """Drop those who were last seen before then. If they come back, that is a new visit."""
        for visitor in [each for each in self.visitors if each.last.seconds < before_seconds]:
            self._replace(visitor, None)

    def _extend(self, moment: Moment) -> None:
        for visitor in self._in_view:
            visitor.last = moment

    def _sample(self, sighting: Sighting, moment: Moment) -> Sample | None:
        """None for what is no face at a closer look, such as the back of a head."""
        sighting.mark_embedded()
        followed = self._followed[sighting.track]
        followed.embedded_at = moment.seconds
        self.faces_assessed += 1
        assessed = self._extractor.assess(sighting.face)
        if assessed.doubtful:
            followed.pause = _FIRST_PAUSE_SECONDS
            return None
        (face,) = self._extractor.embed([assessed])
        live = None
        if self._liveness and not face.quality.unusable:
            live = self._liveness.score(sighting.face.frame, face.box, face.quality.roll)
        return Sample(
            face, moment, Pool.of(self._population, face.features, face.length or 1), live
        )

    def _assign(
        self, samples: Sequence[tuple[Sighting, Sample]], known: Sequence[Visitor]
    ) -> list[Visitor]:
        """Give each sample to a visitor of its own, other than those `known` to be elsewhere."""
        free = [visitor for visitor in self.visitors if visitor not in known]
        scores = self._likeness([sample.face.features for _, sample in samples], free)
        claims = []
        for place, (sighting, sample) in enumerate(samples):
            own = self._followed[sighting.track].visitor
            for visitor, score in zip(free, scores[place].tolist(), strict=True):
                smooth = sighting.smooth and visitor is own
                lenient = visitor is own and not (sample.clear and visitor.best.clear)
                same = score >= (_SAME_IF_SMOOTH if smooth else _SAME)
                if same or (lenient and score >= (_PLAUSIBLE_IF_SMOOTH if smooth else _PLAUSIBLE)):
                    claims.append((same, score, place, visitor))
        chosen: dict[int, Visitor] = {}
        for same, _, place, visitor in sorted(claims, key=lambda claim: claim[:2], reverse=True):
            if place not in chosen and visitor not in chosen.values():
                chosen[place] = visitor
                self._continue(visitor, *samples[place], same=same)
        for place, (sighting, sample) in enumerate(samples):
            followed = self._followed[sighting.track]
            if place not in chosen:
                chosen[place] = Visitor.of(sample, sighting.face.frame)
                self.visitors.append(chosen[place])
                followed.pause = 0
            if followed.visitor and followed.visitor is not chosen[place]:
                followed.visitor.shared_track = chosen[place].shared_track = True
            followed.visitor = chosen[place]
        return list(chosen.values())

    def _continue(self, visitor: Visitor, sighting: Sighting, sample: Sample, same: bool) -> None:
        followed = self._followed[sighting.track]
        redundant = float(visitor.appearance.probe @ sample.face.features) >= _REDUNDANT
        if same:
            visitor.add(sample, sighting.face.frame)
        elif sample.merit > visitor.best.merit and not visitor.best.clear:
            visitor.start_over(sample, sighting.face.frame)
        unchecked = sample.live is not None and visitor.evidence.live_checks < LIVE_CHECKS
        longer = min(max(2 * followed.pause, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        followed.pause = longer if redundant and not unchecked else 0

    def _reunite(self, visitor: Visitor) -> None:
        """Pooling takes out noise, so it may show that two visitors were one person all along."""
        others = [v for v in self.visitors if v is not visitor and v not in visitor.seen_with]
        (scores,) = self._likeness([visitor.appearance.probe], others)
        if others and scores.max() >= _SAME:
            earlier, later = sorted([visitor, others[scores.argmax()]], key=self.visitors.index)
            earlier.absorb(later)
            self._replace(later, earlier)

    def _replace(self, old: Visitor, new: Visitor | None) -> None:
        self.visitors.remove(old)
        self._in_view = [each for v in self._in_view if (each := new if v is old else v)]
        for followed in self._followed.values():
            if followed.visitor is old:
                followed.visitor = new

    def _likeness(self, probes: Sequence[Floats], visitors: Sequence[Visitor]) -> Floats:
        """Each probe's standard score against each visitor's pool or latest face, if higher."""
        if not probes or not visitors:
            return np.zeros((len(probes), len(visitors)))
        views = [view for v in visitors for view in (v.appearance.probe, v.latest.face.features)]
        scores = standard_scores(self._population, np.array(probes), np.array(views))
        best: Floats = scores.reshape(len(probes), -1, 2).max(axis=2)
        return best
