"""Put a user's job in the queue."""

from typing import Any

from sqlalchemy import Connection

from facespace.errors import Overloaded
from facespace.service.galleries.changes import existing
from facespace.service.jobs.kind import JobKind
from facespace.service.runtime.service import Service
from facespace.store import galleries, jobs
from facespace.store.galleries import GalleryRow
from facespace.store.jobs import JobRow

MAX_UNFINISHED_JOBS = 20  # in one gallery


def submit(
    service: Service, gallery: GalleryRow, kind: JobKind[Any], request: dict[str, Any]
) -> JobRow:
    """A server queues the job for any replica. A command takes the lease, to run it itself."""
    with service.write(gallery_id=gallery.id) as connection:
        job = add(connection, gallery, kind, request, held=not service.serving)
    service.announce_job()
    return job


def add(
    connection: Connection,
    gallery: GalleryRow,
    kind: JobKind[Any],
    request: dict[str, Any],
    *,
    held: bool,
) -> JobRow:
    existing(galleries.lock(connection, gallery.id))
    if jobs.count_unfinished(connection, gallery.id) >= MAX_UNFINISHED_JOBS:
        raise Overloaded(
            f"The gallery has {MAX_UNFINISHED_JOBS} unfinished jobs. Wait for them, or delete some."
        )
    return jobs.add(connection, gallery.id, kind.name, request, held=held)
