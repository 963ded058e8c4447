"""A server's background threads: they take jobs from the queue and run them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from facespace.errors import Refusal
from facespace.service.jobs.child import perform_in_child
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import JobLost, Lease
from facespace.service.jobs.performing import MAX_INTERRUPTIONS, perform
from facespace.service.runtime.service import Service
from facespace.store import galleries, jobs
from facespace.store.jobs import JobRow

log = logging.getLogger(__name__)

GALLERIES_IN_A_LANE = 4
_POLL_SECONDS = 1.0
_STOP_SECONDS = 5.0


class Runner:
    """In each lane, a gallery's jobs run in order, and several galleries' run side by side."""

    def __init__(
        self, service: Service, kinds: Mapping[str, JobKind[Any]], housekeeping: Callable[[], None]
    ) -> None:
        """`housekeeping` is called every second."""
        self._service = service
        self._kinds = kinds
        self._stopping = threading.Event()
        self._running: dict[Lease, threading.Thread] = {}
        self._last_started: dict[int, float] = {}
        self._threads = [
            threading.Thread(target=self._repeat, args=[step], name="jobs", daemon=True)
            for step in (self._start_jobs, housekeeping)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Hand running jobs back, for another replica or the next start to resume at once."""
        self._stopping.set()
        running = self._running.copy()
        for lease in running:
            lease.lost.set()
        self._service.announce_job()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in [*self._threads, *running.values()]:
            thread.join(max(deadline - time.monotonic(), 0))

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._stopping.is_set():
            announced = self._service.jobs_announced
            with _logging_failures():
                step()
            if not self._stopping.is_set():
                self._service.await_job(announced, _POLL_SECONDS)

    def _start_jobs(self) -> None:
        with self._service.read() as connection:
            waiting = jobs.claimable(connection, list(self._kinds))
        # Galleries take turns. The sort is stable, so each one's own jobs stay in order.
        waiting.sort(key=lambda job: self._last_started.get(job.gallery_id, 0))
        for job in waiting:
            lane = self._kinds[job.kind].lane
            running = [lease.job for lease in self._running.copy()]
            busy = {each.gallery_id for each in running if self._kinds[each.kind].lane == lane}
            if job.gallery_id not in busy and len(busy) < GALLERIES_IN_A_LANE:
                self._start(job)

    def _start(self, waiting: JobRow) -> None:
        if self._stopping.is_set():
            return
        with self._service.write() as connection:
            job = jobs.claim(connection, waiting.id)
        if job:
            lease = Lease(self._service, job)
            thread = threading.Thread(target=self._run, args=[lease], name="jobs", daemon=True)
            self._last_started[job.gallery_id] = time.monotonic()
            self._running[lease] = thread
            thread.start()

    def _run(self, lease: Lease) -> None:
        job, kind = lease.job, self._kinds[lease.job.kind]
        facts = {"job": job.uuid, "kind": job.kind}
        log.info("A job started.", extra=facts)
        with _logging_failures():
            with lease.renewed():
                if (data_bytes := self._child_memory(kind, job)) is None:
                    perform(self._service, kind, lease)
                else:
                    perform_in_child(self._service, kind, lease, data_bytes)
            # Only a job that did not reach its end is still ours to hand back.
            with suppress(JobLost):
                cut_off = 0 if self._stopping.is_set() else 1
                lease.hand_back(interruptions=job.interruptions + cut_off)
            log.info("A job stopped.", extra=facts)
        del self._running[lease]
        self._service.announce_job()  # its place in the lane is free

    def _child_memory(self, kind: JobKind[Any], job: JobRow) -> int | None:
        # After too many interruptions, all that is left is to record the job's failure.
        if kind.child_memory is None or job.interruptions >= MAX_INTERRUPTIONS:
            return None
        with self._service.read() as connection:
            gallery = galleries.get(connection, job.gallery_id)
        if gallery is None or gallery.image_count == 0:
            return None
        return kind.child_memory(self._service, gallery, job)


@contextmanager
def _logging_failures() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        log.debug("Background work must wait: %s", refusal.code)
    except Exception:
        log.exception("Background work failed unexpectedly.")
