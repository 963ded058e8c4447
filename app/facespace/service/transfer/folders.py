"""Folders of photos as people keep them: which files there are, and which are plainly no photos."""

import os
from collections import deque
from collections.abc import Callable
from pathlib import Path, PurePosixPath

_IMAGE_SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg",
    ".mpo", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip
# Notes, thumbnail caches, edit records and films.
_SIDECAR_SUFFIXES = {
    ".3gp", ".aae", ".avi", ".csv", ".db", ".doc", ".docx", ".dop", ".htm", ".html", ".info",
    ".ini", ".json", ".lnk", ".log", ".m4v", ".md", ".mkv", ".mov", ".mp4", ".mts", ".numbers",
    ".ods", ".odt", ".pdf", ".pkl", ".pp3", ".rst", ".rtf", ".tsv", ".txt", ".url", ".xls", ".xlsm",
    ".xlsx", ".xml", ".xmp", ".yaml", ".yml", ".zip",
}  # fmt: skip
_NOTES = {"copying", "licence", "license", "notice", "readme", "source", "icon\r"}
_SYSTEM_FOLDERS = {
    "#recycle", "#snapshot", "$recycle.bin", "@eadir", "@recycle", "__macosx", "lost+found",
    "system volume information",
}  # fmt: skip


def list_folder(
    root: Path, on_unlisted: Callable[[Path], None] | None = None
) -> list[PurePosixPath]:
    """The regular files below a folder, relative to it and sorted.

    Links are followed, but no folder is entered twice, nor any above the root. A folder that
    can't be listed raises OSError, or is passed to `on_unlisted` and left out.
    """
    start = root.resolve()
    seen = {start, *start.parents}
    waiting = deque([PurePosixPath()])
    files = []
    while waiting:
        folder = waiting.popleft()
        try:
            with os.scandir(root / folder) as listing:
                entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
        except OSError:
            if on_unlisted is None:
                raise
            on_unlisted(root / folder)
            continue
        for entry in entries:
            # An entry knows its kind without asking the disk, but fails on a circle of links.
            target = Path(entry) if entry.is_symlink() else entry
            if target.is_file():
                files.append(folder / entry.name)
            elif (
                target.is_dir() and not is_hidden(entry.name) and Path(entry).resolve() not in seen
            ):
                seen.add(Path(entry).resolve())
                waiting.append(folder / entry.name)
    return sorted(files, key=lambda file: file.parts)


def is_ignored(path: PurePosixPath) -> bool:
    """Whether the path alone shows that the file is no photo."""
    if not path.name or any(map(is_hidden, path.parts)):
        return True
    file = PurePosixPath(path.name.lower())
    is_note = file.stem in _NOTES and not has_image_suffix(file.name)
    return is_note or file.suffix in _SIDECAR_SUFFIXES or file.name.endswith(":zone.identifier")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


def has_image_suffix(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _IMAGE_SUFFIXES


def without_image_suffix(name: str) -> str:
    return PurePosixPath(name).stem if has_image_suffix(name) else name
