"""What an import would do. Nothing is stored."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from facespace import vision
from facespace.errors import InvalidRequest, Refusal
from facespace.service.runtime.service import Service
from facespace.service.transfer.checks import roster_matches
from facespace.service.transfer.doubts import doubt_about_names
from facespace.service.transfer.layout import read_layout
from facespace.service.transfer.records import FileOutcome, ImportPlan, PathsReading, PlannedSubject
from facespace.service.transfer.rosters.reports import report_of
from facespace.service.transfer.sources import Source
from facespace.service.transfer.staging import file_row, read_entry, refused
from facespace.store import subjects
from facespace.store.galleries import GalleryRow

_MEMORY_PER_PATH = 2**10
_MEMORY_PER_BYTE = 16


def plan(service: Service, gallery: GalleryRow | None, source: Source) -> ImportPlan:
    """`gallery` is None if the import would create it."""
    others = _loose_files_that_are_no_photos(service, source)
    counts = replace(
        source, entries=[e for e in source.entries if e.path not in others]
    ).photo_counts()
    with service.read() as connection:
        matches = roster_matches(connection, gallery, source)
        details = matches.details if matches else {}
        exported = [each.name for each in source.manifest.subjects] if source.manifest else []
        planned = [
            PlannedSubject(
                name=name,
                is_new=not (gallery and subjects.named(connection, gallery.id, name)),
                photo_count=counts.get(name, 0),
                display_name=details.get(name, {}).get("display_name"),
                metadata=details.get(name, {}).get("metadata"),
            )
            for name in dict.fromkeys([*counts, *exported, *details])
        ]
    rows = (file_row(entry) | others.get(entry.path, {}) for entry in source.entries)
    return ImportPlan(
        depth=source.layout.depth if source.layout else None,
        subjects=planned,
        known_strangers=sum(entry.known_stranger for entry in source.entries),
        refused_files=[
            FileOutcome.model_validate(row | {"file": row["path"], "subject": None, "image": None})
            for row in rows
            if row["outcome"]
        ],
        ignored=source.ignored,
        unnamed_folders=source.unnamed_folders,
        roster=report_of(matches) if matches else None,
    )


def _loose_files_that_are_no_photos(
    service: Service, source: Source
) -> dict[PurePosixPath, dict[str, Any]]:
    """With their refusals. A script or a RAW file must not be listed as a person."""
    found = {}
    for entry in source.entries:
        if entry.name == entry.path.name:  # it has no image's extension
            try:
                vision.media_type(content := read_entry(service, entry))
                vision.refuse_raw(content)
            except Refusal as refusal:
                found[entry.path] = refused(refusal)
    return found


def read_paths(service: Service, listing: bytes, depth: int | None) -> PathsReading:
    """For a client that holds the photos itself, and lists one path on each line."""
    needed = _MEMORY_PER_PATH * listing.count(b"\n") + _MEMORY_PER_BYTE * len(listing)
    with service.memory.reserve(needed, "This list of paths"):
        try:
            text = listing.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InvalidRequest("The list of paths is not UTF-8. Send it in UTF-8.") from None
        # Not `splitlines`, since file names may hold a carriage return, as macOS's Icon file does.
        end = "\r\n" if text.count("\r\n") == text.count("\n") else "\n"
        lines = text.removesuffix(end).split(end)
        paths = [PurePosixPath(line.replace("\\", "/").lstrip("/")) for line in lines]
        layout = read_layout(paths, depth)
        return PathsReading(
            depth=layout.depth,
            subjects=[layout.names.get(path) for path in paths],
            unnamed_folders=layout.unnamed_folders,
            doubt=None if depth else doubt_about_names(layout),
        )
