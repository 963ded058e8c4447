"""Running a plan: a thread for each camera and outlet, and the chores that they share."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path

from facespace.errors import Refusal
from facespace.service import galleries
from facespace.service.background.housekeeping import Housekeeping
from facespace.service.cameras import health
from facespace.service.cameras.events import Event, VisitEvent, sendable
from facespace.service.cameras.pulses import Pulse
from facespace.service.cameras.watches import Watch, WatchPlan
from facespace.service.features.opening import open_gallery
from facespace.service.runtime.service import Service
from facespace.service.visits.records import Visit
from facespace.service.visits.scene import require_embeddings

_CHORE_SECONDS = 1.0
# Each outlet may go on for this long once the watcher has been told to stop.
_LAST_CHANCE_SECONDS = 1.5


class Supervisor:
    def __init__(
        self,
        service: Service,
        plan: WatchPlan,
        on_visit: Callable[[Visit], None],
        tell: Callable[[str], None],
    ) -> None:
        self._service, self._plan, self._on_visit, self._tell = service, plan, on_visit, tell
        self._gallery = gallery = galleries.find(service, plan.gallery)
        require_embeddings(space := open_gallery(service, gallery).space)
        # The networks come first, so that no camera is overdue, or takes their memory, meanwhile.
        space.load()
        self._watches = [
            Watch(service, gallery, plan, each, self._announce, partial(self._tell_of, each.name))
            for each in plan.cameras
        ]
        self._pulses = [Pulse(w, w.feed) for w in self._watches if not isinstance(w.feed, Path)]
        self._housekeeping = Housekeeping(service)
        self._renewal_due = 0.0

    def run(self) -> None:
        """Watch until an interrupt comes, every file has ended, or the watcher can't go on."""
        outlets = self._plan.outlets
        for outlet in outlets:
            outlet.start(partial(sendable, self._service), self._tell)
        try:
            self._follow_all()
            for outlet in outlets:
                outlet.close()
        finally:
            for outlet in outlets:
                outlet.close(_LAST_CHANCE_SECONDS)
            self._store_health(stopped=True)

    def _follow_all(self) -> None:
        stop = threading.Event()
        with ThreadPoolExecutor(len(self._watches), "reporter") as threads:
            try:
                running = {threads.submit(watch.run, stop) for watch in self._watches}
                while running:
                    self._do_chores()
                    ended, running = wait(running, _CHORE_SECONDS, FIRST_EXCEPTION)
                    for each in ended:
                        each.result()
            finally:
                stop.set()

    def _do_chores(self) -> None:
        for pulse in self._pulses:
            if event := pulse.take():
                self._announce(event)
                self._renewal_due = 0
        if time.monotonic() >= self._renewal_due:
            self._store_health(stopped=False)
        with suppress(Refusal):
            self._housekeeping.run()  # there may be no server to do it
        if file := self._service.settings.heartbeat_file:
            file.touch()

    def _store_health(self, *, stopped: bool) -> None:
        rows = [pulse.row(self._gallery.id) for pulse in self._pulses]
        rows = [health.unwatched(row) for row in rows] if stopped else rows
        if rows:
            with suppress(Refusal):
                health.renew(self._service, self._gallery, rows)
                self._renewal_due = time.monotonic() + health.RENEWAL_SECONDS

    def _announce(self, event: Event) -> None:
        for outlet in self._plan.outlets:
            outlet.post(event)
        if isinstance(event, VisitEvent) and not event.was_unclear:
            self._on_visit(event.visit)

    def _tell_of(self, camera: str, news: str) -> None:
        self._tell(f"{camera}: {news}" if len(self._watches) > 1 else news)
