"""Write a file that holds faces, so that a failure or a kill leaves no part of it behind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from facespace.errors import AlreadyExists, InvalidRequest


def check_new_file(file: Path) -> None:
    """Refuse a file that could not be written, before the work that would fill it."""
    if file.exists():
        raise AlreadyExists(f"{file} exists already. Name a new file, or remove that one first.")
    if not file.parent.is_dir():
        raise InvalidRequest(f"There is no folder {file.parent}. Create it first.")


@contextmanager
def new_file(file: Path) -> Iterator[IO[bytes]]:
    """The file gets its name once it is whole and on disk. It is private to its owner."""
    descriptor = _open_nameless(file.parent)
    with _named_partial(file) if descriptor is None else _nameless(descriptor, file) as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


def _open_nameless(folder: Path) -> int | None:
    """Gives None where a nameless file can't be named later: outside Linux, on NFS or FAT."""
    if not hasattr(os, "O_TMPFILE") or not Path("/proc/self/fd").is_dir():
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except OSError:
        return None


@contextmanager
def _nameless(descriptor: int, file: Path) -> Iterator[IO[bytes]]:
    with os.fdopen(descriptor, "wb") as stream:
        yield stream
        # The path is absolute, so `src_dir_fd` only makes Python follow it to the file.
        os.link(f"/proc/self/fd/{descriptor}", file, src_dir_fd=descriptor)


@contextmanager
def _named_partial(file: Path) -> Iterator[IO[bytes]]:
    """Only `kill -9` leaves the partial file. It is in plain sight, and a new try replaces it."""
    partial = file.with_name(f"{file.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        partial.touch(mode=0o600, exist_ok=False)
        with partial.open("wb") as stream:
            yield stream
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
