"""Group the kept faces by person, under ids that keep their meaning between listings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from uuid import uuid4

from sqlalchemy import Connection

from facespace import vision
from facespace.core.matching.grouping import group_faces
from facespace.errors import NotFound
from facespace.service.features.opening import open_gallery
from facespace.service.runtime.records import Page, moment
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.service.unknown.faces import comparable, comparator_of, vectors_of
from facespace.service.unknown.records import UnknownFace, UnknownVisitor
from facespace.store import galleries, pictures
from facespace.store.galleries import GalleryRow
from facespace.store.pictures import PictureRow

MAX_ENROLLED = 5
GONE = (
    "There is no unknown visitor with that id. They may have expired, or have been named, erased "
    "or grouped with another. List them again."
)
_OTHER_FACE = "The visitor has no face with that id. It may have expired. List them again."

Group = list[PictureRow]


def page(service: Service, gallery: GalleryRow, limit: int, offset: int) -> Page[UnknownVisitor]:
    """List the visitors, those with the most visits first."""
    groups = regrouped(service, gallery)
    listed = {face.id: face.visitor for group in groups for face in group}
    by_id = _identified(groups, listed)
    if _changes(by_id, listed):
        with service.write(gallery_id=gallery.id) as connection:
            galleries.lock(connection, gallery.id)
            # Read again under the lock, so that two listings at once give the same ids.
            listed = pictures.visitors(connection, gallery.id)
            by_id = _identified(groups, listed)
            for face_id, visitor in _changes(by_id, listed).items():
                pictures.update(connection, face_id, {"visitor": visitor})
    visitors = [_record(visitor, group) for visitor, group in by_id.items()]
    visitors.sort(key=lambda each: (each.visit_count, each.last_seen_at), reverse=True)
    return Page(items=visitors[offset : offset + limit], total=len(visitors))


def regrouped(service: Service, gallery: GalleryRow) -> list[Group]:
    """The gallery's faces by person, as they group now. Largest first."""
    if not gallery.keep_unknown_days:
        return []
    opened = open_gallery(service, gallery)
    return grouped(comparable(opened, _unexpired), opened.space)


def grouped(faces: Sequence[PictureRow], space: FeatureSpace) -> list[Group]:
    if not faces:
        return []
    groups = defaultdict(list)
    numbers = group_faces(vectors_of(faces), comparator_of(space).population)
    for face, number in zip(faces, numbers.tolist(), strict=True):
        groups[number].append(face)
    return [groups[number] for number in sorted(groups)]


def _identified(groups: Sequence[Group], listed: Mapping[int, str | None]) -> dict[str, Group]:
    """Give each group an id: the one that its faces were listed under, if they share just one.

    So an id never comes to cover a face that a user has seen as someone else's.
    """
    by_id: dict[str, Group] = {}
    for group in groups:
        if left := [face for face in group if face.id in listed]:
            former = list({visitor for face in left if (visitor := listed[face.id])})
            inherits = len(former) == 1 and former[0] not in by_id
            by_id[former[0] if inherits else str(uuid4())] = left
    return by_id


def _changes(by_id: Mapping[str, Group], listed: Mapping[int, str | None]) -> dict[int, str]:
    wanted = {face.id: visitor for visitor, group in by_id.items() for face in group}
    return {face_id: visitor for face_id, visitor in wanted.items() if listed[face_id] != visitor}


def _record(visitor: str, group: Group) -> UnknownVisitor:
    return UnknownVisitor(
        id=visitor,
        visit_count=len(group),
        first_seen_at=moment(min(face.started_at for face in group)),
        last_seen_at=moment(max(face.ended_at for face in group)),
        sources=sorted({face.source for face in group if face.source}),
        faces=[
            UnknownFace(id=face.uuid, seen_at=moment(face.started_at), source=face.source)
            for face in _best(group)
        ],
    )


def _best(group: Group) -> Group:
    return sorted(group, key=lambda face: -face.embedding_length)[:MAX_ENROLLED]


def faces_of(
    connection: Connection, gallery: GalleryRow, visitor: str, face_ids: Sequence[str] | None
) -> list[tuple[PictureRow, bytes]]:
    """The visitor's faces with those ids, or else the best ones, each with its JPEG."""
    group = _unexpired(connection, gallery, visitor) if visitor.isprintable() else []
    if not group:
        raise NotFound(GONE)
    if face_ids is not None:
        group = [face for face in group if face.uuid in face_ids]
        if len(group) < len(set(face_ids)):
            raise NotFound(_OTHER_FACE)
    return [(face, pictures.content(connection, face.id) or b"") for face in _best(group)]


def _unexpired(connection: Connection, gallery: GalleryRow, visitor: str | None = None) -> Group:
    since = pictures.kept_since(gallery, "unknown")
    return pictures.of_visitors(connection, gallery.id, since, visitor)


def thumbnail(
    service: Service, gallery: GalleryRow, visitor: str, face_id: str | None, side: int
) -> bytes:
    with service.read() as connection:
        face, content = faces_of(connection, gallery, visitor, [face_id] if face_id else None)[0]
    return vision.thumbnail(content, vision.Box(**face.box), side, service.memory)


def with_unlisted(service: Service, gallery: GalleryRow, visitor: str) -> list[int]:
    """The ids of the visitor's faces, and of those that have joined them since the last listing."""
    return [
        face.id
        for group in regrouped(service, gallery)
        if any(face.visitor == visitor for face in group)
        for face in group
        if face.visitor in (visitor, None)
    ]
