"""Who is in front of one camera: frames go in, and each person's faces are pooled.

Tracks only save work. A face is pooled with others when its own embedding shows that they are of
one person, so a mistake of the tracker can't mix two people.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.matching.pooling import Pool, standard_scores
from facespace.core.threshold import EmbeddingComparator
from facespace.errors import InvalidRequest
from facespace.service.features.opening import OpenGallery
from facespace.service.visits.following import SAME, Following
from facespace.service.visits.samples import Moment, Sample
from facespace.service.visits.visitors import Visitor
from facespace.vision.images.portraits import portrait_of
from facespace.vision.video.pacing import THUMBNAIL_SIZE, Pacer
from facespace.vision.video.tracking import Sighting, Track, Tracker

if TYPE_CHECKING:
    from facespace.vision.video.pictures import Picture

# How many of the smallest faces that an ordinary search finds would fill the frame.
_SPOTS_IN_A_SEARCH = 1000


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
        self._following: WeakKeyDictionary[Track, Following] = WeakKeyDictionary()
        self.visitors: list[Visitor] = []
        """By first frame."""
        self._in_view: list[Visitor] = []
        self.faces_assessed = 0
        self.searches = 0.0
        """One for small faces counts as several."""

    def see(self, photo: vision.Frame, moment: Moment) -> None:
        """Take the next of a series of photos. Each one is searched for faces."""
        self._pacer.show(photo.image.resize(THUMBNAIL_SIZE, Image.Resampling.BOX).convert("L"))
        self._search(photo, moment)

    def play(self, picture: "Picture") -> bool:
        """Take the next frame of a video, and say whether it was worth a search."""
        moment = Moment(picture.number, picture.seconds)
        self._pacer.show(picture.thumbnail())
        if due := self._pacer.is_due(moment.seconds):
            self._search(picture.frame(), moment)
        else:
            self._extend(moment)
        return due

    def forget(self, before_seconds: float) -> None:
        """Drop those who were last seen before then. If they come back, that is a new visit."""
        for visitor in [each for each in self.visitors if each.last.seconds < before_seconds]:
            self._replace(visitor, None)

    def _search(self, frame: vision.Frame, moment: Moment) -> None:
        faces = self._extractor.locate(frame, self._min_face_size)
        spots = frame.width * frame.height / (self._min_face_size or math.inf) ** 2
        self.searches += max(1, spots / _SPOTS_IN_A_SEARCH)
        sightings = self._tracker.follow(faces, moment.seconds, self._pacer.continuity)
        known, due = [], []
        for sighting in sightings:
            following = self._following.setdefault(sighting.track, Following())
            if following.wants(sighting, moment.seconds):
                due.append(sighting)
            elif following.visitor:
                known.append(following.visitor)
                following.visitor.last_box = sighting.face.box
        # Once for all the faces, or `assess` would decode again for each smaller one.
        frame.ensure_resolution(max((each.face.long_side_needed for each in due), default=0))
        samples = [(each, sample) for each in due if (sample := self._sample(each, moment))]
        boxes = [face.box for face in faces]
        sampled = self._assign(samples, known, boxes)
        self._in_view = [*known, *sampled]
        for visitor in self._in_view:
            visitor.seen_with.update(each for each in self._in_view if each is not visitor)
        self._extend(moment)
        for visitor in sampled:
            self._reunite(visitor)
        settled = [self._following[each.track].settled and not each.moving for each in sightings]
        self._pacer.searched(frame, boxes, moment.seconds, settled=bool(settled) and all(settled))

    def _extend(self, moment: Moment) -> None:
        for visitor in self._in_view:
            visitor.last = moment

    def _sample(self, sighting: Sighting, moment: Moment) -> Sample | None:
        """None for what is no face at a closer look, such as the back of a head."""
        self.faces_assessed += 1
        assessed = self._extractor.assess(sighting.face)
        if assessed.doubtful:
            self._following[sighting.track].found_no_face()
            return None
        (face,) = self._extractor.embed([assessed])
        live = None
        if self._liveness and not face.quality.unusable:
            live = self._liveness.score(sighting.face.frame, face.box, face.quality.roll)
        pool = Pool.of(self._population, face.features, face.length or 1)
        return Sample(face, moment, pool, live)

    def _assign(
        self,
        samples: Sequence[tuple[Sighting, Sample]],
        known: Sequence[Visitor],
        everyone: Sequence[vision.Box],
    ) -> list[Visitor]:
        """Give each sample to a visitor of its own, other than those `known` to be elsewhere."""
        matched = self._match(samples, [each for each in self.visitors if each not in known])
        assigned = []
        for place, (sighting, sample) in enumerate(samples):
            visitor, pooled = matched.get(place, (None, True))
            portray = partial(portrait_of, sighting.face.frame, sample.face, everyone)
            if visitor is None:
                self.visitors.append(visitor := Visitor.of(sample, portray))
            elif pooled:
                visitor.add(sample, portray)
            elif sample.merit > visitor.best.merit:
                visitor.start_over(sample, portray)
            self._following[sighting.track].found(visitor, pooled=pooled)
            visitor.last_box = sample.face.box
            assigned.append(visitor)
        return assigned

    def _match(
        self, samples: Sequence[tuple[Sighting, Sample]], visitors: Sequence[Visitor]
    ) -> dict[int, tuple[Visitor, bool]]:
        """By each sample's place: its visitor, and whether to pool it. Surer pairs go first."""
        scores = self._likeness([sample.face.features for _, sample in samples], visitors)
        claims = []
        for place, (sighting, sample) in enumerate(samples):
            following = self._following[sighting.track]
            for number, score in enumerate(scores[place].tolist()):
                to_pool, to_stay = following.bars(sighting, sample, visitors[number])
                if score >= to_stay:
                    claims.append((score >= to_pool, score, place, number))
        matched, taken = {}, set()
        for pooled, _, place, number in sorted(claims, reverse=True):
            if place not in matched and number not in taken:
                matched[place] = visitors[number], pooled
                taken.add(number)
        return matched

    def _reunite(self, visitor: Visitor) -> None:
        """Pooling takes out noise, so it may show that two visitors were one person all along."""
        others = [v for v in self.visitors if v is not visitor and v not in visitor.seen_with]
        (scores,) = self._likeness([visitor.appearance.probe], others)
        if others and scores.max() >= SAME:
            earlier, later = sorted([visitor, others[scores.argmax()]], key=self.visitors.index)
            earlier.absorb(later)
            self._replace(later, earlier)

    def _replace(self, old: Visitor, new: Visitor | None) -> None:
        self.visitors.remove(old)
        self._in_view = [each for v in self._in_view if (each := new if v is old else v)]
        for visitor in self.visitors:
            if old in visitor.better_neighbours and new and new is not visitor:
                visitor.better_neighbours.add(new)
            visitor.better_neighbours.discard(old)
        for following in self._following.values():
            if following.visitor is old:
                following.visitor = new

    def _likeness(self, probes: Sequence[Floats], visitors: Sequence[Visitor]) -> Floats:
        """Each probe's standard score against each visitor's pool or latest face, if higher."""
        if not probes or not visitors:
            return np.zeros((len(probes), len(visitors)))
        views = [view for v in visitors for view in (v.appearance.probe, v.latest.face.features)]
        scores = standard_scores(self._population, np.array(probes), np.array(views))
        best: Floats = scores.reshape(len(probes), -1, 2).max(axis=2)
        return best
