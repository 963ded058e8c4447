"""Faces that plainly contradict the way a folder was read. A few dozen are looked at.

One misfiled photo, or one person under two names, is no such contradiction: the audit lists those.
The paths alone decide which photos are looked at, so a client that holds them can send just those.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import PurePosixPath

import numpy as np

from facespace.core.arrays import Floats
from facespace.core.matching.crowds import alike_groups, evidence_of_crowd
from facespace.core.threshold import Population
from facespace.service.transfer.doubts import is_camera_name, is_dated, some_of, ways_out
from facespace.service.transfer.folders import without_image_suffix
from facespace.service.transfer.layout import Layout
from facespace.store.names import fold

Embed = Callable[[PurePosixPath], Floats | None]
Photos = list[PurePosixPath]

_NAMES_SAMPLED, _PHOTOS_PER_NAME = 14, 2
_FOLDERS_SAMPLED, _ENTRIES_SAMPLED, _PHOTOS_PER_FOLDER = 5, 6, 12
# A refusal needs faces that are this many times likelier to be several people's than one person's.
_ODDS_OF_CROWD = 60
# One person's folder speaks against that, but only so much, as it may lie among teams.
_MOST_ODDS_AGAINST = 8
# Two faces count as one person's if only this share of strangers score as high.
_SAME_PERSON_RATE = 3e-4
_SHARE_OF_REPEATED_NAMES = 0.75
_SHOT_NUMBER = re.compile(r"\d\d?")


@dataclass(frozen=True)
class _Named:
    """A folder or a loose file that the layout takes for one person."""

    name: str
    photos: Photos
    entries: dict[str, Photos]
    """The files and subfolders in the folder, which would be the people one level down."""
    may_be_team: bool

    @property
    def fewest_for_crowd(self) -> int:
        """The entries needed to show a crowd. Of two numbered shots, one is just misfiled."""
        are_shots = all(is_camera_name(e) or _SHOT_NUMBER.fullmatch(e) for e in self.entries)
        return 3 if are_shots else 2

    def sampled_entries(self) -> list[Photos]:
        if len(self.entries) < self.fewest_for_crowd:
            return []
        entries = list(self.entries.values())[:_ENTRIES_SAMPLED]
        return [photos[: _PHOTOS_PER_FOLDER // len(entries)] for photos in entries]


def sampled_photos(layout: Layout) -> set[PurePosixPath]:
    """Every photo that `doubt_about_faces` may ask for."""
    people = _people(layout)
    groups = [own for folder in chain(*_panels(people)) for own in folder.sampled_entries()]
    return set(chain(*groups, *_neighbours(people).values()))


def doubt_about_faces(layout: Layout, embed: Embed, population: Population) -> str | None:
    """`embed` gives a photo's embedding at its own length, or None if it has no face to enroll."""
    embed, people = cache(embed), _people(layout)
    teams, folders = _panels(people)
    for panel, needed in [(teams, (len(teams) + 1) // 2), (folders, len(folders) // 2 + 1)]:
        if crowded := _first_crowded(panel, needed, embed, population):
            return _about_crowd(layout, crowded)
    if names := _names_that_share_faces(people, embed, population):
        return (
            f"The same face would get several names: {some_of(names)}. Put each person's photos "
            f"in one folder. {ways_out(layout)}"
        )
    return None


def _people(layout: Layout) -> list[_Named]:
    by_name: dict[str, Photos] = defaultdict(list)
    # Sorted, so that a zip and a folder of the same files are judged by the same photos.
    for path in sorted(layout.names, key=str):
        by_name[fold(layout.names[path])].append(path)
    people = []
    for _, photos in sorted(by_name.items()):
        entries: dict[str, Photos] = defaultdict(list)
        for path in photos:
            if len(path.parts) > layout.depth:
                entries[without_image_suffix(path.parts[layout.depth])].append(path)
        subfolders = [name for name, own in entries.items() if len(own[0].parts) > layout.depth + 1]
        may_be_team = sum(not is_dated(name) for name in subfolders) > 1
        people.append(_Named(layout.names[photos[0]], photos, entries, may_be_team))
    return people


def _panels(people: Sequence[_Named]) -> list[list[_Named]]:
    """Sample the possible teams apart from all folders, or plain folders would outvote them."""
    kinds = [one for one in people if one.may_be_team], [one for one in people if one.entries]
    return [kind[:: max(1, len(kind) // _FOLDERS_SAMPLED)][:_FOLDERS_SAMPLED] for kind in kinds]


def _first_crowded(
    panel: Sequence[_Named], needed: int, embed: Embed, population: Population
) -> _Named | None:
    """A folder that holds several people, if `needed` folders do and their evidence suffices."""
    crowded: list[_Named] = []
    total = 0.0
    for judged, folder in enumerate(panel):
        if len(crowded) + len(panel) - judged < needed:
            return None
        found = [[f for f in map(embed, own) if f is not None] for own in folder.sampled_entries()]
        groups = [np.array(faces) for faces in found if faces]
        if len(groups) >= folder.fewest_for_crowd:
            evidence = evidence_of_crowd(groups, population)
            total += max(evidence, -math.log(_MOST_ODDS_AGAINST))
            if evidence > 0:
                crowded.append(folder)
    return crowded[0] if len(crowded) >= needed and total >= math.log(_ODDS_OF_CROWD) else None


def _about_crowd(layout: Layout, folder: _Named) -> str:
    way_down = (
        "Sort them into a folder for each person, which `facespace group` can do."
        if all(map(is_camera_name, folder.entries))
        else f"If that level names the people everywhere, give `depth={layout.depth + 1}`."
    )
    return (
        f"The folder {some_of([folder.name])} would be one person, but its entries show different "
        f"people: {some_of(folder.entries)}. {way_down} If it is one person after all, confirm "
        f"that with `depth={layout.depth}`."
    )


def _neighbours(people: Sequence[_Named]) -> dict[str, Photos]:
    """The photos of the first few names, since Ada_1.jpg and Ada_2.jpg lie side by side."""
    compared = people[:_NAMES_SAMPLED] if len(people) > 1 else []
    return {one.name: one.photos[:_PHOTOS_PER_NAME] for one in compared}


def _names_that_share_faces(
    people: Sequence[_Named], embed: Embed, population: Population
) -> list[str]:
    faces = {}
    for name, photos in _neighbours(people).items():
        if (face := next((f for f in map(embed, photos) if f is not None), None)) is not None:
            faces[name] = face[None]
    if len(faces) < 2:
        return []
    # Folders are names that somebody chose. Only if all are one person were they meant as albums.
    are_folders = all(one.entries for one in people[:_NAMES_SAMPLED])
    enough = (len(faces) - 1) / 2 if are_folders else 1
    repeated = alike_groups(list(faces.values()), population, _SAME_PERSON_RATE) >= enough
    if repeated.mean() < _SHARE_OF_REPEATED_NAMES:
        return []
    return [name for name, is_repeated in zip(faces, repeated, strict=True) if is_repeated]
