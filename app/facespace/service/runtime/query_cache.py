"""Results of the small queries that every request makes, kept until the next write."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from facespace.service.runtime.storage import Storage

Value = TypeVar("Value")

_MAX_ENTRIES = 1024


class QueryCache(Generic[Value]):
    """Any process's write empties the cache. Without a `data_version`, it keeps nothing."""

    def __init__(self, storage: Storage) -> None:
        self._database = storage.database
        self._kept: tuple[int | None, dict[Hashable, Value]] = (None, {})

    def peek(self, key: Hashable) -> Value | None:
        """The kept result, if any. This never blocks, so the event loop may call it."""
        return self._current().get(key)

    def get(self, key: Hashable, read: Callable[[], Value]) -> Value:
        # The version is taken before the read, so a result that a write overtakes is never served.
        entries = self._current()
        if key not in entries:
            entries[key] = read()
        return entries[key]

    def tidy(self) -> None:
        """Drop what may have been erased."""
        self._current()

    def _current(self) -> dict[Hashable, Value]:
        version = self._database.data_version()
        kept_at, entries = self._kept
        if version is None or version != kept_at or len(entries) >= _MAX_ENTRIES:
            entries = {}
            self._kept = version, entries
        return entries
