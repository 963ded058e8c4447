"""Heavy jobs run in a child process.

There they can use every core's BLAS, give their memory back when they end, and be killed without
taking the server along. The parent keeps the lease alive; the child prints its progress.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

import psutil

from facespace.service.jobs.kind import JobKind
from facespace.service.jobs.lease import JobLost, Lease
from facespace.service.jobs.performing import perform
from facespace.service.runtime import logs
from facespace.service.runtime.service import Service

_NICENESS = 10


def perform_in_child(service: Service, kind: JobKind[Any], lease: Lease) -> None:
    settings = service.settings.model_copy(update={"api_key": None})
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Ctrl-C is for the parent, which hands the job back. Not a new session, since Linux
        # shares the cores equally between sessions, whatever their priorities.
        process_group=0,
    ) as child:
        _lower_priority(child)
        assert child.stdin is not None
        assert child.stdout is not None
        threading.Thread(target=_kill_when_lost, args=[child, lease], daemon=True).start()
        with suppress(JobLost, BrokenPipeError):
            pickle.dump((settings, kind, lease.job), child.stdin)
            child.stdin.flush()
            for line in child.stdout:
                with suppress(ValueError):  # a numerical library may print too
                    lease.report(float(line))
        child.wait()


def _lower_priority(child: subprocess.Popen[bytes]) -> None:
    """Requests come first. Done at once, as BLAS's threads keep the priority they start with."""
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


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe closes
    os._exit(1)


def _main() -> None:
    logs.configure()
    settings, kind, job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with Service(settings) as service:
        perform(service, kind, Lease(service, job, lambda progress: print(progress, flush=True)))


if __name__ == "__main__":
    _main()
