"""Who is in front of one camera: frames go in, and each person's faces are pooled.

The scene decides nothing and reads no database. A face stays with the visitor of its track as far
as its embedding and the picture bear that out. Pooling takes out noise, so it may later show that
one visitor was two people, or two were one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from PIL import Image

from facespace import vision
from facespace.core.matching.pooling import Pool
from facespace.core.threshold import EmbeddingComparator
from facespace.errors import InvalidRequest
from facespace.service.features.opening import OpenGallery
from facespace.service.runtime.spaces import FeatureSpace
from facespace.service.unknown.faces import comparator_of
from facespace.service.visits.captures import Capture, Moment
from facespace.service.visits.crowd import Crowd, FaceInFrame
from facespace.service.visits.following import Following, is_same_head
from facespace.vision.faces.detect import DETECTION_SIDE
from facespace.vision.images.portraits import portrait_of
from facespace.vision.video.framing import Framing
from facespace.vision.video.pacing import THUMBNAIL_SIZE, Pacer
from facespace.vision.video.tracking import Observation, Track, Tracker
from facespace.vision.video.zones import Zone

if TYPE_CHECKING:
    from facespace.vision.video.pictures import Picture

# How many of the smallest faces that an ordinary search finds would fill the frame.
_SPOTS_IN_A_SEARCH = 1000
# Every third live photo is searched anyway, since those of a burst arrive at almost the same time.
_LIVE_STRIDE = 3


@dataclass(frozen=True)
class Viewing:
    """What a user may say about a source's pictures."""

    min_face_size: int | None = None
    aspect: str | None = None
    rotate: int | None = None
    zone: Zone | None = None


def require_embeddings(space: FeatureSpace) -> None:
    if not isinstance(space.comparator, EmbeddingComparator):
        raise InvalidRequest(
            "Visits need a gallery with `embedding` features, since pixels can't tell whether "
            "two frames show one person. Use `identify` on single photos here."
        )


class Scene:
    def __init__(
        self, gallery: OpenGallery, viewing: Viewing, crowd: Crowd, *, portraits: bool = False
    ) -> None:
        """Portraits are cut out if `portraits` asks for them, or if the gallery keeps pictures."""
        require_embeddings(gallery.space)
        self.gallery = gallery
        """Any thread may replace it. If its rules differ, everyone is seen afresh."""
        self.faces_assessed = 0
        self.searches = 0.0
        """One for small faces counts as several."""
        self._crowd = crowd
        self._portraits = portraits
        self._min_face_size, self._zone = viewing.min_face_size, viewing.zone
        self._framing = Framing(viewing.aspect, viewing.rotate)
        self._pacer, self._tracker = Pacer(), Tracker()
        self._following: WeakKeyDictionary[Track, Following] = WeakKeyDictionary()

    @property
    def has_people(self) -> bool:
        return bool(self._crowd.in_view)

    def see(self, photo: vision.Frame, moment: Moment, *, live: bool = False) -> None:
        """Take the next of a series of photos, and search it for faces.

        Most `live` ones need no search while everyone in view has been seen well.
        """
        thumbnail = photo.image.convert("L").resize(THUMBNAIL_SIZE, Image.Resampling.BOX)
        self._pacer.show(self._framing.thumbnail(thumbnail))
        may_wait = live and moment.frame % _LIVE_STRIDE and self._pacer.is_calm
        if may_wait and not self._pacer.is_due(moment.seconds):
            self._crowd.linger(moment)
        else:
            self._search(photo, thumbnail, moment, self._min_face_size)

    def play(self, picture: "Picture") -> bool:
        """Take the next frame of a video, and say whether it was worth a search."""
        moment, thumbnail = Moment(picture.number, picture.seconds), picture.thumbnail()
        self._pacer.show(self._framing.thumbnail(thumbnail))
        if due := self._pacer.is_due(moment.seconds):
            least = None if picture.stands_in else self._min_face_size
            self._search(picture.frame(), thumbnail, moment, least)
        else:
            self._crowd.linger(moment)
        return due

    def _search(
        self,
        source: vision.Frame,
        thumbnail: Image.Image,
        moment: Moment,
        min_face_size: int | None,
    ) -> None:
        gallery, frame = self.gallery, self._framing.frame(source)
        grey = _grey(frame)  # before a face asks for a larger copy
        in_doubt = self._framing.doubts_turn(moment.seconds)
        faces = gallery.extractor.locate(frame, min_face_size, any_way_up=in_doubt)
        spots = frame.width * frame.height / (min_face_size or math.inf) ** 2
        self.searches += max(1, spots / _SPOTS_IN_A_SEARCH)
        if in_doubt and self._framing.turn_to(faces):
            self._tracker = Tracker()
            self._pacer.show(self._framing.thumbnail(thumbnail))
            self._search(source, thumbnail, moment, min_face_size)
            return

        observations = self._tracker.follow(faces, grey, moment.seconds, self._pacer.continuity)
        boxes = [face.box for face in faces]
        people = self._people(observations, moment)
        due = [each for each, following in people if following.wants(each, moment.seconds)]
        # Once for all the faces, or `assess` would decode again for each smaller one.
        frame.ensure_resolution(max((each.face.long_side_needed for each in due), default=0))
        found = []
        for observation, following in people:
            if observation not in due:
                found.append(FaceInFrame(observation, following, None))
            elif capture := self._capture(gallery, observation, moment, boxes):
                found.append(FaceInFrame(observation, following, capture))
                if capture.usable and not vision.quarter_turns(capture.face.quality.roll):
                    self._framing.confirm()
            else:
                following.found_no_face()
        self._crowd.update(found, moment, gallery.rules)
        settled = [following.settled and not each.moving for each, following in people]
        self._pacer.searched(frame, boxes, moment.seconds, settled)

    def _people(
        self, observations: Sequence[Observation], moment: Moment
    ) -> list[tuple[Observation, Following]]:
        """The faces that count as someone's, each with what is known of its track."""
        people = []
        for each in observations:
            following = self._following.setdefault(each.track, Following(moment, each.face.box))
            if not is_same_head(each):
                following.first, following.first_box = moment, each.face.box
            inside = self._zone is None or self._zone.holds(each.face)
            if inside and not (self._crowd.is_watched and each.track.is_scenery):
                people.append((each, following))
        return people

    def _capture(
        self,
        gallery: OpenGallery,
        observation: Observation,
        moment: Moment,
        everyone: Sequence[vision.Box],
    ) -> Capture | None:
        """Embed the face. None if a closer look shows it is none, such as the back of a head."""
        self.faces_assessed += 1
        located = observation.face
        assessed = gallery.extractor.assess(located)
        if assessed.doubtful:
            return None
        (face,) = gallery.extractor.embed([assessed])
        if (liveness := gallery.liveness) and not face.quality.unusable:
            (face,) = vision.with_liveness(liveness, located.frame, [face])
        pool = Pool.of(comparator_of(gallery.space).population, face.features, face.length or 1)
        wanted = self._portraits or gallery.row.keeps_pictures
        portrait = portrait_of(located.frame, face, everyone) if wanted else None
        return Capture(face, moment, pool, observation.track.latest.head, portrait)


def _grey(frame: vision.Frame) -> Image.Image:
    return frame.image.convert("L").reduce(max(1, max(frame.image.size) // DETECTION_SIDE))
