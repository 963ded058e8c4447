"""Write a gallery to a zip file that an import reads back whole."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path, PurePosixPath
from uuid import UUID

from facespace.service.galleries.records import Gallery, VisitSettings
from facespace.service.jobs.lease import Progress
from facespace.service.runtime.service import Service
from facespace.service.text.names import displayable
from facespace.service.transfer.manifest import (
    MANIFEST_NAME,
    ExportedEmbedder,
    ExportedFile,
    ExportedModel,
    ExportedSubject,
    Manifest,
)
from facespace.store import embedders, images, models, subjects
from facespace.store.files import check_new_file, new_file
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.names import fold
from facespace.store.subjects import SubjectRow
from facespace.vision import Box

# Hidden, so that a tool that knows no manifest doesn't take the strangers for one person.
_STRANGERS_FOLDER = ".known-strangers"
_UNSAFE = re.compile(r'[\\/:*?"<>|]|^[. ]|[. ]$')
# Windows takes these for devices, in any folder and with any extension.
_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
_MAX_PART_LENGTH = 60  # in UTF-8 that fits every file system's 255 bytes


class Paths:
    """Paths that unpack on any system, and never collide where case is ignored."""

    def __init__(self) -> None:
        self._folders: dict[int, str] = {}
        self._taken = {MANIFEST_NAME}

    def of(self, image: ImageRow) -> str:
        if image.is_stranger:
            folder = _STRANGERS_FOLDER
        elif (folder := self._folders.get(image.subject_id, "")) == "":
            name = (image.subject_name or "")[:_MAX_PART_LENGTH]
            folder = self._folders[image.subject_id] = self._unique("", name, "", image.subject_id)
        return self.in_folder(folder, image)

    def in_folder(self, folder: str, image: ImageRow) -> str:
        file = PurePosixPath(image.filename)
        return self._unique(
            f"{folder}/", file.stem[: _MAX_PART_LENGTH - 6], file.suffix[:6], image.id
        )

    def _unique(self, parent: str, stem: str, suffix: str, number: int) -> str:
        while fold(path := parent + safe_name(stem + suffix)) in self._taken:
            stem = f"{stem} ({number})"
        self._taken.add(fold(path))
        return path


def safe_name(name: str) -> str:
    name = _UNSAFE.sub("_", displayable(name) or "_")
    return f"_{name}" if _DEVICE.match(name) else name


def export(service: Service, gallery: GalleryRow, file: Path, on_progress: Progress) -> Manifest:
    """The file appears only once it is whole, and is private to its owner."""
    check_new_file(file)
    with service.read() as connection:
        image_ids = images.ids(connection, gallery.id)
        people = {row.id: row for row in subjects.of_gallery(connection, gallery.id)}
        model = models.get(connection, gallery.id, gallery.chosen_model or 0)
        added = embedders.named(connection, gallery.embedder) if gallery.embedder else None
        manifest = Manifest(
            format=2,
            features=gallery.kind,
            preparation=Gallery.of(gallery).preparation,
            embedder=ExportedEmbedder(name=added.name, sha256=added.sha256) if added else None,
            false_match_rate=gallery.false_match_rate,
            visit_settings=VisitSettings.model_validate(gallery),
            model=ExportedModel(method=model.method, params=model.params) if model else None,
            subjects=[_described(row) for row in people.values()],
            files=[],
        )
    paths = Paths()
    with new_file(file) as stream, zipfile.ZipFile(stream, "w") as archive:
        for done, image_id in enumerate(image_ids, start=1):
            # One short read each, so that no erasure has to wait for the export.
            with service.read() as connection:
                image = images.get(connection, image_id)
                content = images.content(connection, image_id)
            if image and content:
                if subject := people.get(image.subject_id):  # who may have been renamed since
                    image = replace(image, subject_name=subject.name)
                manifest.files.append(_listed(image, paths.of(image)))
                archive.writestr(manifest.files[-1].path, content)
            on_progress(done / len(image_ids))
        archive.writestr(MANIFEST_NAME, manifest.model_dump_json(indent=1))
    return manifest


def _described(row: SubjectRow) -> ExportedSubject:
    return ExportedSubject(
        id=UUID(row.uuid), name=row.name, display_name=row.display_name, metadata=row.metadata
    )


def _listed(image: ImageRow, path: str) -> ExportedFile:
    return ExportedFile(
        path=path,
        filename=image.filename,
        name=image.subject_name,
        known_stranger=image.is_stranger,
        box=Box(**image.box),
    )
