"""Folders of photos as people keep them: whose is each file, and which files are litter."""

import re
from collections import deque
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from facespace.errors import InvalidRequest

_IMAGE_SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg",
    ".mpo", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip
# Notes, thumbnail caches, edit records and films.
_SIDECAR_SUFFIXES = {
    ".3gp", ".aae", ".avi", ".csv", ".db", ".doc", ".docx", ".dop", ".htm", ".html", ".info",
    ".ini", ".json", ".lnk", ".log", ".m4v", ".md", ".mkv", ".mov", ".mp4", ".mts", ".odt", ".pdf",
    ".pkl", ".pp3", ".rst", ".rtf", ".tsv", ".txt", ".url", ".xls", ".xlsx", ".xml", ".xmp",
    ".yaml", ".yml", ".zip",
}  # fmt: skip
_NOTES = {"copying", "licence", "license", "notice", "readme", "source", "icon\r"}
_SYSTEM_FOLDERS = {
    "#recycle", "#snapshot", "$recycle.bin", "@eadir", "@recycle", "__macosx", "lost+found",
    "system volume information",
}  # fmt: skip
_DATED = re.compile(r"(19|20)\d\d\b")
# What cameras and people call one shot of several: 3, IMG_0042, DSC01234, "Photo 2".
_SHOT = re.compile(r"(img|dsc[fn]?|pxl|photo|image|pic)?[ _-]?\d", re.IGNORECASE)
_WORD_BREAKS = re.compile(r"[\s_,.-]+")

Parts = tuple[str, ...]


def assign_subjects(
    paths: Iterable[PurePosixPath], subject: str | None = None
) -> list[tuple[PurePosixPath, str]]:
    """Pair each relative file path with its subject's name, in order, leaving out litter.

    If `subject` is given, every file is theirs. Otherwise each top folder is a subject, with all
    albums below it, and so is each photo beside those folders. A lone top folder that holds several
    people is skipped.
    """
    files = [(path, path.relative_to(path.anchor).parts) for path in paths if not is_litter(path)]
    if subject is not None:
        return [(path, subject) for path, _ in files]
    depth = 0
    while _is_wrapper([parts[depth:] for _, parts in files if len(parts) > depth]):
        depth += 1
    return [
        (path, parts[depth] if len(parts) > depth + 1 else _name_from_file(path.name))
        for path, parts in files
    ]


def list_folder(root: Path) -> list[PurePosixPath]:
    """The regular files below a folder, relative to it and sorted. Raises OSError.

    Links are followed, but no folder is entered twice, nor any above the root.
    """
    start = root.resolve()
    seen = {start, *start.parents}
    waiting = deque([root])
    files = []
    while waiting:
        entries = sorted(waiting.popleft().iterdir(), key=lambda path: (path.is_symlink(), path))
        for entry in entries:
            if entry.is_file():
                files.append(PurePosixPath(entry.relative_to(root).as_posix()))
            elif entry.is_dir() and not is_hidden(entry.name) and entry.resolve() not in seen:
                seen.add(entry.resolve())
                waiting.append(entry)
    return sorted(files)


def is_litter(path: PurePosixPath) -> bool:
    if not path.name or any(map(is_hidden, path.parts)):
        return True
    file = PurePosixPath(path.name.lower())
    is_note = file.stem in _NOTES and not _has_image_suffix(file.name)
    return is_note or file.suffix in _SIDECAR_SUFFIXES or file.name.endswith(":zone.identifier")


def _is_wrapper(files: list[Parts]) -> bool:
    """Whether there is a lone top folder, and it holds several people, not one person's photos."""
    tops = {parts[0] for parts in files if len(parts) > 1}
    if len(tops) != 1 or any(len(parts) == 1 and _has_image_suffix(parts[0]) for parts in files):
        return False
    stems = [_name_from_file(parts[1]) for parts in files if len(parts) == 2]
    folders = {parts[1] for parts in files if len(parts) > 2}
    if not folders:
        portraits = sum(_reads_as_name(stem) and not _mentions(stem, *tops) for stem in stems)
        return portraits > max(1, len(stems) / 2)
    dated = all(map(_DATED.match, folders))
    if dated and not stems:
        raise InvalidRequest(
            "The only top folder holds folders that are named like years: one person's albums, or "
            "several people? For one person, import it with their name as `subject`. For several, "
            "give their folders without the one around them."
        )
    return not (stems and all(map(_SHOT.match, stems)) and (dated or len(folders) == 1))


def _reads_as_name(stem: str) -> bool:
    """Ada, Ludwig van Beethoven and 김민수 do; front, IMG_1 and A don't."""
    words = _WORD_BREAKS.split(stem.strip())
    capitalised = not any(word[:1].islower() for word in (words[0], words[-1]))
    return capitalised and len(stem) > 1 and not any(map(str.isdigit, stem))


def _mentions(stem: str, folder: str) -> bool:
    return _WORD_BREAKS.split(folder.lower())[0] in _WORD_BREAKS.split(stem.lower())


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


def _has_image_suffix(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _IMAGE_SUFFIXES


def _name_from_file(name: str) -> str:
    return PurePosixPath(name).stem if _has_image_suffix(name) else name
