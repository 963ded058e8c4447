"""Features of whole data sets, and random galleries drawn from them."""

import functools
import hashlib
import os
from dataclasses import dataclass, fields, replace

import numpy as np

from facespace.core.matching.index import GalleryIndex
from facespace.core.methods import create
from facespace.service.runtime.spaces import COMPARATORS
from facespace.vision import (
    SFACE_POPULATION,
    EmbeddingExtractor,
    NetworkSource,
    PixelExtractor,
    Preparation,
)
from tests.support.assets import CACHE, networks_dir, people

DEFAULT_RATE = 0.003


@dataclass(frozen=True)
class Faces:
    """One row for each file in which a face was found."""

    kind: str
    features: np.ndarray
    length: np.ndarray
    person: np.ndarray
    file: np.ndarray
    position: np.ndarray  # among the photo's faces, largest first
    enrollable: np.ndarray
    usable: np.ndarray

    @functools.cached_property
    def vectors(self):
        """As the server stores and matches them."""
        return (self.features * np.nan_to_num(self.length, nan=1)[:, None]).astype(np.float32)

    def only(self, rows):
        return Faces(self.kind, *(getattr(self, column.name)[rows] for column in fields(self)[1:]))


@functools.cache
def _extractor(kind):
    if kind == "pixels":
        return PixelExtractor(Preparation())
    return EmbeddingExtractor(NetworkSource(networks_dir()).load())


def main_face(path, kind="embedding"):
    """The face nearest the centre, which a data set's label is about, and its position."""
    reading = _extractor(kind).read(path.read_bytes())
    if not reading.faces:
        return None
    centres = [(2 * f.box.x + f.box.width, 2 * f.box.y + f.box.height) for f in reading.faces]
    position = np.linalg.norm(
        np.subtract(centres, (reading.width, reading.height)), axis=1
    ).argmin()
    return position, reading.faces[position]


def _row(person, path, kind):
    if not (found := main_face(path, kind)):
        return None
    position, face = found
    quality = not face.quality.problem, not face.quality.unusable
    return face.features, face.length or np.nan, person, str(path), position, *quality


def read_faces(files_of_each, kind="embedding"):
    """Features are kept on disk until the pipeline gives others for the first few files."""
    files = [(person, path) for person, paths in enumerate(files_of_each) for path in paths]
    key = hashlib.sha256(f"{files} {SFACE_POPULATION['length']}".encode())
    for row in filter(None, (_row(*file, kind) for file in files[:4])):
        key.update(row[0].tobytes())
    CACHE.mkdir(parents=True, exist_ok=True)
    cached = CACHE / f"features-{key.hexdigest()[:16]}.npz"
    if not cached.exists():
        partial = cached.with_suffix(f".{os.getpid()}.npz")
        np.savez(partial, *zip(*filter(None, (_row(*file, kind) for file in files)), strict=True))
        partial.rename(cached)
    with np.load(cached) as columns:
        return Faces(kind, *columns.values())


@functools.cache
def read_folder(folder, kind="embedding"):
    return read_faces(people(folder).values(), kind)


@dataclass(frozen=True)
class Split:
    """Row numbers: the enrolled photos, the members' other photos, and everyone else's."""

    enrolled: np.ndarray
    members: np.ndarray
    strangers: np.ndarray


def draw_split(faces, size, photos, random):
    counts = np.bincount(faces.person[faces.enrollable])
    # Only where a set is too small are people enrolled who have no photo left to be probed with.
    eligible = counts > photos if np.sum(counts > photos) >= size else counts >= photos
    chosen = random.choice(np.flatnonzero(eligible), size, replace=False)
    enrolled = np.concatenate(
        [
            random.choice(np.flatnonzero((faces.person == who) & faces.enrollable), photos, False)
            for who in chosen
        ]
    )
    known = np.isin(faces.person, chosen)
    return Split(enrolled, np.setdiff1d(np.flatnonzero(known), enrolled), np.flatnonzero(~known))


def draw_mixed(parts, photos, random):
    """A gallery of so many people from each of several sets. The last set gives the strangers."""
    splits, sets, rows, first_person = [], [], 0, 0
    for faces, size in parts:
        split = draw_split(faces, size, photos, random)
        splits.append([rows + each for each in vars(split).values()])
        sets.append(replace(faces, person=faces.person + first_person))
        rows, first_person = rows + len(faces.person), sets[-1].person.max() + 1
    enrolled, members, strangers = zip(*splits, strict=True)
    split = Split(np.concatenate(enrolled), np.concatenate(members), strangers[-1])
    return joined(sets), split


def joined(sets):
    columns = ([getattr(each, column.name) for each in sets] for column in fields(Faces)[1:])
    return Faces(sets[0].kind, *map(np.concatenate, columns))


def index_of(faces, rows, method=None, comparator=None):
    features, subjects = faces.features[rows], faces.person[rows]
    model = method and create(method, {}).fit(features, subjects, kind=faces.kind)
    index = GalleryIndex(comparator or COMPARATORS[faces.kind], features.shape[1], model)
    index.put(faces.vectors[rows], subjects)
    return index


def matches(index, faces, rows, rate=DEFAULT_RATE):
    probes, usable = faces.vectors[rows], faces.usable[rows]
    return index.search(
        probes, top_k=1, false_match_rate=rate, one_photo=False, usable=usable
    ).matches


def names(index, faces, rows, rate=DEFAULT_RATE):
    """Whom each of these rows is taken for, or -1."""
    found = matches(index, faces, rows, rate)
    return np.array([-1 if match.subject is None else match.subject for match in found])
