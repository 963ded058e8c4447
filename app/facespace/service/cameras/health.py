"""Whether each camera is up. Watchers write that down, and a server only reads it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import Field

from facespace.errors import DatabaseUnavailable, NotFound
from facespace.service.galleries.history import is_same_gallery
from facespace.service.runtime.records import Page, Record, moment
from facespace.service.runtime.storage import Storage
from facespace.service.text.names import printable
from facespace.store import cameras, galleries
from facespace.store.cameras import CameraRow, State
from facespace.store.galleries import GalleryRow

RENEWAL_SECONDS = 5.0
_LAPSE_SECONDS = 25.0


class CameraHealth(Record):
    name: str = Field(examples=["front"])
    state: State = Field(
        description="`down` within 30 seconds of its last frame, or of its watcher's end."
    )
    since: datetime = Field(description="When it came into that state.")
    last_frame_at: datetime | None = Field(description="It is renewed every few seconds.")
    face_size: int | None = Field(
        examples=[85],
        description="The median width of its latest visitors' faces, in pixels. Under 44 they are "
        "often unclear.",
    )
    detail: str | None = Field(
        examples=[None], description="What is wrong. Of an address it has scheme, host and port."
    )


def page(storage: Storage, gallery: GalleryRow, limit: int, offset: int) -> Page[CameraHealth]:
    with storage.read() as connection:
        rows, total = cameras.page(connection, gallery.id, limit, offset)
    return Page(items=[_record(_current(row)) for row in rows], total=total)


def renew(storage: Storage, gallery: GalleryRow, rows: Sequence[CameraRow]) -> None:
    with storage.write(gallery_id=gallery.id) as connection:
        now = galleries.lock(connection, gallery.id)
        if now and is_same_gallery(gallery, now):
            for row in rows:
                cameras.save(connection, row)


def forget(storage: Storage, gallery: GalleryRow, name: str) -> None:
    with storage.write(gallery_id=gallery.id) as connection:
        galleries.lock(connection, gallery.id)
        if not cameras.delete(connection, gallery.id, printable(name)):
            raise NotFound("The gallery has no camera of that name.")


@dataclass(eq=False)
class CameraMetrics(Collector):
    """Read from the database at each scrape, since watchers are other processes."""

    storage: Storage

    def collect(self) -> Iterator[GaugeMetricFamily]:
        up = GaugeMetricFamily(
            "facespace_camera_up", "1 while a camera sends frames.", labels=["gallery", "camera"]
        )
        with suppress(DatabaseUnavailable), self.storage.read() as connection:
            for gallery, row in cameras.every(connection):
                up.add_metric([gallery, row.name], _current(row).state == "up")
        yield up


def unwatched(row: CameraRow) -> CameraRow:
    """The row of a camera whose watcher has ended."""
    since = row.renewed_at if row.state == "up" else row.since
    return replace(row, state="down", since=since, detail="Its watcher is not running.")


def _current(row: CameraRow) -> CameraRow:
    """A watcher that has died can't say so, but it stops renewing its rows."""
    return row if time.time() < row.renewed_at + _LAPSE_SECONDS else unwatched(row)


def _record(row: CameraRow) -> CameraHealth:
    return CameraHealth(
        name=row.name,
        state=row.state,
        since=moment(row.since),
        last_frame_at=moment(row.last_frame_at) if row.last_frame_at else None,
        face_size=row.face_size,
        detail=row.detail,
    )
