"""Faces that plainly contradict the way a folder was read. A few dozen are looked at.

One misfiled photo, or one person under two names, is no such contradiction: the audit lists those.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from facespace.core.arrays import Floats
from facespace.core.threshold import EmbeddingComparator
from facespace.service.transfer.doubts import is_camera_name, is_dated, some_of, ways_out
from facespace.service.transfer.folders import without_image_suffix
from facespace.service.transfer.layout import Layout
from facespace.store.names import fold

Embed = Callable[[PurePosixPath], Floats | None]
Photos = list[PurePosixPath]

# As the share of strangers who score so high. Faces between the two are evidence of nothing.
_SAME_PERSON_RATE, _MAYBE_SAME_RATE = 3e-4, 1e-2
_NAMES_SAMPLED, _FOLDERS_SAMPLED, _ENTRIES_SAMPLED = 12, 7, 5
_SHARE_OF_REPEATED_NAMES = 0.75
_SHOT_NUMBER = re.compile(r"\d\d?")


@dataclass(frozen=True)
class _Person:
    """As the rule has it."""

    name: str
    photos: Photos
    entries: dict[str, Photos]
    """The files and subfolders in their folder, who would be the people one level down."""
    subfolders: list[str]


class _Faces:
    def __init__(self, embed: Embed, comparator: EmbeddingComparator) -> None:
        self._embed = cache(embed)
        self._comparator = comparator

    def sample(self, groups: dict[str, Photos], count: int, each: int) -> dict[str, list[Floats]]:
        """So many faces of each of the first groups. Some photos have none, so more are tried."""

        def of(photos: Photos) -> list[Floats]:
            found = map(self._embed, photos[: each + 1])
            return list(islice((face for face in found if face is not None), each))

        found = ((name, of(photos)) for name, photos in islice(groups.items(), 2 * count))
        return dict(islice(((name, faces) for name, faces in found if faces), count))

    def likes(self, sample: dict[str, list[Floats]], rate: float) -> NDArray[np.int64]:
        """For each group, how many of the others have a face like one of its own."""
        faces = np.array([face for group in sample.values() for face in group])
        owners = np.repeat(np.arange(len(sample)), list(map(len, sample.values())))
        alike = np.zeros((len(sample), len(sample)), bool)
        tries = (len(faces) / len(sample)) ** 2  # pairs of faces in each pair of groups
        for owner, face in zip(owners, faces, strict=True):
            scores, thresholds = self._comparator.pairs(face, faces, rate / tries)
            alike[owner, owners[scores >= thresholds]] = True
        np.fill_diagonal(alike, False)
        counts: NDArray[np.int64] = alike.sum(axis=1)
        return counts


def doubt_about_faces(layout: Layout, embed: Embed, comparator: EmbeddingComparator) -> str | None:
    """`embed` gives a photo's face, or None if it has none that could be enrolled."""
    faces, people = _Faces(embed, comparator), _people(layout)
    # Folders that may be teams are judged apart too, or a few would be outvoted by plain ones.
    nested = _spread([one for one in people if sum(not is_dated(f) for f in one.subfolders) > 1])
    folders = _spread([one for one in people if one.entries])
    for judged, needed in [(nested, (len(nested) + 1) // 2), (folders, len(folders) // 2 + 1)]:
        if crowded := _first_of_crowded(faces, judged, needed):
            return _about_crowd(layout, crowded)
    if names := _names_that_share_faces(faces, people[: 2 * _NAMES_SAMPLED]):
        return (
            f"The same face would get several names: {some_of(names)}. Put each person's photos "
            f"in one folder. {ways_out(layout)}"
        )
    return None


def _people(layout: Layout) -> list[_Person]:
    by_name: dict[str, Photos] = defaultdict(list)
    for path, name in layout.names.items():
        by_name[fold(name)].append(path)
    people = []
    for _, photos in sorted(by_name.items()):
        entries: dict[str, Photos] = defaultdict(list)
        for path in photos:
            if len(path.parts) > layout.depth:
                entries[without_image_suffix(path.parts[layout.depth])].append(path)
        subfolders = [name for name, own in entries.items() if len(own[0].parts) > layout.depth + 1]
        people.append(_Person(layout.names[photos[0]], photos, entries, subfolders))
    return people


def _spread(people: Sequence[_Person]) -> Sequence[_Person]:
    return people[:: max(1, len(people) // _FOLDERS_SAMPLED)][:_FOLDERS_SAMPLED]


def _first_of_crowded(faces: _Faces, folders: Sequence[_Person], needed: int) -> _Person | None:
    """One of the folders that hold several people, if at least so many do."""
    crowded: list[_Person] = []
    for judged, folder in enumerate(folders, start=1):
        if _is_crowded(faces, folder):
            crowded.append(folder)
        if len(crowded) == needed:
            return crowded[0]
        if len(crowded) + len(folders) - judged < needed:
            break
    return None


def _is_crowded(faces: _Faces, folder: _Person) -> bool:
    """Whether most of its entries look like none of the others."""
    # Of two shots that disagree one is misfiled, but two names that disagree are two people.
    fewest = 3 if _are_shots(folder.entries) else 2
    if len(folder.entries) < fewest:
        return False
    sample = faces.sample(folder.entries, _ENTRIES_SAMPLED, each=2)
    return len(sample) >= fewest and bool(np.mean(faces.likes(sample, _MAYBE_SAME_RATE) == 0) > 0.5)


def _are_shots(names: Iterable[str]) -> bool:
    return all(is_camera_name(name) or _SHOT_NUMBER.fullmatch(name) for name in names)


def _about_crowd(layout: Layout, folder: _Person) -> str:
    way_down = (
        "Sort them into a folder for each person, which `facespace group` can do."
        if all(map(is_camera_name, folder.entries))
        else f"If that level names the people everywhere, give `--depth {layout.depth + 1}`."
    )
    return (
        f"The folder {some_of([folder.name])} would be one person, but its entries show different "
        f"people: {some_of(folder.entries)}. {way_down} If it is one person after all, confirm "
        f"that with `--depth {layout.depth}`."
    )


def _names_that_share_faces(faces: _Faces, people: Sequence[_Person]) -> list[str]:
    """Neighbours are compared, since Ada_1.jpg and Ada_2.jpg lie side by side."""
    if len(people) < 2:
        return []
    sample = faces.sample({one.name: one.photos for one in people}, _NAMES_SAMPLED, each=1)
    if len(sample) < 2:
        return []
    # Folders are names that somebody chose. Only if all are one person were they meant as albums.
    are_folders = all(one.entries for one in people)
    enough = (len(sample) - 1) / 2 if are_folders else 1
    repeated = faces.likes(sample, _SAME_PERSON_RATE) >= enough
    if repeated.mean() < _SHARE_OF_REPEATED_NAMES:
        return []
    return [name for name, is_repeated in zip(sample, repeated, strict=True) if is_repeated]
