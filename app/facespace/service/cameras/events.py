"""What outlets are told: that someone has come, or that a camera has gone down or come back."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from facespace.service.galleries.history import History
from facespace.service.runtime.service import Service
from facespace.service.visits import log
from facespace.service.visits.records import Visit, described
from facespace.service.visits.stays import Stay
from facespace.store import galleries, visits
from facespace.store.cameras import State
from facespace.store.galleries import GalleryRow

EventType = Literal["member", "unknown", "unclear", "camera"]


@dataclass(frozen=True)
class VisitEvent:
    visit: Visit
    picture: bytes | None
    began: GalleryRow
    """The gallery as it was before the person was first seen."""
    was_unclear: bool = False
    """The arrival has been told as `unclear` before, to those who want such events."""

    @classmethod
    def of(cls, stay: Stay, *, was_unclear: bool = False) -> Self:
        portrait = stay.visitor.captures.portrait
        return cls(stay.visit(), portrait.content if portrait else None, stay.began, was_unclear)

    @property
    def event_type(self) -> EventType:
        if self.visit.subject_id:
            return "member"
        return "unclear" if self.visit.reason == "poor_quality" else "unknown"

    def is_for(self, wanted: Collection[EventType]) -> bool:
        return self.event_type in wanted and not (self.was_unclear and "unclear" in wanted)

    def document(self) -> dict[str, Any]:
        return {"event_type": self.event_type, **self.visit.model_dump(mode="json")}

    def __str__(self) -> str:
        return described(self.visit.started_at, self.visit.id)


@dataclass(frozen=True)
class CameraEvent:
    name: str
    state: State
    detail: str | None
    is_news: bool
    """False for a camera that is up from the start, and so has not come back."""

    def is_for(self, wanted: Collection[EventType]) -> bool:
        return self.is_news and "camera" in wanted

    def document(self) -> dict[str, Any]:
        return {
            "event_type": "camera",
            "name": self.name,
            "state": self.state,
            "detail": self.detail,
        }

    def __str__(self) -> str:
        return f"the news that {self.name} is {self.state}"


Event = VisitEvent | CameraEvent


def sendable(service: Service, event: Event) -> Event | None:
    """The event as it may still be sent, or None if its person has been erased.

    It loses its picture after any erasure, since nobody can tell any more whose face that is.
    """
    if isinstance(event, CameraEvent):
        return event
    if not log.is_still_true(service, event.began, event.visit):
        return None
    with service.read() as connection:
        now = galleries.get(connection, event.began.id)
        if now and not History(connection, event.began, now).may_have_erased_anyone:
            return event
        # An unknown visitor's erasure shows only in that their logged visit has gone.
        is_gone = event.visit.id and visits.get(connection, event.visit.id) is None
    return None if is_gone else replace(event, picture=None)
