"""Which photos a gallery has searched. A hidden file in each folder says so, in hashes alone.

That file moves with its photos, and is found whichever folder above them `tag` is given.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from facespace.store.names import fold

FILE_NAME = ".facespace-searched"


class Version(NamedTuple):
    stamp: str
    """A hash of the photo's size and time, which tells without reading it that it is unchanged."""
    digest: str
    """A hash of its bytes, for a photo whose time has changed, as in a copy of the library."""


class SearchedPhotos:
    """Lines are only appended and the last one counts, so a kill costs one line at most."""

    def __init__(self, gallery: str, photos: list[Path]) -> None:
        self._gallery = fold(gallery).encode()
        self._versions: dict[Path, dict[str, Version]] = {}
        for folder in {photo.parent for photo in photos}:
            self._versions[folder] = {}
            with suppress(FileNotFoundError):
                lines = (folder / FILE_NAME).read_text("ascii", "replace").splitlines()
                rows = (row for row in map(str.split, lines) if len(row) == 3)
                self._versions[folder] = {key: Version(*version) for key, *version in rows}

    def last_version(self, photo: Path) -> Version | None:
        return self._versions[photo.parent].get(self._key(photo))

    def note(self, photo: Path, version: Version) -> None:
        if version != self.last_version(photo):
            with (photo.parent / FILE_NAME).open("a") as stream:
                stream.write(f"\n{self._key(photo)} {version.stamp} {version.digest}")

    def _key(self, photo: Path) -> str:
        return short_hash(self._gallery + b"/" + os.fsencode(photo.name))


def stamp_of(photo: Path) -> str:
    with suppress(OSError):  # reading the photo will fail too, and report the cause
        status = photo.stat()
        return short_hash(b"%d %d" % (status.st_size, status.st_mtime_ns))
    return "-"


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
