"""The job queue. A running job is held on a lease, which lapses when its process dies."""

import time
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, func, select

from facespace.store.rows import Rows
from facespace.store.tables import jobs

JobStatus = Literal["queued", "running", "succeeded", "failed"]

LEASE_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class JobRow:
    id: int
    uuid: str
    gallery_id: int
    kind: str
    status: JobStatus
    progress: float
    holder: str | None
    interruptions: int
    created_at: float
    finished_at: float | None
    request: dict[str, Any]
    error: dict[str, str] | None
    result: dict[str, Any] | None

    @property
    def finished(self) -> bool:
        return self.status in ("succeeded", "failed")


_rows = Rows(jobs, JobRow)
_UNFINISHED = jobs.c.status.in_(["queued", "running"])


def _new_lease() -> dict[str, object]:
    until = time.time() + LEASE_SECONDS
    return {"status": "running", "holder": uuid.uuid4().hex, "held_until": until}


def _claimable() -> ColumnElement[bool]:
    """Unfinished jobs that nobody holds. A job that was put off waits for its `held_until` too."""
    return _UNFINISHED & (jobs.c.held_until.is_(None) | (jobs.c.held_until < time.time()))


def add(
    connection: Connection,
    gallery_id: int,
    kind: str,
    request: dict[str, Any],
    *,
    held: bool = False,
) -> JobRow:
    state = _new_lease() if held else {"status": "queued"}
    identity = {"uuid": str(uuid.uuid4()), "gallery_id": gallery_id}
    return _rows.insert(connection, **identity, kind=kind, request=request, **state)


def find(connection: Connection, job_uuid: str) -> JobRow | None:
    if not job_uuid.isprintable():
        return None
    return _rows.first(connection, _rows.query.where(jobs.c.uuid == job_uuid))


def page(
    connection: Connection, gallery_id: int, kind: str | None, limit: int, offset: int
) -> tuple[list[JobRow], int]:
    query = _rows.query.where(jobs.c.gallery_id == gallery_id).order_by(jobs.c.id.desc())
    return _rows.page(
        connection, query.where(jobs.c.kind == kind) if kind else query, limit, offset
    )


def unfinished(connection: Connection, gallery_id: int, kind: str) -> JobRow | None:
    query = _rows.query.where(jobs.c.gallery_id == gallery_id, _UNFINISHED, jobs.c.kind == kind)
    return _rows.first(connection, query.limit(1))


def count_unfinished(connection: Connection, gallery_id: int | None = None) -> int:
    query = select(func.count()).where(_UNFINISHED)
    if gallery_id is not None:
        query = query.where(jobs.c.gallery_id == gallery_id)
    return connection.execute(query).scalar_one()


def claimable(connection: Connection, kinds: Collection[str]) -> list[JobRow]:
    """Each gallery's oldest waiting job of each kind, oldest first."""
    waiting = select(func.min(jobs.c.id)).where(_claimable(), jobs.c.kind.in_(kinds))
    oldest = waiting.group_by(jobs.c.gallery_id, jobs.c.kind)
    return _rows.all(connection, _rows.query.where(jobs.c.id.in_(oldest)).order_by(jobs.c.id))


def claim(connection: Connection, job_id: int) -> JobRow | None:
    """Take the job, unless someone else was first."""
    lapsed = (jobs.c.status == "running").cast(jobs.c.interruptions.type)
    statement = (
        jobs.update()
        .where(jobs.c.id == job_id, _claimable())
        .values(**_new_lease(), interruptions=jobs.c.interruptions + lapsed)
    )
    return _rows.first(connection, statement.returning(*_rows.columns))


def update_held(connection: Connection, job: JobRow, **values: object) -> bool:
    """Renew the lease and set values. False if the job is no longer this holder's."""
    statement = jobs.update().where(jobs.c.id == job.id, jobs.c.holder == job.holder)
    renewed = statement.values({"held_until": time.time() + LEASE_SECONDS, **values})
    return bool(connection.execute(renewed).rowcount)


def fail_unfinished(connection: Connection, job_id: int, error: dict[str, str]) -> bool:
    """End the job, whoever holds it. False if it had finished already."""
    statement = jobs.update().where(jobs.c.id == job_id, _UNFINISHED)
    ended = statement.values(status="failed", error=error, holder=None, finished_at=time.time())
    return bool(connection.execute(ended).rowcount)


def delete(connection: Connection, job_id: int) -> None:
    connection.execute(jobs.delete().where(jobs.c.id == job_id))


def delete_of_kind(connection: Connection, gallery_id: int, kind: str) -> None:
    connection.execute(jobs.delete().where(jobs.c.gallery_id == gallery_id, jobs.c.kind == kind))


def delete_finished_before(connection: Connection, moment: float, kinds: Collection[str]) -> None:
    connection.execute(jobs.delete().where(jobs.c.finished_at < moment, jobs.c.kind.in_(kinds)))
