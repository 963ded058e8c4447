"""The one place through which every decided visit passes, from a request or from a watcher."""

import base64
from collections.abc import Callable

from facespace.service.features.opening import OpenGallery
from facespace.service.runtime.records import moment
from facespace.service.visits.deciding import Decision
from facespace.service.visits.keeping import keep
from facespace.service.visits.records import SightedVisit, Sighting, Visit
from facespace.service.visits.visitors import Visitor
from facespace.store.galleries import GalleryRow

Clock = Callable[[float], float]
"""From a moment's `seconds` to Unix time."""


def report(
    gallery: OpenGallery, decision: Decision, source: str | None, clock: Clock, began: GalleryRow
) -> Visit:
    """The visit as users see it, once the gallery has stored what it keeps of it.

    `began` is the gallery as it was before the visit's frames arrived.
    """
    visit = unlogged(decision, source, clock)
    visit.id = keep(gallery, decision, visit, began)
    return visit


def unlogged(decision: Decision, source: str | None, clock: Clock) -> Visit:
    visitor, identity = decision.visitor, decision.identity
    return Visit(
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


def sighted(visit: Visit, visitor: Visitor) -> SightedVisit:
    sighting = Sighting(
        portrait=base64.b64encode(visitor.portrait.content).decode(),
        first_box=visitor.first_box,
        last_box=visitor.last_box,
        first_seconds=visitor.first.seconds,
        last_seconds=visitor.last.seconds,
        best_seconds=visitor.best.moment.seconds,
    )
    return SightedVisit(**dict(visit), sighting=sighting)
