"""The way to a gallery's features: open it, and get the pipeline and the index that fit them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection

from facespace import vision
from facespace.errors import Refusal
from facespace.service.features.indexes import Indexes, LoadedGallery
from facespace.service.features.recompute import await_current, bring_up_to_date, vector_at
from facespace.service.features.stored import SampleFeatures, encode, is_outdated, load_samples
from facespace.service.galleries.changes import existing, is_moving
from facespace.service.galleries.history import is_same_gallery
from facespace.service.jobs.lease import Lease
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.service.runtime.switches import SpaceChanged
from facespace.store import galleries
from facespace.store.galleries import GalleryRow


@dataclass(frozen=True)
class OpenGallery:
    """A gallery in the space that it had when it was opened.

    Whatever would mix that with a later space raises SpaceChanged instead.
    """

    service: Service
    row: GalleryRow
    space: FeatureSpace
    opened_at: float = field(default_factory=time.perf_counter)

    @property
    def extractor(self) -> vision.Extractor:
        return self.space.load()

    @property
    def liveness(self) -> vision.Liveness | None:
        """The check that a probe must pass, if the gallery requires one."""
        return self.service.extractors.liveness() if self.row.require_live else None

    @property
    def rules(self) -> tuple[str, bool]:
        """What must stay the same for a face that was read earlier to be judged now."""
        return self.row.space, self.row.require_live

    def passes_as_live(self, score: float | None) -> bool:
        """Where the check is required, a probe that was never checked fails it."""
        return not self.row.require_live or (score is not None and score >= vision.LIVE)

    @contextmanager
    def index(self) -> Iterator[LoadedGallery]:
        """The index with every change so far. Hold it briefly, since later changes wait for it."""
        with self.service.cache(Indexes).current(self.row.id) as loaded:
            if loaded.space != self.row.space:
                raise SpaceChanged(self.opened_at)
            yield loaded

    def row_in(self, connection: Connection) -> GalleryRow:
        """The gallery as that transaction sees it."""
        row = existing(galleries.get(connection, self.row.id))
        if row.space != self.row.space:
            raise SpaceChanged(self.opened_at)
        return row

    def samples(self, *, strangers: bool = False, with_lengths: bool = False) -> SampleFeatures:
        """The features of all its subjects' images, or of its known strangers'."""
        with self.service.read() as connection:
            return load_samples(
                connection,
                self.row_in(connection),
                self.space,
                strangers=strangers,
                with_lengths=with_lengths,
            )

    def vectors(self, content: bytes, face: vision.Face) -> dict[str, bytes | None]:
        """What to store for a face that `extractor` found in a photo, by the key of each space.

        That includes the space that the gallery is moving to, or the job that fills it might
        never catch up with enrollments.
        """
        own = encode(face.vector, self.space.kind)
        vectors: dict[str, bytes | None] = {self.row.space: own}
        if is_moving(self.row):
            with suppress(Refusal):  # the job tries again, and reports it
                with self.service.read() as connection:
                    coming = self.service.spaces.next_of(self.row, connection)
                same = coming.key == self.space.key
                vectors[coming.key] = own if same else vector_at(coming.load(), content, face.box)
        return vectors


def open_gallery(service: Service, gallery: GalleryRow) -> OpenGallery:
    """Outdated features are recomputed first. A server refuses if that takes long."""
    row = service.cache(Indexes).stored(gallery.id)
    row = await_current(service, existing(row if is_same_gallery(gallery, row) else None))
    return OpenGallery(service, row, service.spaces.of(row))


def open_gallery_for_job(service: Service, lease: Lease) -> OpenGallery:
    """A job recomputes outdated features itself, however long that takes."""
    row = service.cache(Indexes).stored(lease.job.gallery_id)
    if is_outdated(row):
        row = bring_up_to_date(service, row.id, lambda _: lease.report(0))
    return OpenGallery(service, row, service.spaces.of(row))
