"""Find who recurs in a folder of photos, and write a folder of portraits for each of them."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.matching.grouping import group_faces, rows_of_groups
from facespace.core.threshold import Population
from facespace.errors import AlreadyExists, InvalidRequest
from facespace.service.folders import contact_sheet
from facespace.service.folders.reading import photos_in, read_each
from facespace.service.folders.records import FailedFile, Group, GroupedFace, Grouping
from facespace.service.jobs.lease import Progress
from facespace.service.text.spreadsheets import csv_lines
from facespace.service.transfer.layout import unnamed_folder

SOURCES_FILE = "faces.csv"
_SOURCES_HEADINGS = "folder", "crop", "file", "x", "y", "width", "height"


@dataclass(frozen=True)
class GroupingOptions:
    min_photos: int = 2
    min_face_size: int | None = None
    repeats: bool = False
    """One photo may show a person twice, as a collage or a mirror does."""


@dataclass(frozen=True, slots=True)
class _Face:
    """A face that is good enough to enroll."""

    photo: int
    box: vision.Box
    embedding: Floats
    portrait_start: int
    portrait_bytes: int


@dataclass
class _CollectedFaces:
    """Portraits wait in a nameless file: they would fill memory, and decoding twice is slow."""

    portraits: IO[bytes]
    faces: list[_Face] = field(default_factory=list)
    poor_faces: int = 0
    failures: list[FailedFile] = field(default_factory=list)

    def portrait(self, face: _Face) -> bytes:
        self.portraits.seek(face.portrait_start)
        return self.portraits.read(face.portrait_bytes)


def photos_to_group(folder: Path, out: Path) -> list[Path]:
    """Refuses what `group_photos` could not finish, before any network is loaded."""
    if not folder.is_dir():
        raise InvalidRequest(f"{folder} is not a folder.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise AlreadyExists(f"{out} exists already. Name a new folder, or an empty one.")
    return photos_in([folder])


def group_photos(
    files: Sequence[Path],
    out: Path,
    extractor: vision.Extractor,
    population: Population,
    options: GroupingOptions,
    stage: Callable[[str], AbstractContextManager[Progress]],
) -> Grouping:
    """`stage` takes the title of each part of the work, and gives where to report its progress."""
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=out) as portraits:
        found = _CollectedFaces(portraits)
        with stage("Reading") as progress:
            _find_faces(files, extractor, options, found, progress)
        with stage("Grouping") as progress:
            people = _people(found.faces, population, options, progress)
        with stage("Writing") as progress:
            groups = []
            for number, faces in enumerate(people, 1):
                groups.append(_write_group(out, number, faces, files, found))
                progress(number / len(people))
    if groups:
        with (out / SOURCES_FILE).open("xb") as stream:
            stream.writelines(csv_lines(_SOURCES_HEADINGS, _sources(groups)))
        contact_sheet.write(out, groups)
    return Grouping(
        groups=groups,
        photos=len(files) - len(found.failures),
        ungrouped_faces=len(found.faces) - sum(map(len, people)),
        poor_faces=found.poor_faces,
        failures=found.failures,
    )


def _find_faces(
    files: Sequence[Path],
    extractor: vision.Extractor,
    options: GroupingOptions,
    found: _CollectedFaces,
    progress: Progress,
) -> None:
    read = partial(
        extractor.read, min_face_size=options.min_face_size, then=[vision.with_portraits]
    )
    for photo, (_, reading) in enumerate(read_each(files, read, vision.core_count(), progress)):
        if isinstance(reading, FailedFile):
            found.failures.append(reading)
            continue
        for face in reading.faces:
            if face.portrait is None:
                found.poor_faces += 1
            else:
                start, size = found.portraits.tell(), found.portraits.write(face.portrait)
                found.faces.append(_Face(photo, face.box, face.features, start, size))


def _people(
    faces: list[_Face], population: Population, options: GroupingOptions, progress: Progress
) -> list[list[_Face]]:
    """The faces of each person who is in enough photos, the most typical face first."""
    if not faces:
        return []
    embeddings = np.array([face.embedding for face in faces])
    photos = np.array([face.photo for face in faces])
    groups = group_faces(embeddings, population, None if options.repeats else photos, progress)
    people = []
    for rows in rows_of_groups(groups):
        if len(set(photos[rows])) >= options.min_photos:
            projected = population.project(embeddings[rows])
            order = np.argsort(-projected @ projected.mean(axis=0), kind="stable")
            people.append([faces[row] for row in rows[order]])
    return people


def _write_group(
    out: Path, number: int, faces: list[_Face], files: Sequence[Path], found: _CollectedFaces
) -> Group:
    folder = out / unnamed_folder(number)
    folder.mkdir()
    written = []
    for rank, face in enumerate(faces, 1):
        # An import takes a name like a camera's for nobody's. With the group's number in it, the
        # crops of two groups can be moved into one folder.
        crop = f"photo-{number:03d}-{rank:04d}.jpg"
        (folder / crop).write_bytes(found.portrait(face))
        written.append(GroupedFace(file=str(files[face.photo]), box=face.box, crop=crop))
    return Group(folder=folder.name, faces=written)


def _sources(groups: list[Group]) -> Iterator[list[str | int]]:
    for group in groups:
        for face in group.faces:
            yield [group.folder, face.crop, face.file, *vars(face.box).values()]
