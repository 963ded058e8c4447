"""An import's first step: list the files of a folder, an archive or a client's list of paths."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from facespace.errors import Interrupted, InvalidRequest, Refusal, TooLarge
from facespace.kinds import Kind
from facespace.service.features.enrollable import check_file_size
from facespace.service.transfer import archive
from facespace.service.transfer.archive import ListedFile
from facespace.service.transfer.folders import list_folder
from facespace.service.transfer.manifest import MANIFEST_NAME, Manifest, read_manifest
from facespace.service.transfer.rosters.reading import RosterFile, RosterTable, read_roster
from facespace.vision import MemoryBudget, patiently

Files = dict[PurePosixPath, ListedFile]

_MEMORY_PER_ENTRY = 7 * 2**10
_MANIFEST_BYTES_PER_FILE = 16 * 2**10
_MANIFEST_BASE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Hints:
    """Options for what the files themselves don't say."""

    encoding: str = "utf-8"  # of a CSV roster that is not in Unicode, or else of a zip's file names
    subject: str | None = None  # enroll every photo under this name
    depth: int | None = None  # the level that names the people
    roster: RosterFile | None = None
    features: Kind | None = None  # of a gallery that the import creates
    embedder: str | None = None  # of a gallery that the import creates
    is_checked: bool = False  # a dry run has just found no evidence against the layout


@dataclass(frozen=True)
class Contents:
    """An import's files and options, before planning has given each photo a subject."""

    files: Files
    hints: Hints
    roster: RosterTable | None = None
    manifest: Manifest | None = None
    manifest_depth: int | None = None
    """The level at which the manifest lay, beside its subjects' folders."""
    budget: MemoryBudget | None = None
    """A server's memory budget. The command takes lists of any length, and so has none."""
    names: dict[PurePosixPath, str] | None = None
    """Whose each file is, where the source knows that itself, as face tags do."""
    unreadable: dict[PurePosixPath, Refusal] = field(default_factory=dict)
    """The photos that face tags could not be read from."""

    def reserved(self, n_bytes: int | None = None) -> AbstractContextManager[None]:
        """Reserve memory, by default what it takes to plan or store a row for each entry."""
        count = len(self.files) + (len(self.roster.rows) if self.roster else 0)
        what = f"The list of these {count:,} entries"
        needed = _MEMORY_PER_ENTRY * count if n_bytes is None else n_bytes
        return self.budget.reserve(needed, what) if self.budget else nullcontext()


def read_file(memory: MemoryBudget, file: ListedFile) -> bytes:
    check_file_size(file.size)
    with patiently(), memory.for_copying(file.size):
        return file.read()


def from_upload(stream: IO[bytes], hints: Hints, memory: MemoryBudget) -> Contents:
    roster, encoding = roster_and_names_encoding(hints, memory)
    # Twice what can fit: enough to bound the listing, and to leave the refusal to the budget.
    most = max(2 * memory.room() // _MEMORY_PER_ENTRY, 1000)
    files = archive.list_archive(stream, min(most, archive.MAX_UPLOADED_ENTRIES), encoding)
    return _with_manifest(Contents(files, hints, roster, budget=memory), files.get, memory)


@contextmanager
def from_path(path: Path, hints: Hints, memory: MemoryBudget) -> Iterator[Contents]:
    roster, encoding = roster_and_names_encoding(hints, memory)
    if path.is_dir():
        find = partial(_file_below, path)
        files = {each: file for each in list_folder(path) if (file := find(each))}
        yield _with_manifest(Contents(files, hints, roster), find, memory)
    else:
        with path.open("rb") as stream:
            files = archive.list_archive(stream, archive.MAX_LOCAL_ENTRIES, encoding)
            yield _with_manifest(Contents(files, hints, roster), files.get, memory)


def paths_in(listing: bytes) -> list[PurePosixPath]:
    """The paths of a client that holds the photos itself, and lists one on each line."""
    try:
        text = listing.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidRequest("The list of paths is not UTF-8. Send it in UTF-8.") from None
    # Not `splitlines`, since file names may hold a carriage return, as macOS's Icon file does.
    end = "\r\n" if text.count("\r\n") == text.count("\n") else "\n"
    lines = text.removesuffix(end).split(end)
    return [PurePosixPath(line.replace("\\", "/").lstrip("/")) for line in lines]


def roster_and_names_encoding(hints: Hints, memory: MemoryBudget) -> tuple[RosterTable | None, str]:
    """Windows has one code page for text and another for zips, so the option never serves both."""
    roster = read_roster(hints.roster, hints.encoding, memory) if hints.roster else None
    return roster, "utf-8" if roster and roster.used_encoding else hints.encoding


def _file_below(folder: Path, path: PurePosixPath) -> ListedFile | None:
    if path.is_absolute() or ".." in path.parts or not (folder / path).is_file():
        return None
    listed = (folder / path).stat()
    return ListedFile(listed.st_size, partial(_read_unchanged, folder / path, listed.st_mtime_ns))


def _read_unchanged(path: Path, listed_mtime: int) -> bytes:
    """A file is hashed at its first reading and stored at its second, so it must not change."""
    try:
        content, mtime = path.read_bytes(), path.stat().st_mtime_ns
    except OSError as error:
        raise InvalidRequest(f"The file can't be read: {error.strerror}.") from None
    if mtime != listed_mtime:
        raise Interrupted("The file changed during the import. Import it again.")
    return content


def _with_manifest(
    contents: Contents, find: Callable[[PurePosixPath], ListedFile | None], memory: MemoryBudget
) -> Contents:
    """Read an export's manifest, if any. `find` also reaches the hidden files that it lists."""
    files = dict(contents.files)
    places = [path for path in files if path.name == MANIFEST_NAME and len(path.parts) <= 2]
    if not places:
        return contents
    place = min(places, key=lambda path: len(path.parts))
    if files[place].size > _MANIFEST_BASE_BYTES + _MANIFEST_BYTES_PER_FILE * len(files):
        raise TooLarge(f"{MANIFEST_NAME} is too large to be an export's. Remove it.")

    def read_photo(path: str) -> bytes:
        return read_file(memory, file) if (file := find(place.parent / path)) else b""

    manifest = read_manifest(files.pop(place), read_photo, contents.reserved)
    # The export may have been unpacked and edited since, so some of its files may be gone.
    for each in manifest.files:
        each.path = str(path := place.parent / each.path)
        if file := find(path):
            files[path] = file
    return replace(contents, files=files, manifest=manifest, manifest_depth=len(place.parts))
