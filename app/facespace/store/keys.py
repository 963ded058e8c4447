"""Queries on API keys, of which only hashes are stored."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, bindparam

from facespace.store.rows import Rows
from facespace.store.tables import keys

Scope = Literal["identify", "read", "write", "admin"]


@dataclass(frozen=True, slots=True)
class KeyRow:
    id: int
    scope: Scope
    gallery_id: int | None
    label: str | None
    created_at: float
    expires_at: float | None


_rows = Rows(keys, KeyRow)
_BY_DIGEST = _rows.query.where(keys.c.digest == bindparam("digest"))


def with_digest(connection: Connection, digest: bytes) -> KeyRow | None:
    return _rows.first(connection, _BY_DIGEST, digest=digest)


def every(connection: Connection) -> list[KeyRow]:
    return _rows.all(connection, _rows.query.order_by(keys.c.id))


def add(
    connection: Connection,
    digest: bytes,
    scope: Scope,
    gallery_id: int | None,
    label: str | None,
    expires_at: float | None = None,
) -> KeyRow:
    values = {"gallery_id": gallery_id, "label": label, "expires_at": expires_at}
    return _rows.insert(connection, digest=digest, scope=scope, **values)


def delete(connection: Connection, key_id: int) -> None:
    connection.execute(keys.delete().where(keys.c.id == key_id))
