"""A server's recurring chores."""

import time
from contextlib import suppress

from facespace.errors import DiskFull, Refusal
from facespace.service import access_log
from facespace.service.background.kinds import KINDS
from facespace.service.features import recompute
from facespace.service.galleries import deletions
from facespace.service.runtime.erasing import even_if_full
from facespace.service.runtime.service import Service
from facespace.service.visits import expiry
from facespace.store import jobs
from facespace.store.backup import remove_leftovers

_KEEP_JOBS_SECONDS = 30 * 24 * 3600
_HOUR = 3600


class Housekeeping:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._hourly_due = 0.0
        self._expiry_due = 0.0

    def run(self) -> None:
        service = self._service
        service.extractors.start_loading()
        if time.monotonic() >= self._hourly_due:
            remove_leftovers(service.settings.data_dir)
            with suppress(DiskFull):  # the chores below finish erasures, and must not wait for room
                even_if_full(service, self._expire_jobs)
            # Also covers a crash between a deletion and its scrub, as this runs at every start.
            service.scrub_due.set()
            self._hourly_due = time.monotonic() + _HOUR
            recompute.queue_due(service)
        service.tidy_caches()
        service.spaces.tidy()
        with suppress(Refusal):
            deletions.drop_lapsed(service)
        if time.monotonic() >= self._expiry_due:
            self._expiry_due = time.monotonic() + expiry.EVERY_SECONDS
            with suppress(Refusal):
                expiry.expire_all(service)
                access_log.expire(service)
        service.scrub_if_due()

    def _expire_jobs(self) -> None:
        expiring = [kind.name for kind in KINDS.values() if kind.expires]
        with self._service.write() as connection:
            jobs.delete_finished_before(connection, time.time() - _KEEP_JOBS_SECONDS, expiring)
