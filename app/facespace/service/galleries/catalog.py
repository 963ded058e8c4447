"""Create, find, change and list galleries."""

from facespace.core.matching.index import DEFAULT_FALSE_MATCH_RATE
from facespace.errors import AlreadyExists, InvalidRequest
from facespace.kinds import Kind
from facespace.service.galleries.changes import RECOMPUTE_JOB, Change, changing, flip
from facespace.service.galleries.records import Gallery, VisitSettings
from facespace.service.monitoring import access_entry
from facespace.service.runtime.records import Page
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import BUILT_IN, COMPARATORS
from facespace.service.text.names import checked_name
from facespace.store import galleries, jobs
from facespace.store.galleries import GalleryRow as GalleryRow
from facespace.vision import Preparation

_NAME_TAKEN = "A gallery of that name exists already. Use it, or choose another name."
_PIXELS_HAVE_NO_EMBEDDER = "`embedder` is for `embedding` galleries. Leave it out."


def create(
    service: Service,
    name: str,
    kind: Kind = "embedding",
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    preparation: Preparation | None = None,
    embedder: str | None = None,
    visit_settings: VisitSettings | None = None,
) -> GalleryRow:
    name = checked_name(name, "gallery's name")
    _check_rate(false_match_rate, kind)
    if kind == "embedding" and preparation:
        raise InvalidRequest("`preparation` is for `pixels` galleries. Leave it out.")
    if kind == "pixels":
        if embedder is not None:
            raise InvalidRequest(_PIXELS_HAVE_NO_EMBEDDER)
        preparation = preparation or Preparation()
    with service.write(alone=True) as connection:
        if galleries.named(connection, name):
            raise AlreadyExists(_NAME_TAKEN)
        if preparation:
            space = service.spaces.pixels(preparation)
        else:
            space = service.spaces.named(BUILT_IN if embedder is None else embedder, connection)
        gallery = galleries.add(
            connection,
            name,
            kind=kind,
            preparation=preparation and preparation.model_dump(),
            embedder=space.embedder,
            space=space.key,
            pipeline_version=space.version,
            false_match_rate=false_match_rate,
            **(visit_settings.given() if visit_settings else {}),
        )
        _check_visit_settings(gallery)
    access_entry.note_gallery(gallery.id)
    return gallery


def page(service: Service, only_id: int | None, limit: int, offset: int) -> Page[Gallery]:
    with service.read() as connection:
        rows, total = galleries.page(connection, only_id, limit, offset)
    return Page(items=[Gallery.of(row) for row in rows], total=total)


def update(
    service: Service,
    gallery: GalleryRow,
    name: str | None = None,
    false_match_rate: float | None = None,
    embedder: str | None = None,
    visit_settings: VisitSettings | None = None,
) -> Gallery:
    # Alone, so that nobody takes the name or removes the embedder meanwhile.
    with changing(service, gallery.id, alone=name is not None or embedder is not None) as change:
        if false_match_rate is not None:
            _check_rate(false_match_rate, gallery.kind)
            change.set(false_match_rate=false_match_rate)
        if name is not None:
            change.set(name=checked_name(name, "gallery's name"))
            namesake = galleries.named(change.connection, name)
            if namesake and namesake.id != gallery.id:
                raise AlreadyExists(_NAME_TAKEN)
        if visit_settings is not None:
            change.set(**visit_settings.given())
            _check_visit_settings(change.gallery)
        if embedder is not None:
            _switch(service, change, embedder)
    service.announce_job()
    return Gallery.of(change.gallery)


def _switch(service: Service, change: Change, embedder: str) -> None:
    """Naming the embedder that the gallery has calls off a switch that is under way."""
    connection, gallery = change.connection, change.gallery
    if gallery.kind != "embedding":
        raise InvalidRequest(_PIXELS_HAVE_NO_EMBEDDER)
    space = service.spaces.named(embedder, connection)
    coming = None if space.embedder == gallery.embedder else space.embedder
    change.set(next_embedder=coming)
    if coming and not (gallery.image_count or gallery.stranger_count):
        flip(change, space)
    # After a switch was called off, the job deletes the features that were filled in.
    elif (coming or gallery.next_embedder) and not jobs.unfinished(
        connection, gallery.id, RECOMPUTE_JOB
    ):
        jobs.add(connection, gallery.id, RECOMPUTE_JOB, {})


def _check_visit_settings(gallery: GalleryRow) -> None:
    if gallery.require_live and gallery.preparation and not gallery.preparation["align"]:
        raise InvalidRequest(
            "`require_live` needs the scene around a face, and this gallery takes each image as a "
            "crop. Use an `embedding` gallery, or a preparation with `align`."
        )
    if gallery.keep_unknown_days and gallery.kind != "embedding":
        raise InvalidRequest(
            "`keep_unknown_days` is for `embedding` galleries, since grey values can't tell which "
            "unknown faces are one person. Leave it out."
        )


def _check_rate(rate: float, kind: Kind) -> None:
    lowest = COMPARATORS[kind].lowest_rate
    if not lowest <= rate <= 1:
        raise InvalidRequest(
            f"`false_match_rate` must lie between {lowest:g}, the lowest that the data behind "
            f"`{kind}` thresholds can support, and 1, which is a closed set.",
            lowest_false_match_rate=lowest,
        )
