"""Queries on what watchers last said of their cameras."""

from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import Connection

from facespace.store.rows import Rows
from facespace.store.tables import cameras, galleries

State = Literal["up", "down"]


@dataclass(frozen=True, slots=True)
class CameraRow:
    gallery_id: int
    name: str
    state: State
    since: float
    renewed_at: float
    last_frame_at: float | None
    face_size: int | None
    detail: str | None


_rows = Rows(cameras, CameraRow)


def page(
    connection: Connection, gallery_id: int, limit: int, offset: int
) -> tuple[list[CameraRow], int]:
    query = _rows.query.where(cameras.c.gallery_id == gallery_id).order_by(cameras.c.id)
    return _rows.page(connection, query, limit, offset)


def every(connection: Connection) -> list[tuple[str, CameraRow]]:
    """The cameras of all galleries, each with its gallery's name."""
    query = _rows.query.add_columns(galleries.c.name).join_from(cameras, galleries)
    return [(gallery, CameraRow(*row)) for *row, gallery in connection.execute(query)]


def save(connection: Connection, row: CameraRow) -> None:
    """Call under the gallery's lock. A watcher that has seen nothing yet keeps the last figures."""
    values = {name: value for name, value in asdict(row).items() if value is not None}
    update = cameras.update().filter_by(gallery_id=row.gallery_id, name=row.name)
    if not connection.execute(update, values | {"detail": row.detail}).rowcount:
        connection.execute(cameras.insert(), values)


def delete(connection: Connection, gallery_id: int, name: str) -> bool:
    deletion = cameras.delete().filter_by(gallery_id=gallery_id, name=name)
    return bool(connection.execute(deletion).rowcount)
