"""The way to a gallery's features: open it, and get the pipeline and the index that fit them."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from facespace import vision
from facespace.service.features.indexes import Indexes, LoadedGallery
from facespace.service.features.recompute import await_current, bring_up_to_date
from facespace.service.jobs.lease import Lease
from facespace.service.runtime.service import Service
from facespace.store.galleries import GalleryRow


@dataclass(frozen=True)
class OpenGallery:
    """A gallery whose stored features were all made by this release's pipeline."""

    service: Service
    row: GalleryRow

    @property
    def extractor(self) -> vision.Extractor:
        return self.service.extractors.for_gallery(self.row)

    def index(self) -> AbstractContextManager[LoadedGallery]:
        """Has every change committed so far. Hold it briefly, since later changes wait for it."""
        return self.service.cache(Indexes).current(self.row.id)


def open_gallery(service: Service, gallery: GalleryRow) -> OpenGallery:
    """Outdated features are recomputed first. A server refuses if that takes long."""
    return OpenGallery(service, await_current(service, gallery))


def open_gallery_for_job(service: Service, lease: Lease) -> OpenGallery:
    """A job recomputes outdated features itself, however long that takes."""
    gallery = bring_up_to_date(service, lease.job.gallery_id, lambda _: lease.report(0))
    return OpenGallery(service, gallery)
