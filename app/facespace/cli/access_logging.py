"""Gives every command that opens the database an entry in the access log, unless it is listed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from facespace.service import access_log
from facespace.service.monitoring import access_entry
from facespace.service.runtime.storage import Storage

SomeStorage = TypeVar("SomeStorage", bound=Storage)

# These do what a key of scope `identify` may do, or show no person.
_UNLOGGED = {"identify", "watch", "group", "tag", "evaluate", "keys list", "embedders list"}
_WITH_SUBCOMMANDS = {"keys", "embedders"}


@contextmanager
def logged(storage: SomeStorage) -> Iterator[SomeStorage]:
    """Closes the storage at the end. A command's arguments hold names, so they are left out."""
    words = [each for each in sys.argv[1:] if not each.startswith("-")]
    action = " ".join(words[: 2 if _WITH_SUBCOMMANDS.intersection(words[:1]) else 1])
    entry = access_entry.Entry(action)
    with storage:
        try:
            with access_entry.under_way(entry):
                yield storage
        finally:
            if action not in _UNLOGGED and "--dry-run" not in sys.argv:
                access_log.write(storage, [entry])
