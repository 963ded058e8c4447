"""Write the names that a gallery finds into the sidecars of a folder's photos."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from facespace.errors import InvalidRequest
from facespace.service.folders.galleries import open_for_archive
from facespace.service.folders.reading import read_each
from facespace.service.folders.records import FailedFile
from facespace.service.jobs.lease import Progress
from facespace.service.recognition.searching import search_faces
from facespace.service.runtime.service import Service
from facespace.service.tags.regions import Area, Region, fits
from facespace.service.tags.searched import SearchedPhotos, Version, short_hash, stamp_of
from facespace.service.tags.sidecars import Library, edit_sidecar
from facespace.service.tags.xmp import Xmp
from facespace.store import subjects
from facespace.store.galleries import GalleryRow
from facespace.store.names import fold, same_name
from facespace.vision import SMALLEST_FACE, Box
from facespace.vision.images.metadata import Metadata, read_metadata

# Faces are searched for down to this share of a photo's mean side, or to the detector's limit.
_SMALLEST_SHARE = 0.01
_EMPTY = "The gallery has nobody in it. Enroll someone, and run this again."


@dataclass(frozen=True)
class TaggingOptions:
    dry_run: bool = False
    again: bool = False
    min_face_size: int | None = None
    repeats: bool = False


@dataclass(frozen=True)
class ChangedSidecar:
    file: str
    added: list[str]
    removed: list[str]


@dataclass
class Tagging:
    searched: int = 0
    unchanged: int = 0
    """Photos that an earlier run has searched."""
    sidecars: list[ChangedSidecar] = field(default_factory=list)
    failures: list[FailedFile] = field(default_factory=list)
    detail: str | None = None
    """Why the gallery can name nobody, if that is so. No photo then counts as searched later."""


class Tagger:
    def __init__(
        self, service: Service, gallery: GalleryRow, folder: Path, options: TaggingOptions
    ) -> None:
        self._service, self._gallery, self._options = service, gallery, options
        self._library = Library(folder)
        if not (self._library.photos or self._library.sidecars):
            raise InvalidRequest(f"There are no photos in {folder}.")
        self._searched = SearchedPhotos(gallery.name, self._library.photos)
        self._changes: dict[Path, ChangedSidecar] = {}
        self._result = Tagging()

    def run(self, progress: Progress) -> Tagging:
        result, workers = self._result, self._service.workers
        if not self._options.dry_run:
            self._library.remove_unfinished()
        # Stamps are taken before the reading, so a photo that changes meanwhile is searched again.
        stamps = {photo: stamp_of(photo) for photo in self._library.photos}
        due = [
            photo
            for photo, stamp in stamps.items()
            if not (last := self._last_version(photo)) or last.stamp != stamp
        ]

        def tag(photo: Path, content: bytes) -> bool:
            return self._tag(photo, content, Version(stamps[photo], short_hash(content)))

        with closing(read_each(due, tag, workers, progress)) as outcomes:
            for _, outcome in outcomes:
                if isinstance(outcome, FailedFile):
                    result.failures.append(outcome)
                else:
                    result.searched += outcome
        result.unchanged = len(stamps) - result.searched - len(result.failures)
        if self._options.again:
            self._withdraw_erased()
        result.sidecars = [self._changes[file] for file in sorted(self._changes)]
        return result

    def _last_version(self, photo: Path) -> Version | None:
        return None if self._options.again else self._searched.last_version(photo)

    def _tag(self, photo: Path, content: bytes, version: Version) -> bool:
        """Gives whether the photo had to be searched."""
        last = self._last_version(photo)
        is_due = last is None or last.digest != version.digest
        if is_due:
            metadata = read_metadata(content)
            self._write(photo, metadata, self._faces(content, metadata))
        if not (self._options.dry_run or self._result.detail):
            self._searched.note(photo, version)
        return is_due

    def _faces(self, content: bytes, photo: Metadata) -> list[tuple[Box, str | None]]:
        """Every face of the photo, with its name if the gallery finds one."""
        gallery = open_for_archive(self._service, self._gallery)
        usual = max(SMALLEST_FACE, round(_SMALLEST_SHARE * math.sqrt(photo.width * photo.height)))
        reading = gallery.extractor.read(content, None, self._options.min_face_size or usual)
        found = search_faces(gallery, reading, 1, repeats=self._options.repeats)
        self._result.detail = found.search.reason if gallery.row.subject_count else _EMPTY
        return [
            (face.box, None if match.subject is None else found.identities[match.subject].name)
            for face, match in zip(reading.faces, found.search.matches, strict=True)
        ]

    def _write(self, photo: Path, metadata: Metadata, faces: list[tuple[Box, str | None]]) -> None:
        """The sidecar is read only after the search, so that a recent edit is not overwritten."""

        def renew(xmp: Xmp) -> None:
            xmp.withdraw(self._is_ours)
            if not any(name for _, name in faces):
                return
            regions, hidden = xmp.regions(), None
            if not xmp.has_own_tags:
                *_, hidden = self._library.documents(photo, metadata)
                regions += [each for each in hidden.regions() if each.gallery is None]
            if missing := self._untagged(faces, regions, metadata):
                size = metadata.width, metadata.height
                if hidden and hidden.has_own_tags:
                    xmp.copy_own_tags(hidden, size)
                for box, name in missing:
                    xmp.add(name, Area.of(box, metadata), self._gallery.name, size)

        sidecars = self._library.sidecars_of(photo) or [photo.with_name(f"{photo.name}.xmp")]
        self._edit(sidecars[0], renew, photo)

    def _untagged(
        self, faces: list[tuple[Box, str | None]], regions: list[Region], metadata: Metadata
    ) -> list[tuple[Box, str]]:
        """The named faces that no named region marks, and whose name no other face has."""
        tags = [each for each in regions if each.name and each.area]
        table = fits(tags, [box for box, _ in faces], metadata)
        taken = {row.argmax() for row in table if row.any()}
        present = set() if self._options.repeats else {fold(each.name) for each in tags}
        return [
            (box, name)
            for place, (box, name) in enumerate(faces)
            if name and place not in taken and fold(name) not in present
        ]

    def _withdraw_erased(self) -> None:
        """This also reaches a sidecar whose photo is gone, or can't be read."""
        with self._service.read() as connection:
            names = {each.name for each in subjects.of_gallery(connection, self._gallery.id)}

        def withdraw(xmp: Xmp) -> None:
            xmp.withdraw(lambda region: self._is_ours(region) and region.name not in names)

        def sweep(file: Path, content: bytes) -> None:
            if b"Facespace" in content:
                self._edit(file, withdraw, file)

        files = [each for each in self._library.sidecars if each not in self._changes]
        outcomes = read_each(files, sweep, self._service.workers, lambda done: None)
        self._result.failures += [failure for _, failure in outcomes if failure]

    def _edit(self, file: Path, change: Callable[[Xmp], None], photo: Path) -> None:
        before, after = edit_sidecar(file, change, photo, dry_run=self._options.dry_run)
        if before != after:
            old, new = (Counter(r.name for r in own if self._is_ours(r)) for own in (before, after))
            self._changes[file] = ChangedSidecar(str(file), sorted(new - old), sorted(old - new))

    def _is_ours(self, region: Region) -> bool:
        return same_name(region.gallery, self._gallery.name)
