"""What comes of reading folders. Not pydantic's models, as a file's name need not be UTF-8."""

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
    """Its name in the output folder."""
    faces: list[GroupedFace]
    """The most typical first."""


@dataclass(frozen=True)
class FailedFile:
    file: str
    code: str
    detail: str


@dataclass(frozen=True)
class Grouping:
    groups: list[Group]
    """The largest first."""
    photos: int
    """How many were read."""
    ungrouped_faces: int
    """Of people who are in too few photos."""
    known_faces: int
    """Of people whom the gallery knows, if one was given."""
    poor_faces: int
    """Left out, as they could not be enrolled."""
    failures: list[FailedFile]
