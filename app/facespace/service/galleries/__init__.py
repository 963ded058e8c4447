"""Galleries, and the one way to change them."""

from facespace.service.galleries.catalog import (
    NO_SUCH_GALLERY,
    GalleryRow,
    create,
    find,
    page,
    update,
)

__all__ = ["NO_SUCH_GALLERY", "GalleryRow", "create", "find", "page", "update"]
