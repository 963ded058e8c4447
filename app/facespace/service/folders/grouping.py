"""Find who recurs in a folder of photos, and write a folder of portraits for each of them."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.matching.grouping import group_faces, rows_of_groups
from facespace.core.threshold import Population
from facespace.errors import AlreadyExists, InvalidRequest
from facespace.service.features.opening import OpenGallery
from facespace.service.folders import contact_sheet
from facespace.service.folders.reading import photos_in, read_each
from facespace.service.folders.records import FailedFile, Group, GroupedFace, Grouping
from facespace.service.folders.spool import Spool
from facespace.service.jobs.lease import Progress
from facespace.service.recognition.searching import search_faces
from facespace.service.text.spreadsheets import csv_lines
from facespace.service.transfer.archive import ListedFile
from facespace.service.transfer.layout import unnamed_folder
from facespace.vision.faces.copies import are_copies, grey_face

SOURCES_FILE = "faces.csv"
_SOURCES_HEADINGS = "folder", "crop", "file", "x", "y", "width", "height"
# Only faces that score this high against each other may be copies, which spares most comparisons.
_MAY_BE_COPIES = 0.65
# A gallery that names this share of a group's faces knows the person. Look-alikes stay far below.
_KNOWN_SHARE = 1 / 3


@dataclass(frozen=True)
class GroupingOptions:
    min_photos: int = 2
    min_face_size: int | None = None
    repeats: bool = False
    """One photo may show a person twice, as a collage or a mirror does."""
    gallery: OpenGallery | None = None
    """The people whom this gallery knows are left out."""


@dataclass(frozen=True, slots=True)
class _KeptFace:
    """A face that is good enough to enroll."""

    file: Path
    box: vision.Box
    embedding: Floats
    is_known: bool
    portrait: ListedFile
    grey: ListedFile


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
    with tempfile.TemporaryFile(dir=out) as waiting:
        read = partial(_faces_in, extractor, options, Spool(waiting))
        with stage("Reading") as progress:
            photos = [each for _, each in read_each(files, read, vision.core_count(), progress)]
        found = [face for each in photos if isinstance(each, list) for face in each]
        faces = [face for face in found if face]
        with stage("Grouping") as progress:
            unknown = list(map(_unknown, _people(faces, population, options.repeats, progress)))
            people = [each for each in unknown if _recurs(each, population, options.min_photos)]
        with stage("Writing") as progress:
            groups = []
            for number, own in enumerate(sorted(people, key=len, reverse=True), 1):
                groups.append(_write_group(out, number, own))
                progress(number / len(people))
    if groups:
        with (out / SOURCES_FILE).open("xb") as stream:
            stream.writelines(csv_lines(_SOURCES_HEADINGS, _sources(groups)))
        contact_sheet.write(out, groups)
    failures = [each for each in photos if isinstance(each, FailedFile)]
    return Grouping(
        groups=groups,
        photos=len(files) - len(failures),
        ungrouped_faces=sum(map(len, unknown)) - sum(map(len, people)),
        known_faces=len(faces) - sum(map(len, unknown)),
        poor_faces=len(found) - len(faces),
        failures=failures,
    )


def _faces_in(
    extractor: vision.Extractor, options: GroupingOptions, spool: Spool, file: Path, content: bytes
) -> list[_KeptFace | None]:
    """None stands for a face that is too poor to enroll."""
    greys: list[bytes] = []

    def with_greys(frame: vision.Frame, faces: list[vision.Face]) -> list[vision.Face]:
        greys.extend(grey_face(frame, face) for face in faces)
        return faces

    steps = vision.with_portraits, with_greys
    reading = extractor.read(content, min_face_size=options.min_face_size, then=steps)
    known = [False] * len(greys)
    if options.gallery:
        matches = search_faces(options.gallery, reading, 1, repeats=options.repeats).search.matches
        known = [match.subject is not None or match.stranger is not None for match in matches]
    return [
        _KeptFace(
            file, face.box, face.features, is_known, spool.keep(face.portrait), spool.keep(grey)
        )
        if face.portrait
        else None
        for face, is_known, grey in zip(reading.faces, known, greys, strict=True)
    ]


def _people(
    faces: list[_KeptFace], population: Population, repeats: bool, progress: Progress
) -> Iterator[list[_KeptFace]]:
    """The faces of each person, the most typical face first."""
    embeddings = np.array([face.embedding for face in faces])
    photos = np.unique([str(face.file) for face in faces], return_inverse=True)[1]
    groups = group_faces(embeddings, population, None if repeats else photos, progress)
    for rows in rows_of_groups(groups):
        projected = population.project(embeddings[rows])
        order = np.argsort(-projected @ projected.mean(axis=0), kind="stable")
        yield [faces[row] for row in rows[order]]


def _unknown(person: list[_KeptFace]) -> list[_KeptFace]:
    """A known person's faces are all left out, also those that are too hard to be named."""
    unnamed = [face for face in person if not face.is_known]
    return unnamed if len(person) - len(unnamed) < _KNOWN_SHARE * len(person) else []


def _recurs(person: list[_KeptFace], population: Population, min_photos: int) -> bool:
    """Whether the person is in enough photos, of which none is a copy or an edit of another."""

    def is_one_photo(one: _KeptFace, other: _KeptFace) -> bool:
        first, second = population.project(np.array([one.embedding, other.embedding]))
        return one.file == other.file or (
            first @ second >= _MAY_BE_COPIES and are_copies(one.grey.read(), other.grey.read())
        )

    distinct: list[_KeptFace] = []
    for face in reversed(person):
        if not any(is_one_photo(face, other) for other in distinct):
            distinct.append(face)
            if len(distinct) == min_photos:
                return True
    return False


def _write_group(out: Path, number: int, faces: list[_KeptFace]) -> Group:
    folder = out / unnamed_folder(number)
    folder.mkdir()
    written = []
    for rank, face in enumerate(faces, 1):
        # An import takes a name like a camera's for nobody's. With the group's number in it, the
        # crops of two groups can be moved into one folder.
        crop = f"photo-{number:03d}-{rank:04d}.jpg"
        (folder / crop).write_bytes(face.portrait.read())
        written.append(GroupedFace(file=str(face.file), box=face.box, crop=crop))
    return Group(folder=folder.name, faces=written)


def _sources(groups: list[Group]) -> Iterator[list[str | int]]:
    for group in groups:
        for face in group.faces:
            yield [group.folder, face.crop, face.file, *vars(face.box).values()]
