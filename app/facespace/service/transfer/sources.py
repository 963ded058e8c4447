"""What a folder or an archive offers for import: which files, and whose each one is."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from facespace.errors import InvalidRequest, TooLarge
from facespace.service.features.enrollable import check_file_size
from facespace.service.runtime.names import checked_name
from facespace.service.transfer import archive
from facespace.service.transfer.archive import File
from facespace.service.transfer.folders import assign_subjects, is_litter, list_folder
from facespace.service.transfer.manifest import MANIFEST_NAME, Manifest, parse_manifest
from facespace.vision import Box, MemoryBudget

Files = dict[PurePosixPath, File]
Find = Callable[[PurePosixPath], File | None]

_MEMORY_PER_ENTRY = 7 * 2**10
_MEMORY_PER_MANIFEST_BYTE = 40
_MANIFEST_BYTES_PER_FILE = 4096
_MANIFEST_BASE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Entry:
    path: PurePosixPath
    file: File
    name: str | None
    filename: str
    known_stranger: bool = False
    box: Box | None = None

    def read(self) -> bytes:
        check_file_size(self.file.size)
        return self.file.read()


@dataclass(frozen=True)
class Source:
    entries: list[Entry]
    ignored: int
    manifest: Manifest | None


@dataclass(frozen=True)
class Hints:
    """Options for what the files themselves don't say."""

    encoding: str = "utf-8"  # of an archive's file names
    subject: str | None = None  # enroll every photo under this name


@contextmanager
def from_upload(stream: IO[bytes], hints: Hints, memory: MemoryBudget) -> Iterator[Source]:
    """Within the block, memory is reserved for making a row of each entry."""
    # Twice what can fit: enough to bound the listing, and to leave the refusal to the budget.
    most = max(2 * memory.room() // _MEMORY_PER_ENTRY, 1000)
    files = archive.list_archive(stream, min(most, archive.MAX_UPLOADED_ENTRIES), hints.encoding)
    manifests = (file.size for path, file in files.items() if path.name == MANIFEST_NAME)
    needed = _MEMORY_PER_ENTRY * len(files) + _MEMORY_PER_MANIFEST_BYTE * max(manifests, default=0)
    with memory.reserve(needed, f"The list of this archive's {len(files):,} files"):
        yield _source(files, hints)


@contextmanager
def from_path(path: Path, hints: Hints) -> Iterator[Source]:
    if path.is_dir():
        find = partial(_file_below, path)
        files = {each: file for each in list_folder(path) if (file := find(each))}
        yield _source(files, hints, find)
    else:
        with path.open("rb") as stream:
            files = archive.list_archive(stream, archive.MAX_LOCAL_ENTRIES, hints.encoding)
            yield _source(files, hints)


def _file_below(folder: Path, path: PurePosixPath) -> File | None:
    if path.is_absolute() or ".." in path.parts or not (folder / path).is_file():
        return None
    return File((folder / path).stat().st_size, partial(_read_file, folder / path))


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidRequest(f"The file can't be read: {error.strerror}.") from None


def _source(files: Files, hints: Hints, find: Find | None = None) -> Source:
    """`find` also reaches the hidden files that a folder's listing leaves out."""
    manifest, entries = _exported(files, find or files.get)
    subject = None if hints.subject is None else checked_name(hints.subject, "subject's name")
    if manifest and subject:
        raise InvalidRequest("An export says whose its photos are. Leave out `subject`.")
    listed = {entry.path for entry in entries}
    escaping = [path for path in files if ".." in path.parts and path not in listed]
    entries += [Entry(path, files[path], None, path.name) for path in escaping]
    all_listed = all(path in listed or is_litter(path) for path in files)
    entries += [
        # macOS stores names decomposed, which is not how anyone typed them.
        Entry(path, files[path], unicodedata.normalize("NFC", name), path.name)
        for path, name in assign_subjects([] if all_listed else files, subject)
        if path not in listed
    ]
    if not entries and manifest is None:
        raise InvalidRequest("There are no photos to import. Give one subfolder for each subject.")
    unused = files.keys() - {entry.path for entry in entries}
    return Source(entries, len(unused) - (manifest is not None), manifest)


def _exported(files: Files, find: Find) -> tuple[Manifest | None, list[Entry]]:
    """An export's files as its manifest lists them. It may have been unpacked and edited since."""
    places = [path for path in files if path.name == MANIFEST_NAME and len(path.parts) <= 2]
    if not places:
        return None, []
    place = min(places, key=lambda path: len(path.parts))
    if files[place].size > _MANIFEST_BASE_BYTES + _MANIFEST_BYTES_PER_FILE * len(files):
        raise TooLarge(f"{MANIFEST_NAME} is too large to be an export's. Remove it.")
    manifest = parse_manifest(files[place].read())
    entries = {
        path: Entry(path, file, each.name, each.filename, each.known_stranger, each.box)
        for each in manifest.files
        if (file := find(path := place.parent / each.path))
    }
    return manifest, list(entries.values())
