"""The access log: who listed, read, downloaded, changed or erased what.

Its rows point at subjects and galleries by row number. So it holds no name and no id that users
see, and an erasure leaves nothing in it to remove.
"""

import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from pydantic import Field
from sqlalchemy import Connection

from facespace.errors import Refusal
from facespace.service.monitoring.access_entry import Entry
from facespace.service.runtime.erasing import Step, Steps, carry_out
from facespace.service.runtime.records import EXAMPLE_ID, Page, Record, moment
from facespace.service.runtime.storage import Storage
from facespace.service.text.spreadsheets import csv_lines
from facespace.store import access_log, galleries, hours, subjects
from facespace.store.access_log import AccessRow, AccessSelection

log = logging.getLogger(__name__)

_AT_ONCE = 1000


class AccessEntry(Record):
    id: int
    at: datetime
    key_id: int | None = Field(description="Null for a command, and for FACESPACE_API_KEY.")
    key_label: str | None = Field(description="It stays when the key is revoked.")
    action: str = Field(examples=["get_subject"], description="The operation id, or the command.")
    gallery: str | None = Field(description="Null once the gallery is deleted.")
    subject_id: str | None = Field(examples=[EXAMPLE_ID], description="Null once they are erased.")
    request_id: str | None = Field(
        description="The answer's `X-Request-ID`, if it has the form of the server's own."
    )


@dataclass(frozen=True)
class AccessFilter:
    subject_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    equal: Mapping[str, object] = field(default_factory=dict)
    """Values that other columns must have. None stands for any."""


def write(storage: Storage, entries: Sequence[Entry]) -> None:
    """An entry that can't be stored is given up, so that a full disk lets people read and erase."""
    rows = [
        {name: getattr(entry, name) for name in ("at", "key_id", "key_label", "action")}
        | {"request_id": entry.request_id, "gallery": entry.gallery_id, "subject": subject_id}
        for entry in entries
        for subject_id in list(entry.subject_ids) or [0]
        if not entry.is_void
    ]
    if not (rows and storage.settings.access_log_days):
        return
    try:
        with storage.write() as connection:
            access_log.add(connection, rows)
    except Refusal as refusal:
        lost = ", ".join(f"{each.action} {each.request_id or ''}".strip() for each in entries)
        log.warning("The access log's entry was lost for: %s. %s", lost, refusal.detail)


def page(storage: Storage, wanted: AccessFilter, limit: int, offset: int) -> Page[AccessEntry]:
    with storage.read() as connection:
        selection = _selection(storage, connection, wanted)
        rows, total = access_log.page(connection, selection, limit, offset)
        return Page(items=_records(connection, rows), total=total)


def every(storage: Storage, wanted: AccessFilter) -> Iterator[AccessEntry]:
    """Newest first, in short reads so that no erasure waits for a download."""
    last = None
    while True:
        with storage.read() as connection:
            selection = _selection(storage, connection, wanted)
            rows = access_log.following(connection, selection, last, _AT_ONCE)
            entries = _records(connection, rows)
        yield from entries
        if len(rows) < _AT_ONCE:
            return
        last = rows[-1]


def as_csv(storage: Storage, wanted: AccessFilter, zone: tzinfo) -> Iterator[bytes]:
    rows = (vars(entry).values() for entry in every(storage, wanted))
    return csv_lines(list(AccessEntry.model_fields), rows, zone)


def expire(storage: Storage) -> None:
    def expired(connection: Connection) -> Steps:
        ids = access_log.older_than(connection, _kept_since(storage), _AT_ONCE)
        yield Step(access_log.delete, connection, ids)

    with storage.read() as connection:
        if not access_log.older_than(connection, _kept_since(storage), 1):
            return
    carry_out(storage, storage.write, expired, _AT_ONCE)
    storage.scrub_due.set()


def _kept_since(storage: Storage) -> float:
    return time.time() - storage.settings.access_log_days * hours.DAY


def _selection(storage: Storage, connection: Connection, wanted: AccessFilter) -> AccessSelection:
    since = max(_kept_since(storage), wanted.since.timestamp() if wanted.since else 0)
    equal = {name: [value] for name, value in wanted.equal.items() if value is not None}
    if wanted.subject_id:
        holders = subjects.with_uuid(connection, wanted.subject_id.strip().lower())
        equal["subject_id"] = [each.id for each in holders]
    return AccessSelection(since, wanted.until.timestamp() if wanted.until else math.inf, equal)


def _records(connection: Connection, rows: Sequence[AccessRow]) -> list[AccessEntry]:
    people = subjects.with_ids(connection, {row.subject_id for row in rows if row.subject_id})
    places = {each: galleries.get(connection, each or 0) for each in {r.gallery_id for r in rows}}

    def record(row: AccessRow) -> AccessEntry:
        gallery, subject = places[row.gallery_id], people.get(row.subject_id or 0)
        return AccessEntry(
            id=row.id,
            at=moment(row.at),
            key_id=row.key_id,
            key_label=row.key_label,
            action=row.action,
            gallery=gallery.name if gallery else None,
            subject_id=subject.uuid if subject and not subject.is_stranger else None,
            request_id=row.request_id,
        )

    return list(map(record, rows))
