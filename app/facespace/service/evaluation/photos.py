"""Evaluate on folders of photos, with no database."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facespace import vision
from facespace.core.arrays import Floats, Integers
from facespace.core.evaluation.protocols import Split
from facespace.errors import InvalidRequest, Refusal
from facespace.service.features.enrollable import check_file_size, enrollable_face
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
    failures: list[dict[str, str]]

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
            raise InvalidRequest(f"{refusal.detail} {_failures(self.failures)}") from None

    def named(self, result: dict[str, Any]) -> dict[str, Any]:
        """The result with names for labels, and with what never reached the evaluation."""
        counts = np.bincount(self.labels, minlength=len(self.names)).tolist()
        skipped = [
            {"subject": name, "image_count": count}
            for name, count in zip(self.names, counts, strict=True)
            if count < result["images_needed"]
        ]
        return result | {
            "subject_count": len(self.names),
            "skipped_subjects": skipped,
            "failed_to_enroll": self.failures,
        }


def read_folders(
    folders: Sequence[Path],
    extractor: vision.Extractor,
    progress: Callable[[float], None] = lambda done: None,
    jobs: int = 1,
    depth: int | None = None,
) -> Photos:
    """Read each photo as enrollment would. A name means the same person in every folder."""
    files = [
        (place, *file) for place, folder in enumerate(folders) for file in _files(folder, depth)
    ]
    needed = 4 * len(files) * extractor.n_features
    require_memory(extractor.memory, needed, f"Reading {len(files):,} photos")
    features = np.empty((len(files), extractor.n_features), np.float32)
    labels: dict[str, int] = {}
    names: list[str] = []
    failures, lengths, paths = [], [], []
    rows: list[tuple[int, int]] = []
    readings = vision.map_in_threads(lambda file: _read(extractor, file[1]), files, jobs)
    with closing(readings):
        for done, ((place, path, name), reading) in enumerate(zip(files, readings, strict=True), 1):
            label = labels.setdefault(fold(name), len(labels))
            if label == len(names):
                names.append(printable(name))
            if isinstance(reading, dict):
                failures.append({"file": printable(str(path)), **reading})
            else:
                features[len(rows)] = reading.features
                lengths.append(reading.length)
                paths.append(str(path.relative_to(folders[place])))
                rows.append((label, place))
            progress(done / len(files))
    if not rows:
        raise InvalidRequest(f"No photo is left to evaluate. {_failures(failures)}")
    names += [printable(name) for name in _folders_beside(files) if fold(name) not in labels]
    row_labels, row_folders = np.array(rows).T
    return Photos(
        features[: len(rows)],
        np.array(lengths, float),
        paths,
        row_labels,
        row_folders,
        names,
        failures,
    )


def _folders_beside(files: list[tuple[int, Path, str]]) -> list[str]:
    """The names of the subjects' folders and their siblings, which may hold no photo."""
    homes = {path.parent.parent for _, path, name in files if path.parent.name == name}
    found = (entry for home in homes for entry in home.iterdir() if entry.is_dir())
    return sorted({entry.name for entry in found if not is_hidden(entry.name)})


def _failures(failures: list[dict[str, str]]) -> str:
    first = failures[0]
    return f"{len(failures):,} failed to enroll, such as {first['file']}: {first['detail']}"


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


def _read(extractor: vision.Extractor, path: Path) -> vision.Face | dict[str, str]:
    """The photo's face, or why it has none."""
    try:
        check_file_size(path.stat().st_size)
        return enrollable_face(extractor, path.read_bytes())
    except Refusal as refusal:
        return {"code": refusal.code, "detail": refusal.detail}
    except OSError as error:
        return {"code": "unreadable", "detail": f"The file can't be read: {error.strerror}."}
