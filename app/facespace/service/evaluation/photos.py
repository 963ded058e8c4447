"""Evaluate on folders of photos, with no database."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from facespace import vision
from facespace.core.arrays import Floats, Integers
from facespace.core.evaluation.protocols import Split
from facespace.errors import InvalidRequest, Refusal
from facespace.service.evaluation.records import Evaluation, SkippedSubject
from facespace.service.features.enrollable import enrollable_face
from facespace.service.folders.reading import read_each
from facespace.service.folders.records import FailedFile
from facespace.service.runtime.memory import require_memory
from facespace.service.text.names import printable
from facespace.service.transfer.folders import is_hidden, list_folder
from facespace.service.transfer.layout import read_layout
from facespace.store.names import fold


@dataclass(frozen=True)
class Photos:
    """A row for each photo that could be enrolled."""

    features: Floats
    lengths: Floats  # of the embeddings as the network gave them; NaN for pixels
    paths: list[str]  # within their folders
    labels: Integers  # places in `names`
    folders: Integers  # which of the folders each row came from
    names: list[str]  # of every subject, even one with no row
    failures: list[FailedFile]
    files: list[str]  # the whole paths

    @property
    def vectors(self) -> Floats:
        """The features as a gallery matches them: an embedding's length tells its quality."""
        if np.isnan(self.lengths).any():
            return self.features
        return self.features * self.lengths[:, None].astype(np.float32)

    def given_split(self, gallery: int, probes: int, training: int) -> Split:
        """Each set is one of the folders. Probes of people outside the gallery are strangers."""
        enrolled = np.isin(self.labels, self.labels[self.folders == gallery])
        probing = self.folders == probes
        sets = self.folders == training, self.folders == gallery
        return Split(*map(np.flatnonzero, (*sets, probing & enrolled, probing & ~enrolled)))

    @contextmanager
    def explaining_refusals(self) -> Iterator[None]:
        """Mention in a refusal the photos that failed to enroll: they may be why few are left."""
        try:
            yield
        except InvalidRequest as refusal:
            if not self.failures:
                raise
            raise InvalidRequest(f"{refusal.detail} {self.failures_in_words()}") from None

    def failures_in_words(self) -> str:
        count, first = len(self.failures), self.failures[0]
        return f"{count:,} failed to enroll, such as {first.file}: {first.detail}"

    def named(self, results: Sequence[Evaluation]) -> Evaluation:
        """Join the embedders' results, and add the skipped subjects and the photos that failed."""
        result = results[0].model_copy()
        result.results = [entry for each in results for entry in each.results]
        result.verification = [entry for each in results for entry in each.verification]
        result.embedder = result.embedder if len(results) == 1 else None
        counts = np.bincount(self.labels, minlength=len(self.names)).tolist()
        result.skipped_subjects = [
            SkippedSubject(subject=name, image_count=count)
            for name, count in zip(self.names, counts, strict=True)
            if count < result.images_needed
        ]
        result.subject_count = len(self.names)
        result.failed_to_enroll = self.failures
        return result


def read_folders(
    folders: Sequence[Path],
    extractor: vision.Extractor,
    progress: Callable[[float], None] = lambda done: None,
    jobs: int = 1,
    depth: int | None = None,
) -> Photos:
    return read_with_each(folders, [extractor], progress, jobs, depth)[0]


def read_with_each(
    folders: Sequence[Path],
    extractors: Sequence[vision.Extractor],
    progress: Callable[[float], None],
    jobs: int,
    depth: int | None,
) -> list[Photos]:
    """Read each photo as enrollment would. A name means the same person in every folder.

    A photo that one extractor refuses is left out for all, so that all get the same splits.
    """
    files = [
        (place, *file) for place, folder in enumerate(folders) for file in _files(folder, depth)
    ]
    needed = 4 * len(files) * sum(each.n_features for each in extractors)
    require_memory(extractors[0].memory, needed, f"Reading {len(files):,} photos")
    features = [np.empty((len(files), each.n_features), np.float32) for each in extractors]
    lengths = np.empty((len(extractors), len(files)))
    kept: list[tuple[int, Path, str]] = []
    failures = []
    found = read_each([path for _, path, _ in files], partial(_faces, extractors), jobs, progress)
    with closing(found):
        for file, (_, faces) in zip(files, found, strict=True):
            if isinstance(faces, FailedFile):
                failures.append(replace(faces, file=printable(faces.file)))
                continue
            for which, face in enumerate(faces):
                features[which][len(kept)] = face.features
                lengths[which, len(kept)] = np.nan if face.length is None else face.length
            kept.append(file)
    spellings: dict[str, str] = {}
    for name in [*(name for _, _, name in files), *_folders_beside(files)]:
        spellings.setdefault(fold(name), printable(name))
    label_of = {name: label for label, name in enumerate(spellings)}
    photos = partial(
        Photos,
        paths=[str(path.relative_to(folders[place])) for place, path, _ in kept],
        labels=np.array([label_of[fold(name)] for _, _, name in kept], int),
        folders=np.array([place for place, _, _ in kept], int),
        names=list(spellings.values()),
        failures=failures,
        files=[str(path) for _, path, _ in kept],
    )
    rows = slice(len(kept))
    readings = [photos(own[rows], lengths[which, rows]) for which, own in enumerate(features)]
    if not kept:
        raise InvalidRequest(f"No photo is left to evaluate. {readings[0].failures_in_words()}")
    return readings


def _faces(
    extractors: Sequence[vision.Extractor], file: Path, content: bytes
) -> list[vision.Face] | FailedFile:
    try:
        return [enrollable_face(extractor, content) for extractor in extractors]
    except Refusal as refusal:
        return FailedFile(str(file), refusal.code, refusal.detail)


def _folders_beside(files: list[tuple[int, Path, str]]) -> list[str]:
    """The names of the subjects' folders and their siblings, which may hold no photo."""
    homes = {path.parent.parent for _, path, name in files if path.parent.name == name}
    found = (entry for home in homes for entry in home.iterdir() if entry.is_dir())
    return sorted({entry.name for entry in found if not is_hidden(entry.name)})


def _files(folder: Path, depth: int | None) -> list[tuple[Path, str]]:
    try:
        layout = read_layout(list_folder(folder), depth)
    except OSError as error:
        where = printable(str(error.filename))
        cure = " Unpack it first." if folder.suffix.lower() == ".zip" else ""
        raise InvalidRequest(
            f"{where} can't be read as a folder: {error.strerror}.{cure}"
        ) from None
    if layout.unplaced:
        raise InvalidRequest(
            f"{printable(str(folder / layout.unplaced[0]))} lies above level {depth}, which names "
            "the subjects. Move it away, or give another `depth`."
        )
    if not layout.names:
        raise InvalidRequest(
            f"{printable(str(folder))} holds no photos. Give it one subfolder for each subject."
        )
    return [(folder / path, name) for path, name in layout.names.items()]
