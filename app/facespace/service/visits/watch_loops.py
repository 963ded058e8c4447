"""What `facespace watch` does: feed a watcher from a file or a camera, and pass on its visits."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from facespace.errors import DamagedVideo, Refusal
from facespace.service.runtime.service import Service
from facespace.service.visits import expiry
from facespace.service.visits.records import Visit
from facespace.service.visits.reporter import PASSING
from facespace.service.visits.scene import Scene, Viewing
from facespace.service.visits.stays import Origin
from facespace.service.visits.watching import Watcher, live_clock
from facespace.store.galleries import GalleryRow
from facespace.vision.video.cameras import Camera
from facespace.vision.video.clips import Clip
from facespace.vision.video.pictures import Picture
from facespace.vision.video.sources import CameraSource

# Decisions follow every search of a frame. They also fall due while nothing moves.
_DECIDING_SECONDS = 0.5
# HLS sends its frames in bursts. So time passes without frames only after so long a silence.
_BURST_SECONDS = 10.0
# Someone who is in view both before and after a camera's outage of this length has stayed.
_LONGEST_OUTAGE_SECONDS = 600.0


@dataclass
class Watch:
    service: Service
    gallery: GalleryRow
    source: str | None
    viewing: Viewing
    on_visit: Callable[[Visit], None]
    tell: Callable[[str], None]
    _tidied_at: float = field(default=float("-inf"), init=False)

    def file(self, path: Path) -> None:
        """As fast as it can be read. Like an upload, it is taken to have ended just now."""
        with path.open("rb") as file:
            clip = Clip(file, self.service.memory)
            began = time.time() - clip.seconds()
            origin = Origin(self.source, lambda seconds: began + seconds)
            watcher = Watcher(self.service, self.gallery, origin, self.viewing, self.tell)
            with closing(clip.pictures()) as pictures:
                self._report(watcher, _played(watcher.scene, pictures))
        if watcher.trouble:
            raise watcher.trouble
        if clip.damaged:
            raise DamagedVideo("The file is cut off or damaged. What could be read was followed.")

    def camera(self, source: CameraSource) -> None:
        """Until it is interrupted, or the camera can't go on."""
        origin = Origin(self.source, live_clock, filming=True)
        watcher = Watcher(
            self.service, self.gallery, origin, self.viewing, self.tell, _LONGEST_OUTAGE_SECONDS
        )
        pictures = Camera(source, self.tell, self.service.memory).pictures()
        with closing(_played_aside(watcher.scene, pictures)) as moments:
            self._report(watcher, moments)

    def _report(self, watcher: Watcher, moments: Iterable[float]) -> None:
        now = 0.0
        try:
            for now in moments:
                for visit in watcher.visits(now):
                    self.on_visit(visit)
                self._tidy()
        finally:
            for stay in watcher.finish(now):
                self.on_visit(stay.visit())

    def _tidy(self) -> None:
        """What a server does by itself. There may be none."""
        with suppress(Refusal):
            self.service.tidy_caches()
            if time.monotonic() >= self._tidied_at + expiry.EVERY_SECONDS:
                self._tidied_at = time.monotonic()
                expiry.expire_all(self.service)
                self.service.scrub_if_due()


def _played(scene: Scene, pictures: Iterable[Picture]) -> Iterator[float]:
    """Shows the scene each picture, and gives the times at which to decide."""
    decided_at = 0.0
    for picture in pictures:
        if scene.play(picture) or picture.seconds - decided_at >= _DECIDING_SECONDS:
            yield (decided_at := picture.seconds)


def _played_aside(scene: Scene, pictures: Iterable[Picture]) -> Generator[float, None, None]:
    """Like `_played`, but on a thread of its own.

    So a silent camera holds up no decision and no signal, and a slow database hides no visitor.
    """
    searched, playing, failures = threading.Event(), threading.Lock(), list[BaseException]()

    filmed_at = arrived_at = time.monotonic()

    def play() -> None:
        nonlocal filmed_at, arrived_at
        try:
            for picture in pictures:
                with playing, suppress(*PASSING):
                    was_searched = scene.play(picture)
                    filmed_at, arrived_at = picture.seconds, time.monotonic()
                    if was_searched:
                        searched.set()
        except BaseException as failure:
            failures.append(failure)

    threading.Thread(target=play, name="scene", daemon=True).start()
    try:
        while not failures:
            searched.wait(_DECIDING_SECONDS)
            searched.clear()
            yield filmed_at + max(0, time.monotonic() - arrived_at - _BURST_SECONDS)
        raise failures[0]
    finally:
        # It is never released, since a thread that is inside a network at exit aborts the process.
        playing.acquire()
