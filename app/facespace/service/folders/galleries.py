"""A gallery, opened to search or to learn from an archive's photos."""

from dataclasses import replace

from facespace.core.threshold import EmbeddingComparator, Population
from facespace.errors import InvalidRequest
from facespace.service.features.opening import OpenGallery, open_gallery
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.store.galleries import GalleryRow


def open_for_archive(service: Service, gallery: GalleryRow) -> OpenGallery:
    """Nobody in an archive stands before a camera, so no face has to pass as live."""
    opened = open_gallery(service, gallery)
    return replace(opened, row=replace(opened.row, require_live=False))


def required_population(space: FeatureSpace) -> Population:
    if not isinstance(space.comparator, EmbeddingComparator):
        raise InvalidRequest(
            "Pixels can't tell people apart in everyday photos. Use a gallery of embeddings."
        )
    return space.comparator.population
