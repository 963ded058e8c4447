"""Heavy jobs run in a child process.

There they can use several cores' BLAS, give their memory back when they end, and be killed without
taking the server along. The parent keeps the lease alive; the child prints its progress.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import psutil

from facespace.errors import MemoryBusy
from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import JobLost, Lease
from facespace.service.jobs.performing import perform
from facespace.service.monitoring import logs
from facespace.service.runtime.service import Service
from facespace.vision.budget import KEPT_BACK_BYTES, MemoryBudget, Reservation
from facespace.vision.memory import offer_to_be_killed_first

_LEASE_CHECK_SECONDS = 1.0
_NICENESS = 10
_BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_LEAST_BYTES = 160 << 20
_LEFT_FOR_PHOTOS_BYTES = 40 << 20
_INTERPRETER_BYTES = 80 << 20


def perform_in_child(service: Service, kind: JobKind[Any], lease: Lease, data_bytes: int) -> None:
    """Waits until the memory budget has room for a child, and tells the child what it may use."""
    needed = _INTERPRETER_BYTES + data_bytes
    while not lease.lost.is_set():
        allowed = max(service.memory.room() - _LEFT_FOR_PHOTOS_BYTES, _LEAST_BYTES)
        reservation = Reservation(min(allowed, needed), None)
        with suppress(MemoryBusy), service.memory.hold(reservation, _LEASE_CHECK_SECONDS):
            _perform(service, kind, lease, reservation, allowed)
            return


def _perform(
    service: Service, kind: JobKind[Any], lease: Lease, reservation: Reservation, allowed: int
) -> None:
    settings = service.settings.model_copy(update={"api_key": None})
    # BLAS's threads wait for each other, so they crawl when requests take a core from one of them.
    threads = str(max(1, service.workers // 2))
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Ctrl-C is for the parent, which hands the job back. Not a new session, since Linux
        # shares the cores equally between sessions, whatever their priorities.
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        env={**dict.fromkeys(_BLAS_THREAD_VARIABLES, threads), **os.environ},
    ) as child:
        _lower_priority(child)
        service.memory.hand_over(reservation, child.pid)
        assert child.stdin is not None
        assert child.stdout is not None
        threading.Thread(target=_kill_when_lost, args=[child, lease], daemon=True).start()
        with suppress(JobLost, BrokenPipeError):
            pickle.dump((os.getpid(), settings, allowed, kind, lease.job), child.stdin)
            child.stdin.flush()
            for line in child.stdout:
                with suppress(ValueError):  # a numerical library may print too
                    lease.report(float(line))
        child.wait()


def _lower_priority(child: subprocess.Popen[bytes]) -> None:
    """Put requests before the child at once, since BLAS's threads keep their first priority."""
    with suppress(psutil.Error):
        process = psutil.Process(child.pid)
        if sys.platform == "win32":
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            process.nice(process.nice() + _NICENESS)


def _kill_when_lost(child: subprocess.Popen[bytes], lease: Lease) -> None:
    while child.poll() is None:
        if lease.lost.wait(0.2):
            child.kill()
            return


def _exit_with_parent(parent_id: int) -> None:
    # Not by waiting for stdin to close: on Windows that read deadlocks the import of SciPy.
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    os._exit(1)


def _main() -> None:
    logs.configure()
    parent_id, settings, allowed, kind, job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, args=[parent_id], daemon=True).start()
    offer_to_be_killed_first()
    # The parent has reserved for this process, so it takes no second share of the container.
    with Service(settings, memory=MemoryBudget(allowed + KEPT_BACK_BYTES)) as service:
        perform(service, kind, Lease(service, job, lambda progress: print(progress, flush=True)))


if __name__ == "__main__":
    _main()
