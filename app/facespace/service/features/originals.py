"""Stored image files, loaded within the memory budget."""

from facespace.service.runtime.service import Service
from facespace.store import images


def load_content(service: Service, image_id: int) -> bytes | None:
    """None if the image has been deleted."""
    with service.read() as connection:
        size = images.content_size(connection, image_id)
    with service.memory.for_copying(size), service.read() as connection:
        return images.content(connection, image_id)
