"""A visit that has been decided, and may still be going on."""

import base64
from collections.abc import Callable
from dataclasses import dataclass

from facespace.service.runtime.records import moment
from facespace.service.visits.deciding import Decision
from facespace.service.visits.records import SightedVisit, Sighting, Visit
from facespace.service.visits.visitors import Visitor
from facespace.store.galleries import GalleryRow
from facespace.store.visits import VisitRow


@dataclass(frozen=True)
class Origin:
    """Where visits come from, and what may be done with them."""

    source: str | None
    clock: Callable[[float], float]
    """From a moment's `seconds` to Unix time."""
    keep: bool = True
    """Whether the gallery stores what its settings say."""
    trusted: bool = True
    """False for a key that may not read the log. It then gets no id, and moves no visit's start."""
    filming: bool = False
    """Whether frames may still be on their way that were filmed before now, as a camera's are."""


@dataclass(eq=False)
class Stay:
    origin: Origin
    decision: Decision
    visitor: Visitor
    began: GalleryRow
    """The gallery as it was before the person was first seen. Any later erasure wins."""
    stored_until: float | None = None
    """The `seconds` up to which the gallery has stored the stay. None until it has stored any."""
    row: VisitRow | None = None
    """Its row in the log."""
    picture_id: str | None = None
    """The UUID of its kept picture."""
    is_void: bool = False
    """Its subject has been erased, or another stay has taken its place. It is not to be told."""

    @property
    def span(self) -> tuple[float, float]:
        """The start and end in Unix time, to the microsecond, as they are shown."""
        clock, visitor = self.origin.clock, self.visitor
        return round(clock(visitor.first.seconds), 6), round(clock(visitor.last.seconds), 6)

    @property
    def advice(self) -> str | None:
        """What the user can do, if the pictures' shape may have cost a name."""
        if self.decision.identity or not self.visitor.looks_squeezed:
            return None
        return "Faces look squeezed. Give the picture's true shape as `aspect`, such as 16:9."

    def visit(self) -> Visit:
        decision, visitor, identity = self.decision, self.visitor, self.decision.identity
        return Visit(
            id=self.row.id if self.row and self.origin.trusted else None,
            has_picture=self.picture_id is not None and self.origin.trusted,
            subject=identity.name if identity else None,
            subject_id=decision.subject_id,
            display_name=identity.display_name if identity else None,
            score=decision.score,
            stranger_chance=decision.stranger_chance,
            reason=decision.reason,
            live=decision.live,
            source=self.origin.source,
            first_frame=visitor.first.frame,
            last_frame=visitor.last.frame,
            best_frame=visitor.captures.best.moment.frame,
            box=visitor.captures.best.face.box,
            started_at=moment(self.span[0]),
            ended_at=moment(self.span[1]),
        )

    def sighted(self) -> SightedVisit:
        visitor, best = self.visitor, self.visitor.captures.best
        assert visitor.captures.portrait is not None
        sighting = Sighting(
            portrait=base64.b64encode(visitor.captures.portrait.content).decode(),
            first_box=visitor.first_box,
            last_box=visitor.last_box,
            first_seconds=visitor.first.seconds,
            last_seconds=visitor.last.seconds,
            best_seconds=best.moment.seconds,
        )
        return SightedVisit(**dict(self.visit()), sighting=sighting)
