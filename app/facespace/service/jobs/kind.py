"""All that the queue needs to know about one kind of job."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

from sqlalchemy import Connection

from facespace.service.jobs.lease import Lease
from facespace.service.runtime.service import Service
from facespace.store.galleries import GalleryRow
from facespace.store.jobs import JobRow

Result = TypeVar("Result")

Work = Callable[[Service, Lease], None]


@dataclass(frozen=True)
class JobKind(Generic[Result]):
    """A kind of job. It is pickled for a child process, so its functions can't be lambdas."""

    name: str
    run: Work
    """Ends by calling `lease.succeed`, or raises a refusal."""
    _: KW_ONLY
    lane: str
    """A server runs one of a gallery's jobs in each lane at a time."""
    child_memory: Callable[[Service, GalleryRow, JobRow], int | None] | None = None
    """The bytes that a job's data will take, if a server is to run it in a child process."""
    result_type: type[Result] | None = None
    read_result: Callable[[Connection, JobRow], Result | None] | None = None
    """Builds what users see from the stored result, which holds ids and never names."""
    read_counts: Callable[[Connection, JobRow], dict[str, int]] | None = None
    """What an unfinished job has done so far. It is read at every poll, so it must be cheap."""
    on_failure: Callable[[Connection, JobRow], None] | None = None
    """Runs in the transaction that records the failure."""
    cancellable: bool = True
    expires: bool = False
    """Whether housekeeping deletes the job some time after it has finished."""

    def result(self, connection: Connection, job: JobRow) -> Result | None:
        return self.read_result(connection, job) if self.read_result else None
