"""Create, find, change and list galleries."""

from facespace import vision
from facespace.core.matching.index import DEFAULT_FALSE_MATCH_RATE
from facespace.errors import AlreadyExists, InvalidRequest, NotFound
from facespace.kinds import Kind
from facespace.service.galleries.changes import changing
from facespace.service.galleries.records import Gallery
from facespace.service.runtime.comparators import COMPARATORS
from facespace.service.runtime.names import checked_name
from facespace.service.runtime.records import Page
from facespace.service.runtime.service import Service
from facespace.store import galleries
from facespace.store.galleries import GalleryRow as GalleryRow
from facespace.vision import Preparation

NO_SUCH_GALLERY = "There is no gallery of that name. Check the spelling, or create it first."
_NAME_TAKEN = "A gallery of that name exists already. Use it, or choose another name."


def create(
    service: Service,
    name: str,
    kind: Kind = "embedding",
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    preparation: Preparation | None = None,
) -> GalleryRow:
    name = checked_name(name, "gallery's name")
    _check_rate(false_match_rate, kind)
    if kind == "embedding" and preparation:
        raise InvalidRequest("`preparation` is for `pixels` galleries. Leave it out.")
    with service.write(alone=True) as connection:
        if galleries.named(connection, name):
            raise AlreadyExists(_NAME_TAKEN)
        return galleries.add(
            connection,
            name,
            kind=kind,
            preparation=(preparation or Preparation()).model_dump() if kind == "pixels" else None,
            pipeline_version=vision.PIPELINE_VERSIONS[kind],
            embedder="sface" if kind == "embedding" else None,
            space=f"{'sface' if kind == 'embedding' else kind}/{vision.PIPELINE_VERSIONS[kind]}",
            false_match_rate=false_match_rate,
        )


def find(service: Service, name: str) -> GalleryRow:
    with service.read() as connection:
        gallery = galleries.named(connection, name)
    if gallery is None:
        raise NotFound(NO_SUCH_GALLERY)
    return gallery


def page(service: Service, only_id: int | None, limit: int, offset: int) -> Page[Gallery]:
    with service.read() as connection:
        rows, total = galleries.page(connection, only_id, limit, offset)
    return Page(items=[Gallery.of(row) for row in rows], total=total)


def update(
    service: Service, gallery: GalleryRow, name: str | None, false_match_rate: float | None
) -> Gallery:
    with changing(service, gallery.id, alone=name is not None) as change:
        if false_match_rate is not None:
            _check_rate(false_match_rate, gallery.kind)
            change.set(false_match_rate=false_match_rate)
        if name is not None:
            change.set(name=checked_name(name, "gallery's name"))
            namesake = galleries.named(change.connection, name)
            if namesake and namesake.id != gallery.id:
                raise AlreadyExists(_NAME_TAKEN)
    return Gallery.of(change.gallery)


def _check_rate(rate: float, kind: Kind) -> None:
    lowest = COMPARATORS[kind].lowest_rate
    if not lowest <= rate <= 1:
        raise InvalidRequest(
            f"`false_match_rate` must lie between {lowest:g}, the lowest that the data behind "
            f"`{kind}` thresholds can support, and 1, which is a closed set.",
            lowest_false_match_rate=lowest,
        )
