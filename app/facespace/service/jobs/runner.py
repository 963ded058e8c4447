"""A server's background threads: they take jobs from the queue and run them."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from facespace.errors import Refusal
from facespace.service.jobs.child import perform_in_child
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import JobLost, Lease
from facespace.service.jobs.performing import MAX_INTERRUPTIONS, perform
from facespace.service.runtime.service import Service
from facespace.store import jobs
from facespace.store.jobs import JobRow

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_STOP_SECONDS = 5.0


class Runner:
    def __init__(
        self, service: Service, kinds: Mapping[str, JobKind[Any]], housekeeping: Callable[[], None]
    ) -> None:
        """One thread for each lane of `kinds`, and one that calls `housekeeping` every second."""
        self._service = service
        self._kinds = kinds
        self._stopping = threading.Event()
        self._leases: set[Lease] = set()
        lanes: dict[str, list[str]] = {}
        for kind in kinds.values():
            lanes.setdefault(kind.lane, []).append(kind.name)
        steps = [partial(self._take_job, names) for names in lanes.values()]
        self._threads = [
            threading.Thread(target=self._repeat, args=[step], name="jobs", daemon=True)
            for step in [*steps, housekeeping]
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Hand running jobs back, for another replica or the next start to resume at once."""
        self._stopping.set()
        for lease in list(self._leases):
            lease.lost.set()
        self._service.announce_job()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _repeat(self, step: Callable[[], bool | None]) -> None:
        """`step` says whether there may be more to do right away."""
        while not self._stopping.is_set():
            announced = self._service.jobs_announced
            try:
                if step():
                    continue
            except Refusal as refusal:
                log.debug("Background work must wait: %s", refusal.code)
            except Exception:
                log.exception("Background work failed unexpectedly.")
            if not self._stopping.is_set():
                self._service.await_job(announced, _POLL_SECONDS)

    def _take_job(self, names: list[str]) -> bool:
        with self._service.read() as connection:
            job_id = jobs.next_claimable(connection, names)
        if job_id is None:
            return False
        with self._service.write() as connection:
            job = jobs.claim(connection, job_id)
        if job:
            self._run(self._kinds[job.kind], job)
        return True

    def _run(self, kind: JobKind[Any], job: JobRow) -> None:
        lease = Lease(self._service, job)
        self._leases.add(lease)
        facts = {"job": job.uuid, "kind": job.kind}
        log.info("A job started.", extra=facts)
        try:
            with lease.renewed():
                run = perform_in_child if self._is_heavy(kind, job) else perform
                run(self._service, kind, lease)
        finally:
            self._leases.discard(lease)
        # Only a job that did not reach its end is still ours to hand back.
        with suppress(JobLost):
            cut_off = 0 if self._stopping.is_set() else 1
            lease.hand_back(interruptions=job.interruptions + cut_off)
        log.info("A job stopped.", extra=facts)

    def _is_heavy(self, kind: JobKind[Any], job: JobRow) -> bool:
        if job.interruptions >= MAX_INTERRUPTIONS:
            return False  # all that is left is to record its failure
        if isinstance(kind.heavy, bool):
            return kind.heavy
        with self._service.read() as connection:
            return kind.heavy(connection, job)
