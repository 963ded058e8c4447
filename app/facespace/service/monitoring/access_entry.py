"""The access log's entry for the request or command that is under way.

The door that lets the work in begins the entry, and stores it afterwards. In between, the use cases
only add whom the work turned out to be about.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from facespace.errors import ErasurePending, Refusal


@dataclass
class Entry:
    action: str
    key_id: int | None = None
    key_label: str | None = None
    gallery_id: int | None = None
    request_id: str | None = None
    subject_ids: set[int] = field(default_factory=set)
    """Row numbers, of which each gets its own row of the log."""
    at: float = field(default_factory=time.time)
    is_void: bool = False


_current: ContextVar[Entry | None] = ContextVar("access_entry", default=None)


@contextmanager
def under_way(entry: Entry) -> Iterator[None]:
    """Work that is refused has shown and changed nothing, unless it got to a deletion or a job."""
    before = _current.set(entry)
    try:
        yield
    except Exception as error:
        had_job = isinstance(error, Refusal) and "job" in error.facts
        entry.is_void = not (had_job or isinstance(error, ErasurePending))
        raise
    finally:
        _current.reset(before)


def note_subject(subject_id: int | None) -> None:
    if (entry := _current.get()) and subject_id:
        entry.subject_ids.add(subject_id)


def note_gallery(gallery_id: int) -> None:
    if entry := _current.get():
        entry.gallery_id = gallery_id


def note_nothing_shown() -> None:
    """A poll that has found nothing leaves no entry, or polls would fill the log."""
    if entry := _current.get():
        entry.is_void = True
