"""The one place through which every decided visit passes, from a request or from a watcher."""

from collections.abc import Callable

from facespace.service.features.opening import OpenGallery
from facespace.service.runtime.records import moment
from facespace.service.visits.deciding import Decision
from facespace.service.visits.keeping import keep
from facespace.service.visits.records import Visit
from facespace.store.galleries import GalleryRow

Clock = Callable[[float], float]
"""From a moment's `seconds` to Unix time."""


def report(
    gallery: OpenGallery,
    decision: Decision,
    source: str | None,
    clock: Clock,
    began: GalleryRow | None = None,
) -> Visit:
    """The visit as users see it, once the gallery has stored what it keeps of it.

    `began` is the gallery as an upload first saw it, which may be long before it was opened.
    """
    visitor, identity = decision.visitor, decision.identity
    visit = Visit(
        id=None,
        subject=identity.name if identity else None,
        subject_id=identity.uuid if identity else None,
        display_name=identity.display_name if identity else None,
        score=decision.score,
        stranger_chance=decision.stranger_chance,
        reason=decision.reason,
        live=decision.live,
        source=source,
        first_frame=visitor.first.frame,
        last_frame=visitor.last.frame,
        best_frame=visitor.best.moment.frame,
        box=visitor.best.face.box,
        started_at=moment(clock(visitor.first.seconds)),
        ended_at=moment(clock(visitor.last.seconds)),
    )
    visit.id = keep(gallery, decision, visit, began or gallery.row)
    return visit
