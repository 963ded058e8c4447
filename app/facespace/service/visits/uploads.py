"""The visits in one request's frames or clip. Nothing of them outlasts the request."""

import io
import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from facespace.errors import Interrupted, Refusal, TooLarge
from facespace.service.features.enrollable import check_file_size
from facespace.service.features.opening import open_gallery
from facespace.service.runtime.service import Service
from facespace.service.subjects.enrollment import Upload
from facespace.service.text.names import clean_filename
from facespace.service.visits.captures import Moment
from facespace.service.visits.crowd import MAX_VISITORS, Crowd
from facespace.service.visits.records import Visits
from facespace.service.visits.reporter import Reporter
from facespace.service.visits.scene import Scene, Viewing
from facespace.service.visits.stays import Origin
from facespace.service.visits.suggestions import add_suggestions
from facespace.store.galleries import GalleryRow
from facespace.vision.video import require_pyav

log = logging.getLogger(__name__)

MAX_CLIP_SECONDS = 600
MAX_CLIP_FRAMES = 20_000
# A header's count includes the sound, which has many more frames than the picture.
_CLAIMED_PER_FRAME = 25
MAX_FACES_ASSESSED = 10_000
MAX_SEARCHES = 10_000
# Photos come without times, so they are taken to be this far apart.
_SECONDS_BETWEEN_PHOTOS = 0.2


@dataclass(frozen=True)
class VisitRequest:
    source: str | None
    viewing: Viewing
    recorded_at: float | None = None
    """When the recording began, in Unix time."""
    keep: bool = True
    trusted: bool = True
    with_sightings: bool = False


class Recording:
    """Takes frames one by one, so that other requests can have their turn in between.

    Raises SpaceChanged if the gallery switches its embedder meanwhile.
    """

    def __init__(self, service: Service, gallery: GalleryRow, request: VisitRequest) -> None:
        self._gallery, self._request = open_gallery(service, gallery), request
        self._crowd = Crowd(watched=False)
        self._scene = Scene(
            self._gallery, request.viewing, self._crowd, portraits=request.with_sightings
        )
        origin = Origin(request.source, self._unix_time, request.keep, request.trusted)
        self._reporter = Reporter(self._crowd, origin, gallery, log.warning)
        self._received_at = time.time()
        self._frames = 0
        self._clip_seconds: float | None = None
        self._damaged = False

    def add_photo(self, upload: Upload) -> None:
        moment = Moment(self._frames, self._frames * _SECONDS_BETWEEN_PHOTOS)
        try:
            check_file_size(len(upload.content))
            with self._gallery.extractor.decode(upload.content, kept=True) as frame:
                self._scene.see(frame, moment)
        except Refusal as refusal:
            raise refusal.about_file(clean_filename(upload.filename)) from None
        self._frames += 1
        self._check_work()

    def add_clip(self, upload: Upload, is_stopping: Callable[[], bool]) -> None:
        require_pyav()
        from facespace.vision.video.clips import Clip

        clip = Clip(io.BytesIO(upload.content), self._gallery.service.memory)
        _check_length(clip.claimed_frames // _CLAIMED_PER_FRAME, 0)
        _check_length(*clip.measure(MAX_CLIP_FRAMES))
        with closing(clip.pictures()) as pictures:
            for picture in pictures:
                if is_stopping():
                    raise Interrupted("The server is stopping. Send the clip again.")
                self._frames, self._clip_seconds = picture.number + 1, picture.seconds
                _check_length(self._frames, picture.seconds)  # the header may have understated it
                self._scene.play(picture)
                self._check_work()
        self._damaged = clip.damaged

    def visits(self) -> Visits:
        stays = self._reporter.finish(self._gallery, 0)
        remarks = []
        if self._damaged:
            remarks.append(f"The clip is cut off or damaged; {self._frames} frames could be read.")
        if not stays:
            remarks.append("No face was found.")
        remarks += {each.advice for each in stays if each.advice}
        visits = [
            each.sighted() if self._request.with_sightings else each.visit() for each in stays
        ]
        add_suggestions(self._gallery.service, self._gallery.row, visits)
        return Visits(frames=self._frames, visits=visits, detail=" ".join(remarks) or None)

    def _unix_time(self, seconds: float) -> float:
        """Photos are of one instant. Unless its time is given, a clip ended as it arrived."""
        start = self._request.recorded_at
        if start is None:
            start = self._received_at - (self._clip_seconds or 0)
        return start if self._clip_seconds is None else start + seconds

    def _check_work(self) -> None:
        scene = self._scene
        if len(self._crowd) > MAX_VISITORS or scene.faces_assessed > MAX_FACES_ASSESSED:
            raise TooLarge(
                f"A request may show {MAX_VISITORS} people and need a closer look at "
                f"{MAX_FACES_ASSESSED:,} faces at most. Send it in parts."
            )
        if scene.searches > MAX_SEARCHES:
            raise TooLarge(
                f"A request may take as long as {MAX_SEARCHES:,} ordinary searches for faces. "
                "Send it in parts, or raise `min_face_size`."
            )


def _check_length(frames: int, seconds: float) -> None:
    # A clip that was trimmed to the limit may have a little more sound.
    if frames > MAX_CLIP_FRAMES or seconds > MAX_CLIP_SECONDS + 1:
        raise TooLarge(
            f"A clip may have {MAX_CLIP_SECONDS // 60} minutes and {MAX_CLIP_FRAMES:,} frames at "
            "most. Send it in parts, or use `facespace watch`, which has no such limit."
        )
