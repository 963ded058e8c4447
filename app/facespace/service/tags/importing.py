"""An import's source whose files are the tagged faces of a folder, each cut out of its photo."""

import math
import tempfile
from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.threshold import Population
from facespace.errors import InvalidRequest, refusal_with_code
from facespace.service.folders.galleries import open_for_archive, required_population
from facespace.service.folders.reading import read_each
from facespace.service.folders.records import FailedFile
from facespace.service.folders.spool import Spool
from facespace.service.jobs.lease import Progress
from facespace.service.runtime.service import Service
from facespace.service.subjects.enrollment import digest_of
from facespace.service.tags.choosing import varied
from facespace.service.tags.regions import Region, tagged_faces
from facespace.service.tags.sidecars import Library
from facespace.service.text.names import clean_filename
from facespace.service.transfer.archive import ListedFile
from facespace.service.transfer.local import new_space
from facespace.service.transfer.sources import Contents, Hints, roster_and_names_encoding
from facespace.store import images, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.names import fold
from facespace.vision.images.metadata import Metadata, read_metadata

# Two faces with this cosine that come from files of one name are the same face.
_SAME_FACE = 0.9


@dataclass
class TagCounts:
    """A folder's regions, and why some are not among the import's files."""

    photos: int = 0
    regions: int = 0
    written_by_tag: int = 0
    not_people: int = 0
    without_name: int = 0
    without_face: int = 0
    poor: int = 0
    spare: int = 0
    """Faces of people who have enough, or have that face already."""
    people_left_out: list[str] = field(default_factory=list)
    """The names that no usable face has."""


@dataclass(frozen=True, slots=True)
class _TaggedFace:
    path: PurePosixPath
    """The photo's path, and the face's number in it."""
    embedding: Floats
    portrait: ListedFile
    digest: bytes


class TaggedFaces(AbstractContextManager["TaggedFaces"]):
    """This source reads its folder once, even if a dry run comes before the import."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._portraits = tempfile.TemporaryFile()  # noqa: SIM115
        self._contents: Contents | None = None
        self.counts = TagCounts()

    def __exit__(self, *_: object) -> None:
        self._portraits.close()

    def __call__(
        self, service: Service, gallery: GalleryRow | None, folder: Path, hints: Hints
    ) -> Contents:
        if hints.subject is not None or hints.depth is not None:
            raise InvalidRequest(
                "With `tags`, the tags say who is who. Leave out `subject` and `depth`."
            )
        self._contents = self._contents or self._read(service, gallery, folder, hints)
        return self._contents

    def _read(
        self, service: Service, gallery: GalleryRow | None, folder: Path, hints: Hints
    ) -> Contents:
        contents = Contents({}, hints, roster_and_names_encoding(hints, service.memory)[0])
        opened = open_for_archive(service, gallery) if gallery else None
        space = opened.space if opened else new_space(service, contents)
        population, library = required_population(space), Library(folder)
        read = partial(_faces_in, library, space.load(), Spool(self._portraits))
        counts = self.counts = TagCounts()
        people = defaultdict[str, list[_TaggedFace]](list)
        names: dict[str, str] = {}
        for photo, found in read_each(library.photos, read, service.workers, self._progress):
            if isinstance(found, FailedFile):
                path = PurePosixPath(photo.relative_to(folder))
                contents.unreadable[path] = refusal_with_code(found.code, found.detail)
                continue
            counts.photos += bool(found)
            counts.regions += len(found)
            for region, face in found:
                if region.gallery is not None:
                    counts.written_by_tag += 1
                elif not region.is_face:
                    counts.not_people += 1
                elif not region.name:
                    counts.without_name += 1
                else:
                    name = names.setdefault(fold(region.name), region.name)
                    counts.without_face += face is None
                    counts.poor += face == "poor"
                    people[name] += [face] if isinstance(face, _TaggedFace) else []
        if not (counts.regions or contents.unreadable):
            raise InvalidRequest(
                f"No photo in {folder} has face tags. Have your photo library write its metadata "
                "to the files or to sidecars first."
            )
        samples = opened.samples() if opened else None
        features = dict(zip(samples.image_ids, samples.features, strict=True)) if samples else {}
        owners = {}
        for name, faces in people.items():
            stored = _images_of(service, gallery, name)
            enrolled = [(each, features[each.id]) for each in stored if each.id in features]
            chosen = _to_import(faces, enrolled, population) if faces else []
            counts.spare += len(faces) - len(chosen)
            counts.people_left_out += [] if chosen or stored else [name]
            for face in chosen:
                contents.files[face.path], owners[face.path] = face.portrait, name
        return replace(contents, names=owners)


def _faces_in(
    library: Library, extractor: vision.Extractor, spool: Spool, photo: Path, content: bytes
) -> list[tuple[Region, _TaggedFace | Literal["poor"] | None]]:
    """Each region of a photo, with the face that it marks. Only named faces are embedded."""
    metadata = read_metadata(content)
    regions = [each for xmp in library.documents(photo, metadata) for each in xmp.regions()]
    # A pet's region competes for a face too, so that its owner's doesn't get the pet.
    named = [each for each in regions if each.name and each.gallery is None]
    found: dict[Region, _TaggedFace | Literal["poor"]] = {}
    everyone: list[vision.Box] = []
    marked: dict[int, Region] = {}

    def choose(boxes: list[vision.Box]) -> list[int]:
        everyone.extend(boxes)
        marked.update(sorted(tagged_faces(named, boxes, metadata).items()))
        return list(marked)

    if named:
        cut_out = partial(vision.with_portraits, everyone=everyone)
        faces = extractor.read(content, choose, _size_to_search(named, metadata), [cut_out]).faces
        for (place, region), face in zip(marked.items(), faces, strict=True):
            if face.portrait is None:
                found[region] = "poor"
            else:
                path = PurePosixPath(f"{photo.relative_to(library.folder)}.face{place + 1}.jpg")
                kept = spool.keep(face.portrait), digest_of(face.portrait)
                found[region] = _TaggedFace(path, face.features, *kept)
    return [(region, found.pop(region, None)) for region in regions]


def _size_to_search(regions: list[Region], photo: Metadata) -> int:
    """A third of the smallest region, between the finest search there is and the usual one."""
    side = math.sqrt(photo.width * photo.height)
    sizes = (side * math.sqrt(each.area.w * each.area.h) for each in regions if each.area)
    size = np.clip(min(sizes, default=side) / 3, side / 250, side / 32)
    return max(vision.SMALLEST_FACE, round(size))


def _images_of(service: Service, gallery: GalleryRow | None, name: str) -> list[ImageRow]:
    with service.read() as connection:
        subject = subjects.named(connection, gallery.id, name) if gallery else None
        return images.of_subject(connection, subject.id) if subject else []


def _to_import(
    faces: list[_TaggedFace], enrolled: list[tuple[ImageRow, Floats]], population: Population
) -> list[_TaggedFace]:
    """A person's chosen faces, and their stored ones, which the import reports as duplicates."""

    def is_enrolled(face: _TaggedFace) -> bool:
        """Compare file names and embeddings. A crop's bytes vary with the search and encoding."""
        photo = clean_filename(face.path.name).rpartition(".face")[0]
        return any(
            image.filename.startswith(photo) and features @ face.embedding >= _SAME_FACE
            for image, features in enrolled
        )

    digests = {image.digest for image, _ in enrolled}
    is_new = [face.digest not in digests and not is_enrolled(face) for face in faces]
    tagged = np.array([face.embedding for face in faces])
    known = np.reshape([features for _, features in enrolled], (-1, tagged.shape[1]))
    rows = set(varied(tagged, np.flatnonzero(is_new), known, population))
    return [face for row, face in enumerate(faces) if row in rows or face.digest in digests]
