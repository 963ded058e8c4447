"""Queries on galleries."""

import secrets
from dataclasses import asdict, dataclass
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, select

from facespace.kinds import Kind
from facespace.store.names import name_bucket, same_name
from facespace.store.rows import Rows
from facespace.store.tables import galleries

ModelState = Literal["serving", "outgrown", "erased"]


@dataclass(frozen=True, slots=True)
class GalleryRow:
    id: int
    name: str
    kind: Kind
    preparation: dict[str, Any] | None
    pipeline_version: int
    embedder: str | None
    next_embedder: str | None
    space: str
    false_match_rate: float
    require_live: bool
    keep_visits_days: float
    keep_pictures_days: float
    keep_unknown_days: float
    kiosk_notice: str | None
    revision: int
    stamp: int
    subject_count: int
    image_count: int
    stranger_count: int
    chosen_model: int | None
    model_state: ModelState | None
    created_at: float

    @property
    def state(self) -> tuple[int, int]:
        """Every change gives the gallery a state that no copy of its database has had."""
        return self.revision, self.stamp

    @property
    def keeps_pictures(self) -> bool:
        return bool(self.keep_pictures_days or self.keep_unknown_days)

    @property
    def active_model(self) -> int | None:
        return None if self.model_state == "erased" else self.chosen_model

    @property
    def serving_model(self) -> int | None:
        return self.chosen_model if self.model_state == "serving" else None

    @property
    def needs_refit(self) -> bool:
        return self.model_state in ("outgrown", "erased") and self.image_count > 0


_rows = Rows(galleries, GalleryRow)
# Built once, as every identify runs them.
_BY_ID = _rows.query.where(galleries.c.id == bindparam("id"))
_BY_BUCKET = _rows.query.where(galleries.c.name_bucket == bindparam("bucket"))
_UPDATE = galleries.update().where(galleries.c.id == bindparam("gallery_id"))
_RAISE_REVISION = _UPDATE.values(revision=galleries.c.revision + 1).returning(*_rows.columns)


def get(connection: Connection, gallery_id: int) -> GalleryRow | None:
    return _rows.first(connection, _BY_ID, id=gallery_id)


def named(connection: Connection, name: str) -> GalleryRow | None:
    candidates = _rows.all(connection, _BY_BUCKET, bucket=name_bucket(name))
    return next((row for row in candidates if same_name(row.name, name)), None)


def every(connection: Connection) -> list[GalleryRow]:
    return _rows.all(connection, _rows.query.order_by(galleries.c.id))


def states(connection: Connection) -> dict[int, tuple[int, int]]:
    """Every gallery's revision and stamp, by its id."""
    query = select(galleries.c.id, galleries.c.revision, galleries.c.stamp)
    return {each: (revision, stamp) for each, revision, stamp in connection.execute(query).all()}


def embedders_in_use(connection: Connection) -> tuple[set[str], set[str]]:
    """The names of the embedders that galleries use, and of those that they are switching to."""
    pairs = connection.execute(select(galleries.c.embedder, galleries.c.next_embedder).distinct())
    rows = pairs.all()
    return {now for now, _ in rows if now}, {coming for _, coming in rows if coming}


def page(
    connection: Connection, only_id: int | None, limit: int, offset: int
) -> tuple[list[GalleryRow], int]:
    query = _rows.query if only_id is None else _rows.query.where(galleries.c.id == only_id)
    return _rows.page(connection, query.order_by(galleries.c.id), limit, offset)


def new_stamp() -> int:
    return secrets.randbits(63)


def add(connection: Connection, name: str, **values: object) -> GalleryRow:
    return _rows.insert(
        connection, name=name, name_bucket=name_bucket(name), stamp=new_stamp(), **values
    )


def lock(connection: Connection, gallery_id: int) -> GalleryRow | None:
    return _rows.first(connection, _BY_ID.with_for_update(), id=gallery_id)


def lock_and_raise_revision(connection: Connection, gallery_id: int) -> GalleryRow | None:
    return _rows.first(connection, _RAISE_REVISION, gallery_id=gallery_id)


def save(connection: Connection, before: GalleryRow, after: GalleryRow) -> None:
    values = {name: new for name, new in asdict(after).items() if new != getattr(before, name)}
    if "name" in values:
        values["name_bucket"] = name_bucket(after.name)
    if values:
        connection.execute(_UPDATE, {"gallery_id": before.id, **values})


def delete(connection: Connection, gallery_id: int) -> bool:
    return bool(connection.execute(galleries.delete().where(galleries.c.id == gallery_id)).rowcount)
