"""List and remove embedders, and switch a gallery from a command."""

from facespace.errors import InvalidRequest, NotFound
from facespace.service.embedders.records import EmbedderSummary
from facespace.service.features.indexes import Indexes
from facespace.service.features.recompute import RECOMPUTE, bring_up_to_date
from facespace.service.galleries import GalleryRow, update
from facespace.service.galleries.records import Gallery
from facespace.service.jobs.lease import Progress
from facespace.service.jobs.performing import perform_due
from facespace.service.models.training import perform_due_refit
from facespace.service.runtime.records import Page
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import BUILT_IN
from facespace.store import embedders, galleries
from facespace.store.names import same_name


def every(service: Service) -> Page[EmbedderSummary]:
    """Every embedder: the built-in one, and then the others from oldest to newest."""
    with service.read() as connection:
        items = [EmbedderSummary.built_in(), *map(EmbedderSummary.of, embedders.every(connection))]
    return Page(items=items, total=len(items))


def remove(service: Service, name: str) -> EmbedderSummary:
    if same_name(BUILT_IN, name):
        raise InvalidRequest(f"`{BUILT_IN}` is built in, and can't be removed.")
    # Alone, so that no gallery starts to use it meanwhile.
    with service.write(alone=True) as connection:
        row = embedders.named(connection, name)
        if row is None:
            raise NotFound("There is no embedder of that name. `embedders list` shows them.")
        users = [
            gallery.name
            for gallery in galleries.every(connection)
            if row.name in (gallery.embedder, gallery.next_embedder)
        ]
        if users:
            raise InvalidRequest(
                f"These galleries use the embedder, or are switching to it: {', '.join(users)}. "
                "Switch them to another one first."
            )
        embedders.delete(connection, row.id)
    return EmbedderSummary.of(row)


def switch_here(service: Service, gallery: GalleryRow, name: str, progress: Progress) -> Gallery:
    """Switch a gallery's embedder in this process, as a command may have no server to do it."""
    update(service, gallery, embedder=name)
    perform_due(service, RECOMPUTE, gallery.id, progress)
    # A server may have taken the job first, or the job may have failed, which this then raises.
    bring_up_to_date(service, gallery.id, progress)
    perform_due_refit(service, gallery.id)
    return Gallery.of(service.cache(Indexes).stored(gallery.id))
