"""This process's lease on a job. Only the holder of the lease may store the job's work."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection

from facespace.errors import DatabaseUnavailable, Refusal
from facespace.service.runtime.service import Service
from facespace.store import jobs
from facespace.store.jobs import JobRow

Progress = Callable[[float], None]

_TICK_SECONDS = 0.5
_RENEW_SECONDS = jobs.LEASE_SECONDS / 4


class JobLost(Exception):
    """The job was cancelled or taken over, or this process is stopping. Its work is void."""


class Lease:
    def __init__(self, service: Service, job: JobRow, on_progress: Progress | None = None) -> None:
        self.job = job
        self.lost = threading.Event()
        self._service = service
        self._on_progress = on_progress
        self._progress = job.progress

    def report(self, progress: float) -> None:
        if self.lost.is_set():
            raise JobLost
        self._progress = max(self._progress, min(progress, 1.0))
        if self._on_progress:
            self._on_progress(self._progress)

    def confirm(self, connection: Connection, **values: object) -> None:
        """Call this in each transaction that stores the job's work. Raises if the lease is lost."""
        if not jobs.update_held(connection, self.job, **values):
            raise JobLost

    def succeed(self, connection: Connection, result: dict[str, Any] | None = None) -> None:
        self._finish(connection, status="succeeded", progress=1.0, result=result)

    def fail(self, connection: Connection, refusal: Refusal) -> None:
        error = {"code": refusal.code, "detail": refusal.detail}
        self._finish(connection, status="failed", error=error)

    def hand_back(self, *, put_off_seconds: float = 0, **values: object) -> None:
        """Put the job back in the queue, for whichever process comes first."""
        until = time.time() + put_off_seconds if put_off_seconds else None
        with self._service.write() as connection:
            self.confirm(connection, status="queued", holder=None, held_until=until, **values)
        self._service.announce_job()

    @contextmanager
    def renewed(self) -> Iterator[None]:
        """Keep the lease alive and the stored progress fresh."""
        done = threading.Event()
        renewing = threading.Thread(target=self._renew, args=[done], name="lease", daemon=True)
        renewing.start()
        try:
            yield
        finally:
            done.set()
            renewing.join()

    def _finish(self, connection: Connection, **values: object) -> None:
        self.confirm(connection, holder=None, finished_at=time.time(), **values)

    def _renew(self, done: threading.Event) -> None:
        stored, stored_at = self._progress, time.monotonic()
        while not done.wait(_TICK_SECONDS):
            progress = self._progress
            if progress == stored and time.monotonic() < stored_at + _RENEW_SECONDS:
                continue
            with suppress(DatabaseUnavailable), self._service.write() as connection:
                if not jobs.update_held(connection, self.job, progress=progress):
                    self.lost.set()
                    return
                stored, stored_at = progress, time.monotonic()
