"""Queries on tombstones: the keyed hashes of what was deleted a moment ago."""

import hmac
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, bindparam, select

from facespace.store.tables import tombstones

KEEP_SECONDS = 10.0
_HASH_BYTES = 16
# Built once, as every enrollment runs it.
_SINCE = select(tombstones.c.secret, tombstones.c.hashes).where(
    tombstones.c.gallery_id == bindparam("gallery_id"),
    tombstones.c.revision > bindparam("revision"),
    tombstones.c.subject_id.is_(None),
)


def _hash(secret: bytes, value: bytes) -> bytes:
    return hmac.digest(secret, value, "sha256")[:_HASH_BYTES]


def _after(gallery_id: int, revision: int) -> ColumnElement[bool]:
    return (tombstones.c.gallery_id == gallery_id) & (tombstones.c.revision > revision)


class Hashes:
    """The tombstones after a revision. A value can be tested against them, but not read back."""

    def __init__(self, connection: Connection, gallery_id: int, revision: int) -> None:
        self._hashes: dict[bytes, set[bytes]] = defaultdict(set)
        rows = connection.execute(_SINCE, {"gallery_id": gallery_id, "revision": revision})
        for secret, hashes in rows:
            starts = range(0, len(hashes), _HASH_BYTES)
            self._hashes[secret].update(hashes[start : start + _HASH_BYTES] for start in starts)

    def __contains__(self, value: bytes) -> bool:
        return any(_hash(secret, value) in hashes for secret, hashes in self._hashes.items())


def add(
    connection: Connection,
    gallery_id: int,
    revision: int,
    values: Iterable[bytes],
    *,
    subject_id: int | None = None,
) -> None:
    """With `subject_id`, the values count only once that subject is deleted."""
    # Tombstones that overlap in time share a secret, so that a test costs one hash.
    in_use = select(tombstones.c.secret).where(tombstones.c.gallery_id == gallery_id).limit(1)
    secret = connection.scalar(in_use) or secrets.token_bytes(32)
    connection.execute(
        tombstones.insert().values(
            gallery_id=gallery_id,
            revision=revision,
            subject_id=subject_id,
            kept_until=time.time() + KEEP_SECONDS,
            secret=secret,
            hashes=b"".join(_hash(secret, value) for value in values),
        )
    )


def move_all(connection: Connection, subject_id: int, target_id: int) -> None:
    statement = tombstones.update().where(tombstones.c.subject_id == subject_id)
    connection.execute(statement.values(subject_id=target_id))


def any_since(connection: Connection, gallery_id: int, revision: int) -> bool:
    query = select(tombstones.c.id).where(_after(gallery_id, revision))
    return connection.scalar(query.limit(1)) is not None


def keep(connection: Connection, gallery_id: int, revision: int) -> None:
    """Renew the tombstones that came after that revision."""
    statement = tombstones.update().where(_after(gallery_id, revision))
    connection.execute(statement.values(kept_until=time.time() + KEEP_SECONDS))


def galleries_with_lapsed(connection: Connection) -> list[int]:
    query = select(tombstones.c.gallery_id).where(tombstones.c.kept_until < time.time())
    return list(connection.scalars(query.distinct()))


def drop_lapsed(connection: Connection, gallery_id: int) -> int | None:
    """Returns the revision of the newest tombstone that was dropped."""
    lapsed = tombstones.delete().where(
        tombstones.c.gallery_id == gallery_id, tombstones.c.kept_until < time.time()
    )
    return max(connection.scalars(lapsed.returning(tombstones.c.revision)), default=None)


def delete_all(connection: Connection, gallery_id: int) -> None:
    connection.execute(tombstones.delete().where(tombstones.c.gallery_id == gallery_id))
