"""Galleries, and the one way to change them."""

from facespace.service.galleries.catalog import GalleryRow, create, page, update
from facespace.service.runtime.storage import find_gallery as find

__all__ = ["GalleryRow", "create", "find", "page", "update"]
