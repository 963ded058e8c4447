"""Queries on the thumbnails that are kept of large images."""

from sqlalchemy import Connection, bindparam, select

from facespace.store.tables import thumbnails

_OF_IMAGE = thumbnails.c.image_id == bindparam("image_id")
_CONTENT = select(thumbnails.c.content).where(_OF_IMAGE)


def put(connection: Connection, image_id: int, content: bytes) -> None:
    """Store the thumbnail, in place of any that the image has."""
    connection.execute(thumbnails.delete().where(_OF_IMAGE), {"image_id": image_id})
    connection.execute(thumbnails.insert(), {"image_id": image_id, "content": content})


def of_image(connection: Connection, image_id: int) -> bytes | None:
    content: bytes | None = connection.scalar(_CONTENT, {"image_id": image_id})
    return content
