"""Queries on the embedders that users have added, and their networks' files."""

import uuid
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from facespace.store.names import same_name
from facespace.store.rows import Rows
from facespace.store.tables import embedder_parts, embedders

_PART_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class EmbedderRow:
    id: int
    uuid: str
    name: str
    sha256: str
    scaling: dict[str, Any]
    size: int
    population: dict[str, Any]
    created_at: float


_rows = Rows(embedders, EmbedderRow)


def every(connection: Connection) -> list[EmbedderRow]:
    return _rows.all(connection, _rows.query.order_by(embedders.c.id))


def named(connection: Connection, name: str) -> EmbedderRow | None:
    return next((row for row in every(connection) if same_name(row.name, name)), None)


def find(connection: Connection, embedder_uuid: str) -> EmbedderRow | None:
    return _rows.first(connection, _rows.query.where(embedders.c.uuid == embedder_uuid))


def add(connection: Connection, network: bytes, **values: object) -> EmbedderRow:
    embedder = _rows.insert(connection, uuid=str(uuid.uuid4()), **values)
    for start in range(0, len(network), _PART_BYTES):
        part = {"embedder_id": embedder.id, "content": network[start : start + _PART_BYTES]}
        connection.execute(embedder_parts.insert(), part)
    return embedder


def network_bytes(connection: Connection, embedder_id: int) -> int:
    total = select(func.sum(func.length(embedder_parts.c.content)))
    return int(connection.scalar(total.where(embedder_parts.c.embedder_id == embedder_id)) or 0)


def network(connection: Connection, embedder_id: int) -> bytes:
    query = select(embedder_parts.c.content).where(embedder_parts.c.embedder_id == embedder_id)
    in_order = query.order_by(embedder_parts.c.id).execution_options(yield_per=1)
    return b"".join(connection.scalars(in_order))


def delete(connection: Connection, embedder_id: int) -> None:
    connection.execute(embedders.delete().where(embedders.c.id == embedder_id))
