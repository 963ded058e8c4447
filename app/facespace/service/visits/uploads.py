"""The visits in one request's frames or clip. Nothing of them outlasts the request."""

import io
import time
from collections.abc import Callable
from contextlib import closing

from facespace.errors import Interrupted, Refusal, TooLarge
from facespace.service.features.enrollable import check_file_size
from facespace.service.features.opening import open_gallery
from facespace.service.runtime.names import clean_filename
from facespace.service.runtime.service import Service
from facespace.service.subjects.enrollment import Upload
from facespace.service.visits.deciding import decide_all
from facespace.service.visits.records import Visits
from facespace.service.visits.reporting import report, sighted, unlogged
from facespace.service.visits.samples import Moment
from facespace.service.visits.scene import Scene
from facespace.store.galleries import GalleryRow
from facespace.vision.video import require_pyav

MAX_CLIP_SECONDS = 600
MAX_CLIP_FRAMES = 20_000
# A header's count includes the sound, which has many more frames than the picture.
_CLAIMED_PER_FRAME = 25
MAX_VISITORS = 500
MAX_FACES_ASSESSED = 10_000
MAX_SEARCHES = 10_000
# Photos come without times, so they are taken to be this far apart.
_SECONDS_BETWEEN_PHOTOS = 0.2


class Recording:
    """Takes frames one by one, so that other requests can have their turn in between.

    Raises SpaceChanged if the gallery switches its embedder meanwhile.
    """

    def __init__(
        self, service: Service, gallery: GalleryRow, source: str | None, min_face_size: int | None
    ) -> None:
        self._gallery = open_gallery(service, gallery)
        self._began = gallery
        self._source = source
        self._scene = Scene(self._gallery, min_face_size)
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

    def visits(self, *, keep: bool = True, with_sightings: bool = False) -> Visits:
        visits = []
        for decision in decide_all(self._gallery, self._scene):
            if keep:
                visit = report(self._gallery, decision, self._source, self._unix_time, self._began)
            else:
                visit = unlogged(decision, self._source, self._unix_time)
            visits.append(sighted(visit, decision.visitor) if with_sightings else visit)
        remarks = []
        if self._damaged:
            remarks.append(f"The clip is cut off or damaged; {self._frames} frames could be read.")
        if not visits:
            remarks.append("No face was found.")
        return Visits(frames=self._frames, visits=visits, detail=" ".join(remarks) or None)

    def _unix_time(self, seconds: float) -> float:
        """A clip is taken to have ended as it arrived, and photos to be of that instant."""
        before = 0 if self._clip_seconds is None else self._clip_seconds - seconds
        return self._received_at - before

    def _check_work(self) -> None:
        scene = self._scene
        if len(scene.visitors) > MAX_VISITORS or scene.faces_assessed > MAX_FACES_ASSESSED:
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
