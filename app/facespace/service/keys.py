"""API keys: making them, and deciding what their bearers may reach."""

import hashlib
import hmac
import os
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from sqlalchemy import Connection

from facespace.errors import Forbidden, InvalidRequest, NotFound, Unauthorized
from facespace.service.runtime.erasing import even_if_full
from facespace.service.runtime.query_cache import QueryCache
from facespace.service.runtime.records import Record, moment
from facespace.service.runtime.storage import NO_SUCH_GALLERY, Storage
from facespace.service.text.names import checked_text
from facespace.store import galleries, keys
from facespace.store.galleries import GalleryRow
from facespace.store.keys import Scope as Scope

FIRST_KEY_FILE = "admin.key"
_SCOPES: tuple[Scope, ...] = get_args(Scope)  # each includes those before it
_LATEST_EXPIRY = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
_EXPIRED = "The key has expired. An admin key can make a new one with `POST /v1/keys`."
_OTHER_GALLERY = "This key is tied to one gallery and reaches nothing else. Use another key."


class Key(Record):
    id: int
    scope: Scope
    gallery: str | None
    label: str | None
    created_at: datetime
    expires_at: datetime | None


class NewKey(Key):
    key: str


@dataclass(frozen=True)
class Caller:
    scope: Scope
    gallery_id: int | None
    key_id: int | None = None
    """None for FACESPACE_API_KEY."""
    label: str | None = None
    expires_at: float | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()

    def may(self, scope: Scope) -> bool:
        return _SCOPES.index(self.scope) >= _SCOPES.index(scope)

    def require(self, scope: Scope) -> None:
        if not self.may(scope):
            raise Forbidden(
                f"This needs a key of scope `{scope}`, and yours has `{self.scope}`. "
                "An admin key can make one with `POST /v1/keys`."
            )

    def require_reach(self, gallery_id: int | None) -> None:
        """Pass None for what belongs to the whole server, which no tied key may reach."""
        if self.gallery_id not in (None, gallery_id):
            raise Forbidden(_OTHER_GALLERY)


Authorization = tuple[Caller, GalleryRow | None]


class _Authorizations(QueryCache[Authorization]):
    """Recent answers of `authorize`."""


def _digest(key: str) -> bytes:
    # A key has 122 random bits, so a fast hash without salt is enough.
    return hashlib.sha256(key.encode(errors="replace")).digest()


def _caller(storage: Storage, connection: Connection, key: str) -> Caller:
    digest, configured = _digest(key), storage.settings.api_key
    if configured and hmac.compare_digest(digest, _digest(configured.get_secret_value().strip())):
        return Caller("admin", None)
    stored = keys.with_digest(connection, digest)
    if stored is None:
        raise Unauthorized("The key is wrong or revoked. `facespace keys create` makes a new one.")
    caller = Caller(stored.scope, stored.gallery_id, stored.id, stored.label, stored.expires_at)
    if caller.has_expired:
        raise Unauthorized(_EXPIRED)
    return caller


def authorize(storage: Storage, key: str, scope: Scope, gallery_name: str | None) -> Authorization:
    """Check a key, and find the named gallery. Without a name, find the key's own gallery."""
    cache_key = (_digest(key), scope, gallery_name)
    caller, gallery = storage.cache(_Authorizations).get(
        cache_key, lambda: _authorize(storage, key, scope, gallery_name)
    )
    if caller.has_expired:  # since it was cached
        raise Unauthorized(_EXPIRED)
    return caller, gallery


def cached_authorization(
    storage: Storage, key: str, scope: Scope, gallery_name: str | None
) -> Authorization | None:
    """What `authorize` would answer, if that is known without waiting for the database."""
    known = storage.cache(_Authorizations).peek((_digest(key), scope, gallery_name))
    return known if known and not known[0].has_expired else None


def _authorize(storage: Storage, key: str, scope: Scope, gallery_name: str | None) -> Authorization:
    with storage.read() as connection:
        caller = _caller(storage, connection, key)
        caller.require(scope)
        if gallery_name is None:
            tied = galleries.get(connection, caller.gallery_id) if caller.gallery_id else None
            return caller, tied
        gallery = galleries.named(connection, gallery_name)
    # Before the 404, so that a tied key doesn't learn which other galleries exist.
    caller.require_reach(gallery.id if gallery else None)
    if gallery is None:
        raise NotFound(NO_SUCH_GALLERY)
    return caller, gallery


def create(
    storage: Storage,
    scope: Scope,
    gallery: GalleryRow | None = None,
    label: str | None = None,
    expires_at: datetime | None = None,
) -> NewKey:
    end = expires_at.timestamp() if expires_at else None
    if end is not None and not time.time() < end < _LATEST_EXPIRY:
        raise InvalidRequest("`expires_at` must be in the future, and before the year 9999.")
    label = None if label is None else checked_text(label, "label")
    key = str(uuid.uuid4())  # CompreFace's clients accept no other form
    with storage.write() as connection:
        if gallery and not galleries.lock(connection, gallery.id):
            raise NotFound(NO_SUCH_GALLERY)
        row = keys.add(connection, _digest(key), scope, gallery.id if gallery else None, label, end)
        return NewKey(key=key, **_record(connection, row).model_dump())


def every(storage: Storage) -> list[Key]:
    with storage.read() as connection:
        return [_record(connection, row) for row in keys.every(connection)]


def revoke(storage: Storage, id_or_key: str) -> Key:
    return even_if_full(storage, lambda: _revoke(storage, id_or_key))


def _revoke(storage: Storage, id_or_key: str) -> Key:
    with storage.write() as connection:
        row = keys.with_digest(connection, _digest(id_or_key)) or next(
            (row for row in keys.every(connection) if str(row.id) == id_or_key), None
        )
        if row is None:
            raise NotFound("There is no such key. The list of keys shows their ids.")
        keys.delete(connection, row.id)
        return _record(connection, row)


def create_first(storage: Storage) -> Path | None:
    """If there is no key at all, write an admin key to a private file and say where."""
    if storage.settings.api_key:
        return None
    with storage.write(alone=True) as connection:
        if keys.every(connection):
            return None
        key, file = str(uuid.uuid4()), storage.settings.data_dir / FIRST_KEY_FILE
        # On disk before it is stored: a crash in between must not lock everyone out.
        file.unlink(missing_ok=True)
        with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as stream:
            print(key, file=stream, flush=True)
            os.fsync(stream.fileno())
        keys.add(connection, _digest(key), "admin", None, "first key")
    return file.resolve()


def _record(connection: Connection, row: keys.KeyRow) -> Key:
    gallery = galleries.get(connection, row.gallery_id) if row.gallery_id else None
    expires_at = moment(row.expires_at) if row.expires_at else None
    return Key.from_row(row, gallery=gallery and gallery.name, expires_at=expires_at)
