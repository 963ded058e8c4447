"""Queries on features. An image has one row in each feature space that its gallery holds."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlalchemy import Connection, Select, exists, func, select

from facespace.store.tables import features, images, subjects

_INSERT = features.insert()


def add(connection: Connection, space: str, vectors: Mapping[int, bytes | None]) -> None:
    """`vectors` is by image id. None records that the image has no face in this space."""
    rows = [{"image_id": key, "space": space, "vector": each} for key, each in vectors.items()]
    if rows:
        connection.execute(_INSERT, rows)


def of_image(connection: Connection, image_id: int, space: str) -> bytes | None:
    wanted = (features.c.image_id == image_id) & (features.c.space == space)
    vector: bytes | None = connection.scalar(select(features.c.vector).where(wanted))
    return vector


def of_subject(connection: Connection, subject_id: int, space: str) -> dict[str, bytes]:
    """The subject's vectors in that space, by the uuid of each image that has one."""
    query = (
        select(images.c.uuid, features.c.vector)
        .select_from(images.join(features))
        .where(images.c.subject_id == subject_id, features.c.space == space)
    )
    return {uuid: vector for uuid, vector in connection.execute(query) if vector is not None}


def of_gallery(
    connection: Connection, gallery_id: int, space: str, *, strangers: bool, changed_since: int = -1
) -> Iterator[Sequence[tuple[int, int, bytes]]]:
    """Image id, subject id and vector, in batches, for the subjects that changed."""
    query = (
        select(images.c.id, images.c.subject_id, features.c.vector)
        .select_from(subjects.join(images).join(features))
        .where(
            subjects.c.gallery_id == gallery_id,
            subjects.c.revision > changed_since,
            # Written so that the planner goes by revision, not through the whole gallery.
            func.coalesce(subjects.c.is_stranger, False) == strangers,
            features.c.space == space,
            features.c.vector.is_not(None),
        )
    )
    yield from connection.execute(query.execution_options(yield_per=1000)).partitions()


def missing(connection: Connection, gallery_id: int, space: str) -> list[int]:
    """The ids of the gallery's images that have no row in that space yet."""
    query = _without_row(space).join(subjects).where(subjects.c.gallery_id == gallery_id)
    return sorted(connection.scalars(query))


def missing_among(connection: Connection, image_ids: Collection[int], space: str) -> list[int]:
    """The ids, among those given, of the images that exist and have no row in that space."""
    return sorted(connection.scalars(_without_row(space).where(images.c.id.in_(image_ids))))


def outside(connection: Connection, gallery_id: int, space: str) -> list[int]:
    """The ids of the gallery's rows in every other space."""
    query = select(features.c.id).select_from(subjects.join(images).join(features))
    others = (subjects.c.gallery_id == gallery_id) & (features.c.space != space)
    return sorted(connection.scalars(query.where(others)))


def delete(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(features.delete().where(features.c.id.in_(ids)))


def _without_row(space: str) -> Select[tuple[int]]:
    has_row = exists().where(features.c.image_id == images.c.id, features.c.space == space)
    return select(images.c.id).where(~has_row)
