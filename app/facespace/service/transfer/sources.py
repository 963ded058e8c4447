"""What a folder or an archive offers for import: which files, and whose each one is."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from facespace.errors import Interrupted, InvalidRequest, TooLarge
from facespace.service.features.enrollable import check_file_size
from facespace.service.runtime.names import checked_name
from facespace.service.transfer import archive
from facespace.service.transfer.archive import File
from facespace.service.transfer.doubts import some_of
from facespace.service.transfer.folders import is_litter, list_folder
from facespace.service.transfer.layout import Layout, read_layout
from facespace.service.transfer.manifest import MANIFEST_NAME, Manifest, parse_manifest
from facespace.service.transfer.rosters.reading import Roster, RosterFile, read_roster
from facespace.store.names import fold
from facespace.vision import Box, MemoryBudget

Files = dict[PurePosixPath, File]
Find = Callable[[PurePosixPath], File | None]

_MEMORY_PER_ENTRY = 7 * 2**10
_MEMORY_PER_MANIFEST_BYTE = 40
_MANIFEST_BYTES_PER_FILE = 16 * 2**10
_MANIFEST_BASE_BYTES = 32 * 2**20
_ESCAPING = "The path leads out of the archive. Zip the folder itself."
_UNPLACED = "The file lies above the level that names the people. Move it into a person's folder."


@dataclass(frozen=True)
class Entry:
    path: PurePosixPath
    file: File
    name: str | None
    filename: str
    known_stranger: bool = False
    box: Box | None = None
    turned_by_xmp: bool = False
    """Whether the box heeds an orientation in XMP, as those of format 1 do."""
    fault: str | None = None
    """Why the file is refused without being read."""

    def read(self) -> bytes:
        check_file_size(self.file.size)
        return self.file.read()


@dataclass(frozen=True)
class Source:
    entries: list[Entry]
    ignored: int
    manifest: Manifest | None
    roster: Roster | None
    layout: Layout | None
    """None if one subject was named for all the photos."""
    is_confirmed: bool
    """Whether an option or a dry run has settled whose the photos are."""

    @property
    def unnamed_folders(self) -> list[str]:
        return self.layout.unnamed_folders if self.layout else []

    def photo_counts(self) -> dict[str, int]:
        """By each subject's name as it would be stored. Its first spelling counts."""
        spellings: dict[str, str] = {}
        counts: Counter[str] = Counter()
        given = Counter(entry.name for entry in self.entries if not entry.known_stranger)
        for name, count in given.items():
            with suppress(InvalidRequest):
                stored = checked_name(name or "", "subject's name")
                counts[spellings.setdefault(fold(stored), stored)] += count
        return counts

    def reserved_in(self, memory: MemoryBudget) -> AbstractContextManager[None]:
        """What it takes to make a row of each entry."""
        count = len(self.entries) + (len(self.roster.rows) if self.roster else 0)
        return memory.reserve(_MEMORY_PER_ENTRY * count, f"The list of these {count:,} entries")


@dataclass(frozen=True)
class Hints:
    """Options for what the files themselves don't say."""

    encoding: str = "utf-8"  # of a CSV roster that is not in Unicode, or else of a zip's file names
    subject: str | None = None  # enroll every photo under this name
    depth: int | None = None  # the level that names the people
    roster: RosterFile | None = None
    is_checked: bool = False  # a dry run has just found no evidence against the layout


def from_upload(stream: IO[bytes], hints: Hints, memory: MemoryBudget) -> Source:
    roster, encoding = _roster_and_names_encoding(hints, memory)
    # Twice what can fit: enough to bound the listing, and to leave the refusal to the budget.
    most = max(2 * memory.room() // _MEMORY_PER_ENTRY, 1000)
    files = archive.list_archive(stream, min(most, archive.MAX_UPLOADED_ENTRIES), encoding)
    manifests = (file.size for path, file in files.items() if path.name == MANIFEST_NAME)
    needed = _MEMORY_PER_ENTRY * len(files) + _MEMORY_PER_MANIFEST_BYTE * max(manifests, default=0)
    with memory.reserve(needed, f"The list of this archive's {len(files):,} files"):
        return _source(files, hints, roster, files.get)


@contextmanager
def from_path(path: Path, hints: Hints, memory: MemoryBudget) -> Iterator[Source]:
    roster, encoding = _roster_and_names_encoding(hints, memory)
    if path.is_dir():
        find = partial(_file_below, path)
        files = {each: file for each in list_folder(path) if (file := find(each))}
        yield _source(files, hints, roster, find)
    else:
        with path.open("rb") as stream:
            files = archive.list_archive(stream, archive.MAX_LOCAL_ENTRIES, encoding)
            yield _source(files, hints, roster, files.get)


def _roster_and_names_encoding(hints: Hints, memory: MemoryBudget) -> tuple[Roster | None, str]:
    """Windows has one code page for text and another for zips, so the option never serves both."""
    roster = read_roster(hints.roster, hints.encoding, memory) if hints.roster else None
    return roster, "utf-8" if roster and roster.used_encoding else hints.encoding


def _file_below(folder: Path, path: PurePosixPath) -> File | None:
    if path.is_absolute() or ".." in path.parts or not (folder / path).is_file():
        return None
    listed = (folder / path).stat()
    return File(listed.st_size, partial(_read_file, folder / path, listed.st_mtime_ns))


def _read_file(path: Path, listed_mtime: int) -> bytes:
    """A file is hashed at its first reading and stored at its second, so it must not change."""
    try:
        content, mtime = path.read_bytes(), path.stat().st_mtime_ns
    except OSError as error:
        raise InvalidRequest(f"The file can't be read: {error.strerror}.") from None
    if mtime != listed_mtime:
        raise Interrupted("The file changed during the import. Import it again.")
    return content


def _source(files: Files, hints: Hints, roster: Roster | None, find: Find) -> Source:
    """`find` also reaches the hidden files that a folder's listing leaves out."""
    places = [path for path in files if path.name == MANIFEST_NAME and len(path.parts) <= 2]
    place = min(places, key=lambda path: len(path.parts), default=None)
    manifest, entries = _exported(files, place, find) if place else (None, [])
    if manifest and hints.subject is not None:
        raise InvalidRequest("An export says whose its photos are. Leave out `--subject`.")
    if hints.subject is not None and hints.depth is not None:
        raise InvalidRequest("Give `--subject` or `--depth`, not both.")
    listed = {entry.path for entry in entries}
    others = [path for path in files if path not in listed]
    entries += [_entry(files, path, fault=_ESCAPING) for path in others if ".." in path.parts]
    photos = [path for path in others if not is_litter(path)]
    ignored = len(files.keys() - {entry.path for entry in entries}.union(photos)) - bool(manifest)
    if not (entries or photos or manifest):
        raise InvalidRequest("There are no photos to import. Give one subfolder for each subject.")
    if hints.subject is not None:
        subject = checked_name(hints.subject, "subject's name")
        entries += [_entry(files, path, subject) for path in photos]
        return Source(entries, ignored, manifest, roster, None, is_confirmed=True)

    # Photos that were added to an unpacked export are read at the level of its own folders.
    layout = read_layout(photos, len(place.parts) if place and hints.depth is None else hints.depth)
    if not (layout.names or entries or manifest):
        raise InvalidRequest(_why_nobody(layout))
    entries += [_entry(files, path, name) for path, name in layout.names.items()]
    entries += [_entry(files, path, fault=_UNPLACED) for path in layout.unplaced]
    is_confirmed = bool(hints.depth) or hints.is_checked
    return Source(entries, ignored, manifest, roster, layout, is_confirmed)


def _entry(
    files: Files, path: PurePosixPath, name: str | None = None, *, fault: str | None = None
) -> Entry:
    return Entry(path, files[path], name, path.name, fault=fault)


def _why_nobody(layout: Layout) -> str:
    if layout.unnamed_folders:
        return (
            f"No folder has a person's name yet: {some_of(layout.unnamed_folders)}. Rename those "
            "that you want, and import again."
        )
    deepest = max(len(path.parts) for path in layout.unplaced)
    return f"No photo lies at level {layout.depth}. Give a `--depth` from 1 to {deepest}."


def _exported(files: Files, place: PurePosixPath, find: Find) -> tuple[Manifest, list[Entry]]:
    """An export's files as its manifest lists them. It may have been unpacked and edited since."""
    if files[place].size > _MANIFEST_BASE_BYTES + _MANIFEST_BYTES_PER_FILE * len(files):
        raise TooLarge(f"{MANIFEST_NAME} is too large to be an export's. Remove it.")
    manifest = parse_manifest(files[place].read())
    entries = {
        path: Entry(
            path,
            file,
            each.name,
            each.filename,
            each.known_stranger,
            each.box,
            manifest.format == 1,
        )
        for each in manifest.files
        if (file := find(path := place.parent / each.path))
    }
    return manifest, list(entries.values())
