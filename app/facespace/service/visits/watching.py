"""Following a file or a camera, and reporting each visit as soon as its decision is sure."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from facespace.errors import DamagedVideo, DatabaseUnavailable, Overloaded
from facespace.service.features.opening import SpaceChanged, open_gallery
from facespace.service.runtime.service import Service
from facespace.service.visits.deciding import Decision, decide_all, decide_early
from facespace.service.visits.records import Visit
from facespace.service.visits.reporting import Clock, report
from facespace.service.visits.scene import Scene
from facespace.service.visits.visitors import Visitor
from facespace.store.galleries import GalleryRow
from facespace.vision.video.cameras import Camera
from facespace.vision.video.clips import Clip
from facespace.vision.video.pictures import Picture
from facespace.vision.video.sources import CameraSource

# Someone who is back within this time is on the same visit.
_REMEMBERED_SECONDS = 60.0
# Decisions follow every look at a frame. They also fall due while nothing moves.
_DECIDING_SECONDS = 0.5
_PROLONGING_SECONDS = 15.0


@dataclass
class _Stay:
    decision: Decision
    logged_until: float


@dataclass
class Watcher:
    service: Service
    gallery: GalleryRow
    source: str | None
    min_face_size: int | None
    on_visit: Callable[[Visit], None]
    tell: Callable[[str], None]
    """Is given a sentence about any trouble that the watcher outlasts."""

    def __post_init__(self) -> None:
        self._opened = open_gallery(self.service, self.gallery)
        self._scene = Scene(self._opened, self.min_face_size)
        self._stays: list[_Stay] = []
        # The gallery as it was when each one arrived, so that any later erasure wins over them.
        self._began: WeakKeyDictionary[Visitor, GalleryRow] = WeakKeyDictionary()
        self._trouble = ""

    def watch_file(self, path: Path) -> None:
        """As fast as it can be read. Like an upload, it is taken to have ended just now."""
        with path.open("rb") as file:
            clip = Clip(file, self.service.memory)
            began = time.time() - clip.seconds()
            with closing(clip.pictures()) as pictures:
                self._follow(pictures, lambda seconds: began + seconds, live=False)
        if clip.damaged:
            raise DamagedVideo("The file is cut off or damaged. What could be read was followed.")

    def watch_camera(self, source: CameraSource) -> None:
        """Until it is interrupted."""
        pictures = Camera(source, self.tell).pictures()
        self._follow(pictures, lambda then: time.time() - time.monotonic() + then, live=True)

    def _follow(self, pictures: Iterable[Picture], clock: Clock, *, live: bool) -> None:
        # A camera outlasts a database's restart. A file has no hurry, and can be run again.
        passing = (DatabaseUnavailable, Overloaded) if live else ()
        decided_at = 0.0
        try:
            for picture in pictures:
                looked = self._scene.play(picture)
                if looked or picture.seconds - decided_at >= _DECIDING_SECONDS:
                    decided_at = picture.seconds
                    self._decide(picture.seconds, clock, passing)
        except KeyboardInterrupt:
            self._decide(None, clock, passing)
            raise
        self._decide(None, clock, passing)
        self._scene = Scene(self._opened, self.min_face_size)

    def _decide(
        self, now: float | None, clock: Clock, passing: tuple[type[Exception], ...]
    ) -> None:
        """`now` is None once the pictures have ended."""
        try:
            with suppress(SpaceChanged):  # the next call opens the gallery in its new space
                for decision in self._decisions(now):
                    self.on_visit(self._report(decision, clock))
                    if decision.subject is not None:
                        self._stays.append(_Stay(decision, decision.visitor.last.seconds))
                self._prolong_stays(now, clock)
            self._trouble = ""
        except passing as refusal:
            if self._trouble != str(refusal):
                self.tell(str(refusal))
            self._trouble = str(refusal)
        if now is not None:
            self._scene.forget(now - _REMEMBERED_SECONDS)

    def _report(self, decision: Decision, clock: Clock) -> Visit:
        return report(self._opened, decision, self.source, clock, self._began[decision.visitor])

    def _prolong_stays(self, now: float | None, clock: Clock) -> None:
        """A name is reported on arrival. The log takes a repeat as the same visit, ending later."""
        self._stays = [
            stay
            for stay in self._stays
            if stay.decision.visitor in self._scene.visitors
            and stay.decision.visitor.reported_subject == stay.decision.subject
        ]
        for stay in self._stays:
            last_seen = stay.decision.visitor.last.seconds
            due = now is None or now - stay.logged_until >= _PROLONGING_SECONDS
            if due and last_seen > stay.logged_until:
                self._report(stay.decision, clock)
                stay.logged_until = last_seen

    def _decisions(self, now: float | None) -> Iterable[Decision]:
        for visitor in self._scene.visitors:
            self._began.setdefault(visitor, self._opened.row)
        self.service.tidy_caches()  # so that an erased face leaves memory on an empty scene too
        before, current = self._opened.row, open_gallery(self.service, self.gallery)
        if (current.row.space, current.row.require_live) != (before.space, before.require_live):
            # What was seen so far can't be judged by the new rules.
            self._scene = Scene(current, self.min_face_size)
        self._opened = current
        if now is None:
            return decide_all(current, self._scene, watched=True)
        return decide_early(current, self._scene, now)
