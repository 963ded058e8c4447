"""Whose is each photo of a folder? One rule decides, from the paths alone.

The top folder is the person, and a loose file is named after the file. A lone top folder that
holds only folders is a wrapper, and the rule applies inside it.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from facespace.errors import InvalidRequest
from facespace.service.transfer.folders import has_image_suffix, is_ignored, without_image_suffix

# With what file managers add to the name of a copy.
_UNNAMED = re.compile(r"unnamed-\d+(?: \(\d+\)|(?: -)? copy(?: \d+)?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    depth: int
    """The level that names the people: 1 is the folder's own entries, and 0 the whole folder."""
    names: dict[PurePosixPath, str]
    """Each photo's subject."""
    unplaced: list[PurePosixPath]
    """Photos that lie above the level that was asked for."""
    unnamed_folders: list[str]
    """Folders that `facespace group` wrote and nobody renamed. Their photos are left out."""


def unnamed_folder(number: int) -> str:
    """A name for a folder of somebody's photos, which no import takes for a person's."""
    return f"unnamed-{number:03d}"


def read_layout(paths: Iterable[PurePosixPath], depth: int | None = None) -> Layout:
    """Name each of these relative paths, in their order. `depth` replaces the rule's choice."""
    if depth is not None and depth < 1:
        raise InvalidRequest("`depth` counts from 1, which is the folder's own entries.")
    photos = [path for path in paths if not is_ignored(path)]
    level = depth or _level_inside_wrappers(photos)
    names, unplaced, unnamed = {}, [], set()
    for path in photos:
        is_in_folder = len(path.parts) > level
        name = path.parts[level - 1] if is_in_folder else without_image_suffix(path.name)
        if depth and len(path.parts) < depth:
            unplaced.append(path)
        elif _UNNAMED.fullmatch(name):
            unnamed.add(name)
        else:
            # macOS stores names decomposed, which is not how anyone typed them.
            names[path] = unicodedata.normalize("NFC", name)
    return Layout(level, names, unplaced, sorted(unnamed))


def _level_inside_wrappers(photos: list[PurePosixPath]) -> int:
    level = 1
    while _is_wrapper(photos, level):
        photos = [path for path in photos if len(path.parts) > level]
        level += 1
    return level


def _is_wrapper(photos: list[PurePosixPath], level: int) -> bool:
    """A stray file without an image's extension, such as a Makefile, changes nothing."""
    folders = {path.parts[level - 1] for path in photos if len(path.parts) > level}
    beside_or_inside = [path for path in photos if len(path.parts) <= level + 1]
    return (
        len(folders) == 1
        and len(beside_or_inside) < len(photos)
        and not any(has_image_suffix(path.name) for path in beside_or_inside)
    )
