"""Gives every request an entry in the access log, unless its route is listed here."""

import asyncio
import re
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from facespace.service import access_log, keys
from facespace.service.galleries import GalleryRow
from facespace.service.monitoring import access_entry, logs
from facespace.service.monitoring.access_entry import Entry
from facespace.service.runtime.storage import Storage

# These change nothing, and either show no person or only fill in a page that has its own entry.
UNLOGGED = {
    *("get_gallery", "list_galleries", "list_embedders", "list_methods", "list_keys", "metrics"),
    *("get_model", "list_models", "get_job", "list_jobs", "list_cameras", "list_visit_sources"),
    *("get_thumbnail", "get_unknown_thumbnail", "get_visit_picture", "list_access_log"),
    *("read_import_paths", "get_attendance_summary", "get_subject_thumbnail"),
}
# A client may choose its request's id, and could put a name there.
_OWN_REQUEST_ID = re.compile(r"[0-9a-f]{32}")
# An answer waits this long for its entry. Beyond that, it would be waiting for others' writes.
_PATIENCE_SECONDS = 0.25


class AccessLogger:
    """One thread stores all entries that wait in one transaction, however many there are."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._waiting: deque[Entry] = deque()
        self._thread = ThreadPoolExecutor(1, "access log")

    @asynccontextmanager
    async def logged(
        self, action: str, scope: keys.Scope, caller: keys.Caller, gallery: GalleryRow | None
    ) -> AsyncIterator[None]:
        if scope == "identify" or action in UNLOGGED:
            yield
            return
        request_id = logs.request_id.get() or ""
        entry = Entry(action, caller.key_id, caller.label, gallery.id if gallery else None)
        entry.request_id = request_id if _OWN_REQUEST_ID.fullmatch(request_id) else None
        try:
            with access_entry.under_way(entry):
                yield
        finally:
            if not entry.is_void:
                self._waiting.append(entry)
                await self.caught_up()

    async def caught_up(self) -> None:
        stored = asyncio.wrap_future(self._thread.submit(self._store))
        await asyncio.wait([stored], timeout=_PATIENCE_SECONDS)

    def _store(self) -> None:
        entries = [self._waiting.popleft() for _ in range(len(self._waiting))]
        access_log.write(self._storage, entries)
