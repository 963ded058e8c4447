"""Following one camera or file, and passing on its visits as events."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from weakref import WeakSet

from facespace.errors import DamagedVideo, NotFound, Refusal
from facespace.service.cameras.events import VisitEvent
from facespace.service.cameras.outlets import Outlet
from facespace.service.runtime.service import Service
from facespace.service.visits.crowd import REMEMBERED_SECONDS
from facespace.service.visits.reporter import PASSING
from facespace.service.visits.scene import Scene, Viewing
from facespace.service.visits.stays import Origin, Stay
from facespace.service.visits.watching import Watcher, live_clock
from facespace.store.galleries import GalleryRow
from facespace.vision.video.cameras import Camera
from facespace.vision.video.causes import cause_of
from facespace.vision.video.clips import Clip
from facespace.vision.video.pairs import StreamPair
from facespace.vision.video.pictures import Picture
from facespace.vision.video.sources import CameraSource

# Decisions follow every search of a frame. They also fall due while nothing moves.
_DECIDING_SECONDS = 0.5
# HLS sends its frames in bursts. So time passes without frames only after so long a silence.
_BURST_SECONDS = 10.0
# Someone who is in view both before and after a camera's outage of this length has stayed.
_LONGEST_OUTAGE_SECONDS = 600.0
_FACES_MEASURED = 25


@dataclass(frozen=True)
class Watched:
    name: str
    source: CameraSource | Path
    viewing: Viewing
    small_source: CameraSource | None = None


@dataclass(frozen=True)
class WatchPlan:
    gallery: str
    cameras: Sequence[Watched]
    outlets: Sequence[Outlet]
    persistent: bool = False
    """Whether a camera that fails is tried again. Otherwise its failure ends the watcher."""


class Watch:
    def __init__(
        self,
        service: Service,
        gallery: GalleryRow,
        plan: WatchPlan,
        watched: Watched,
        on_event: Callable[[VisitEvent], None],
        tell: Callable[[str], None],
    ) -> None:
        self.name, self._viewing, self._persistent = watched.name, watched.viewing, plan.persistent
        self._service, self._gallery, self._on_event, self._tell = service, gallery, on_event, tell
        self._portraits = any(outlet.wants_pictures for outlet in plan.outlets)
        self._unclear: WeakSet[Stay] = WeakSet()
        self._face_sizes: dict[int, int] = {}

        def camera(source: CameraSource, tell: Callable[[str], None]) -> Camera:
            return Camera(source, tell, service.memory, persistent=plan.persistent)

        source = watched.source
        self.feed: Path | Camera | StreamPair = (
            source if isinstance(source, Path) else camera(source, tell)
        )
        if watched.small_source and isinstance(self.feed, Camera):
            small = camera(watched.small_source, lambda news: tell(f"Small stream: {news}"))
            self.feed = StreamPair(self.feed, small)

    @property
    def face_size(self) -> int | None:
        sizes = self._face_sizes.values()
        return median_low(sizes) if sizes else None

    def run(self, stop: threading.Event) -> None:
        """Follow the source until `stop` is set, the file has ended, or the camera can't go on."""
        if isinstance(self.feed, Path):
            try:
                self._follow_file(self.feed, stop)
            except (Refusal, OSError) as failure:
                # A deleted gallery is no failure of this file alone.
                if isinstance(failure, NotFound) or not self._persistent:
                    raise
                self._tell(f"{cause_of(failure)}.")
            return
        watcher = self._watcher(Origin(self.name, live_clock, filming=True))
        with closing(_played_aside(watcher.scene, self.feed)) as moments:
            self._report(watcher, moments, stop)

    def _follow_file(self, path: Path, stop: threading.Event) -> None:
        """A file is read at full speed. Like an upload, it is taken to have ended just now."""
        with path.open("rb") as file:
            clip = Clip(file, self._service.memory)
            began = time.time() - clip.seconds()
            watcher = self._watcher(Origin(self.name, lambda seconds: began + seconds))
            with closing(clip.pictures()) as pictures:
                self._report(watcher, _played(watcher.scene, pictures), stop)
        if watcher.trouble:
            raise watcher.trouble
        if clip.damaged:
            raise DamagedVideo("The file is cut off or damaged. What could be read was followed.")

    def _watcher(self, origin: Origin) -> Watcher:
        gap = _LONGEST_OUTAGE_SECONDS if origin.filming else REMEMBERED_SECONDS
        service, gallery, viewing = self._service, self._gallery, self._viewing
        return Watcher(
            service, gallery, origin, viewing, self._tell, gap, portraits=self._portraits
        )

    def _report(self, watcher: Watcher, moments: Iterable[float], stop: threading.Event) -> None:
        now = 0.0
        try:
            for now in moments:
                self._announce(watcher.stays(now))
                self._measure_faces(watcher)
                if stop.is_set():
                    break
        finally:
            self._announce(watcher.last_stays(now))

    def _announce(self, stays: list[Stay]) -> None:
        """An unclear visitor is announced again once clear, as most outlets ignored the first."""
        for stay in [each for each in self._unclear if each.decision.reason != "poor_quality"]:
            self._unclear.remove(stay)
            if not stay.is_void:
                self._on_event(VisitEvent.of(stay, was_unclear=True))
        for stay in stays:
            self._on_event(event := VisitEvent.of(stay))
            if event.event_type == "unclear":
                self._unclear.add(stay)

    def _measure_faces(self, watcher: Watcher) -> None:
        """Record each visitor's best face size. At their announcement they may still be far off."""
        visitors = [case.visitor for case in watcher.reporter.cases if case.stay]
        sizes = self._face_sizes | {v.id: v.captures.best.face.quality.face_size for v in visitors}
        self._face_sizes = dict(sorted(sizes.items())[-_FACES_MEASURED:])


def _played(scene: Scene, pictures: Iterable[Picture]) -> Iterator[float]:
    """Shows the scene each picture, and gives the times at which to decide."""
    decided_at = 0.0
    for picture in pictures:
        if scene.play(picture) or picture.seconds - decided_at >= _DECIDING_SECONDS:
            yield (decided_at := picture.seconds)


def _played_aside(scene: Scene, camera: Camera | StreamPair) -> Generator[float, None, None]:
    """Like `_played`, but on a thread of its own.

    So a silent camera holds up no decision and no signal, and a slow database hides no visitor.
    """
    searched, playing, failures = threading.Event(), threading.Lock(), list[BaseException]()
    filmed_at = arrived_at = time.monotonic()

    def show(picture: Picture) -> bool:
        nonlocal filmed_at, arrived_at
        with playing, suppress(*PASSING):
            was_searched = scene.play(picture)
            filmed_at, arrived_at = picture.seconds, time.monotonic()
            if was_searched:
                searched.set()
        return scene.has_people

    def play() -> None:
        try:
            camera.play(show)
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
        # The lock is never released, since a thread inside a network at exit aborts the process.
        playing.acquire()
