"""A watcher whose frames are sent one by one, and answered one by one."""

import time
from collections.abc import Callable
from contextlib import suppress

from facespace.errors import NotFound
from facespace.service.features.enrollable import check_file_size
from facespace.service.galleries.history import is_same_gallery
from facespace.service.runtime.service import Service
from facespace.service.visits import log
from facespace.service.visits.captures import Moment
from facespace.service.visits.crowd import REMEMBERED_SECONDS
from facespace.service.visits.records import StreamAnswer, Visit
from facespace.service.visits.scene import Viewing
from facespace.service.visits.stays import Origin
from facespace.service.visits.watching import Watcher
from facespace.store.galleries import GalleryRow


class _ClosedStreams:
    """For each stream that has just closed, the gallery as it was before its visitors came.

    Its client may reconnect with the same people in view, and an erasure must still win over them.
    """

    def __init__(self, _: Service) -> None:
        self.began: dict[tuple[int, str | None], tuple[float, GalleryRow]] = {}

    def tidy(self) -> None:
        for place, (closed_at, _) in list(self.began.items()):
            if time.monotonic() > closed_at + REMEMBERED_SECONDS:
                self.began.pop(place, None)


class Stream:
    def __init__(
        self,
        service: Service,
        gallery: GalleryRow,
        origin: Origin,
        viewing: Viewing,
        tell: Callable[[str], None],
    ) -> None:
        self._service, self._gallery = service, gallery
        self._place, self._closed = (gallery.id, origin.source), service.cache(_ClosedStreams)
        _, began = self._closed.began.get(self._place, (0, gallery))
        began = began if is_same_gallery(began, gallery) else gallery
        self._watcher = Watcher(service, began, origin, viewing, tell)
        self._unsent: list[Visit] = []
        self._now = 0.0

    def answer(self, photo: bytes, moment: Moment) -> StreamAnswer:
        check_file_size(len(photo))
        scene = self._watcher.scene
        with scene.gallery.extractor.decode(photo, kept=True) as frame:
            scene.see(frame, moment, live=True)
        self.wait(moment.seconds)
        if self._watcher.trouble:  # names that can't be checked may have been erased
            raise self._watcher.trouble
        visits = [v for v in self._unsent if log.is_still_true(self._service, self._gallery, v)]
        self._unsent = []
        trouble = self._watcher.reporter.log_trouble
        return StreamAnswer(faces=self._watcher.faces(), visits=visits, log_trouble=trouble)

    def wait(self, now: float) -> None:
        """Visits fall due between frames too. They are logged now, and go with the next answer."""
        self._now = now
        self._unsent += self._watcher.visits(now)

    def close(self) -> None:
        if began := self._watcher.reporter.cases.earliest_state():
            self._closed.began[self._place] = time.monotonic(), began
        with suppress(NotFound):  # the gallery has been deleted
            self._watcher.finish(self._now)
