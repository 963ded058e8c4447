"""Following a file, a camera or a stream, and reporting each visit as soon as it is sure."""

import time
from collections.abc import Callable

from facespace.errors import Refusal
from facespace.service.features.opening import OpenGallery, open_gallery
from facespace.service.runtime.service import Service
from facespace.service.runtime.switches import SpaceChanged
from facespace.service.visits.crowd import REMEMBERED_SECONDS, Crowd
from facespace.service.visits.records import FaceInView, Visit
from facespace.service.visits.reporter import PASSING, Reporter
from facespace.service.visits.scene import Scene, Viewing
from facespace.service.visits.stays import Origin, Stay
from facespace.store.galleries import GalleryRow


def live_clock(seconds: float) -> float:
    """From `time.monotonic` to Unix time."""
    return time.time() - time.monotonic() + seconds


class Watcher:
    """Frames go to its `scene`. That may be on another thread than the one that asks for visits."""

    def __init__(
        self,
        service: Service,
        gallery: GalleryRow,
        origin: Origin,
        viewing: Viewing,
        tell: Callable[[str], None],
        longest_gap: float = REMEMBERED_SECONDS,
        *,
        portraits: bool = False,
    ) -> None:
        """`tell` is given a sentence about any trouble that the watcher outlasts."""
        crowd = Crowd(watched=True, longest_gap=longest_gap)
        self.scene = Scene(open_gallery(service, gallery), viewing, crowd, portraits=portraits)
        self._service, self._gallery, self._tell = service, gallery, tell
        self.reporter = Reporter(crowd, origin, gallery, tell)
        self._advised = False
        self.trouble: Refusal | None = None
        """Why nothing could be decided at the last try."""

    def visits(self, now: float) -> list[Visit]:
        """The visits that have become sure since the last call, also by time alone."""
        return [stay.visit() for stay in self.stays(now)]

    def finish(self, now: float) -> list[Visit]:
        """End the visits that are under way."""
        return [stay.visit() for stay in self.last_stays(now)]

    def stays(self, now: float) -> list[Stay]:
        """Like `visits`, for a caller who needs their faces too."""
        return self._ask(self.reporter.report, now)

    def last_stays(self, now: float) -> list[Stay]:
        stays = self._ask(self.reporter.finish, now)
        self.reporter.abandon()
        return stays

    def faces(self) -> list[FaceInView]:
        """Who is in view, as of the last call of `visits`."""
        faces = []
        for visitor, decision in self.reporter.view():
            identity = decision.identity if decision else None
            faces.append(
                FaceInView(
                    visitor=visitor.id,
                    box=visitor.last_box,
                    subject=identity.name if identity else None,
                    subject_id=identity.uuid if identity else None,
                    display_name=identity.display_name if identity else None,
                    reason=decision.reason if decision else None,
                )
            )
        return faces

    def _ask(self, report: Callable[[OpenGallery, float], list[Stay]], now: float) -> list[Stay]:
        try:
            self.scene.gallery = gallery = open_gallery(self._service, self._gallery)
            stays, self.trouble = report(gallery, now), None
        except SpaceChanged:
            return self._ask(report, now)
        except PASSING as trouble:
            self.reporter.wait_out(trouble, now)
            stays, self.trouble = [], trouble
        for stay in stays:
            if not self._advised and (advice := stay.advice):
                self._tell(advice)
                self._advised = True
        return stays
