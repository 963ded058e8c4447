"""The results of reading folders. They are dataclasses, as pydantic refuses a name not in UTF-8."""

from dataclasses import dataclass

from facespace.vision import Box


@dataclass(frozen=True)
class GroupedFace:
    file: str
    """The original photo."""
    box: Box
    crop: str
    """The file's name in its group's folder."""


@dataclass(frozen=True)
class Group:
    folder: str
    """The name of the group's folder."""
    faces: list[GroupedFace]
    """The most typical face comes first."""


@dataclass(frozen=True)
class FailedFile:
    file: str
    code: str
    detail: str


@dataclass(frozen=True)
class Grouping:
    groups: list[Group]
    """The largest group comes first."""
    photos: int
    ungrouped_faces: int
    """These faces are of people who are in too few photos."""
    known_faces: int
    poor_faces: int
    failures: list[FailedFile]
