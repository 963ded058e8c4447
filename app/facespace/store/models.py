"""Queries on trained models and their arrays."""

import io
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from facespace.store.rows import Rows
from facespace.store.tables import model_parts, models

_PART_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class ModelRow:
    id: int
    version: int
    method: str
    params: dict[str, Any]
    dimensions: int
    revision: int
    subject_count: int
    image_count: int
    training_seconds: float
    erased: bool
    created_at: float
    refit_of: int | None


_rows = Rows(models, ModelRow)


def get(connection: Connection, gallery_id: int, version: int) -> ModelRow | None:
    if not 0 < version < 2**31:
        return None
    query = _rows.query.where(models.c.gallery_id == gallery_id, models.c.version == version)
    return _rows.first(connection, query)


def page(
    connection: Connection, gallery_id: int, limit: int, offset: int
) -> tuple[list[ModelRow], int]:
    query = _rows.query.where(models.c.gallery_id == gallery_id).order_by(models.c.version)
    return _rows.page(connection, query, limit, offset)


def trained_by_users(connection: Connection, gallery_id: int, limit: int) -> list[ModelRow]:
    """The newest versions that users trained, if they or one of their refits still have arrays."""
    own = models.c.gallery_id == gallery_id
    origin = func.coalesce(models.c.refit_of, models.c.version)
    alive = select(origin).where(own, ~models.c.erased).correlate(None)
    query = _rows.query.where(own, models.c.version.in_(alive))
    return _rows.all(connection, query.order_by(models.c.version.desc()).limit(limit))


def add(
    connection: Connection, gallery_id: int, arrays: Mapping[str, NDArray[Any]], **values: object
) -> ModelRow:
    """Store a model as the gallery's next version."""
    newest = select(func.max(models.c.version)).where(models.c.gallery_id == gallery_id)
    version = (connection.scalar(newest) or 0) + 1
    model = _rows.insert(connection, gallery_id=gallery_id, version=version, **values)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    file.seek(0)
    while part := file.read(_PART_BYTES):
        connection.execute(model_parts.insert(), {"model_id": model.id, "content": part})
    return model


def arrays(connection: Connection, model_id: int) -> dict[str, NDArray[Any]]:
    file = io.BytesIO()
    for part_id in sorted(parts_of(connection, model_id)):
        part = select(model_parts.c.content).where(model_parts.c.id == part_id)
        file.write(connection.execute(part).scalar_one())
    file.seek(0)
    with np.load(file, allow_pickle=False) as stored:
        return dict(stored)


def parts_since(connection: Connection, gallery_id: int, revision: int) -> list[int]:
    """The pieces of every model that was trained at that revision or later."""
    query = select(model_parts.c.id).join(models).where(models.c.gallery_id == gallery_id)
    return list(connection.scalars(query.where(models.c.revision >= revision)))


def parts_of(connection: Connection, model_id: int) -> list[int]:
    query = select(model_parts.c.id).where(model_parts.c.model_id == model_id)
    return list(connection.scalars(query))


def erase_parts(connection: Connection, part_ids: Collection[int]) -> None:
    """A model counts as erased from its first lost part on."""
    chosen = model_parts.c.id.in_(part_ids)
    owners = models.c.id.in_(select(model_parts.c.model_id).where(chosen))
    connection.execute(models.update().where(owners).values(erased=True))
    connection.execute(model_parts.delete().where(chosen))
