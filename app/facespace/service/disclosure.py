"""Give a person everything that is held on them, as a zip file."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from typing import IO

import numpy as np
from pydantic_core import to_json

from facespace.core.arrays import unit_rows
from facespace.service import access_log
from facespace.service.access_log import AccessFilter
from facespace.service.features.originals import load_content
from facespace.service.features.stored import decode
from facespace.service.runtime.service import Service
from facespace.service.subjects.catalog import record
from facespace.service.subjects.finding import Reference, find
from facespace.service.transfer.exporting import Paths, safe_name
from facespace.service.visits import log
from facespace.store import dismissals, features, images, import_files, pictures, thumbnails
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import SubjectRow

Files = Iterator[tuple[str, object]]
"""Each path with its bytes, or with what is written as JSON."""


def _subject_and_images(service: Service, gallery: GalleryRow, subject: SubjectRow) -> Files:
    with service.read() as connection:
        document = record(connection, gallery, subject).model_dump(mode="json")
        rows = images.of_subject(connection, subject.id)
    paths = Paths()
    for row, image in zip(rows, document["images"], strict=True):
        if content := load_content(service, row.id):
            image["file"] = paths.in_folder("images", row)
            yield image["file"], content
    yield "subject.json", document


def _thumbnails(service: Service, gallery: GalleryRow, subject: SubjectRow) -> Files:
    with service.read() as connection:
        rows = images.of_subject(connection, subject.id)
        kept = {row.uuid: thumbnails.of_image(connection, row.id) for row in rows}
    yield from ((f"thumbnails/{image}.jpg", jpeg) for image, jpeg in kept.items() if jpeg)


def _features(service: Service, gallery: GalleryRow, subject: SubjectRow) -> Files:
    with service.read() as connection:
        stored = features.of_subject(connection, subject.id, gallery.space)
    # A stored embedding's length tells its quality, but users get embeddings of unit length.
    scaled = unit_rows if gallery.kind == "embedding" else np.asarray
    rows = {image: decode(data, gallery.kind)[None] for image, data in stored.items()}
    vectors = {image: scaled(row)[0].tolist() for image, row in rows.items()}
    yield "features.json", {"kind": gallery.kind, "embedder": gallery.embedder, "images": vectors}


def _imported_files(service: Service, gallery: GalleryRow, subject: SubjectRow) -> Files:
    with service.read() as connection:
        rows = import_files.of_subject(connection, gallery.id, subject.id, subject.name)
    yield "imports.json", [{"file": r.path, "outcome": r.outcome, "detail": r.detail} for r in rows]


def _visits(service: Service, gallery: GalleryRow, subject: SubjectRow) -> Files:
    with service.read() as connection:
        logged = log.of_subject(connection, gallery, subject)
        kept = pictures.of_visits(connection, gallery, [each.id for each in logged if each.id])
    yield "visits.json", logged
    for visit_id, picture in kept.items():
        with service.read() as connection:
            content = pictures.content(connection, picture.id)
        if content:
            yield f"visits/{visit_id}.jpg", content
            vector = decode(picture.vector, "embedding").tolist()
            yield f"visits/{visit_id}.json", {"box": picture.box, "features": vector}


def _dismissed_findings(service: Service, gallery: GalleryRow, subject: SubjectRow) -> Files:
    """Look-alikes are only counted, since their names are other people's data."""
    with service.read() as connection:
        confirmed = dismissals.confirmed_images(connection, subject.id)
        pairs = dismissals.count_pairs(connection, subject.id)
    yield "audit.json", {"confirmed_images": confirmed, "told_apart_from": pairs}


def _accesses(service: Service, gallery: GalleryRow, subject: SubjectRow) -> Files:
    """A key's label is left out, since it may name a member of staff."""
    entries = access_log.every(
        service, AccessFilter(subject.uuid, equal={"gallery_id": gallery.id})
    )
    yield "access-log.json", [entry.model_dump(exclude={"key_label"}) for entry in entries]


# Whatever an erasure deletes with a subject belongs here too.
_PARTS: tuple[Callable[[Service, GalleryRow, SubjectRow], Files], ...] = (
    _subject_and_images,
    _thumbnails,
    _features,
    _imported_files,
    _visits,
    _dismissed_findings,
    _accesses,
)


def write_zip(
    service: Service, galleries: Sequence[GalleryRow], who: Reference, stream: IO[bytes]
) -> None:
    """If several galleries have the subject, each gets a folder."""
    with zipfile.ZipFile(stream, "w") as archive:
        for number, gallery in enumerate(galleries, start=1):
            folder = safe_name(f"{number} {gallery.name[:50]}") + "/" if galleries[1:] else ""
            with service.read() as connection:
                subject = find(connection, gallery.id, who)
            for part in _PARTS:
                for path, content in part(service, gallery, subject):
                    if isinstance(content, bytes):
                        archive.writestr(folder + path, content)
                    else:
                        text = to_json(content, indent=1)
                        archive.writestr(folder + path, text, zipfile.ZIP_DEFLATED)
