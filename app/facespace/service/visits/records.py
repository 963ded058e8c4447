"""What visits answer with."""

import json
from datetime import datetime
from typing import Literal

from pydantic import Field

from facespace.core.matching.answers import Reason
from facespace.service.runtime.records import EXAMPLE_ID, Record
from facespace.vision import Box


class Suggestion(Record):
    subject: str = Field(examples=["Ada Lovelace"])
    subject_id: str = Field(examples=[EXAMPLE_ID])
    display_name: str | None = Field(examples=["Ada"])
    score: float = Field(examples=[0.31], description="Of the visit's picture, as of now.")


class Visit(Record):
    id: int | None = Field(
        examples=[None],
        description="Its number in the log, which a repeat shares. Null if nothing was logged, and "
        "for a key of scope `identify`.",
    )
    subject: str | None = Field(
        examples=["Ada Lovelace"], description="Null for someone who gets no name."
    )
    subject_id: str | None = Field(examples=[EXAMPLE_ID])
    display_name: str | None = Field(examples=["Ada"])
    score: float | None = Field(
        examples=[0.74],
        description="Of the pooled frames against the rank-one subject. Null in an empty gallery, "
        "and for a manual visit. A correction leaves it as it was.",
    )
    stranger_chance: float | None = Field(
        examples=[1e-6],
        description="The estimated chance that a stranger's whole visit would match someone in "
        "this gallery as well as this.",
    )
    reason: Reason | Literal["corrected"] | None = Field(
        examples=[None],
        description="Why the visit has no name. `corrected` says that someone took it off.",
    )
    live: float | None = Field(
        examples=[None], description="From 0 to 1, over the visit. Null if it was not checked."
    )
    source: str | None = Field(examples=["front door"])
    first_frame: int | None = Field(
        examples=[0], description="Frames are counted from 0. Only a manual visit has none."
    )
    last_frame: int | None = Field(
        examples=[24], description="In a clip, it and the first are up to half a second late."
    )
    best_frame: int | None = Field(
        examples=[11], description="The clearest of those that were embedded."
    )
    box: Box | None = Field(description="Where the face is in the best frame.")
    started_at: datetime = Field(description="Without `recorded_at`, a clip ended as it arrived.")
    ended_at: datetime = Field(description="While someone is in view, the moment of the answer.")
    has_picture: bool = Field(default=False, description="Whether its best face is kept.")
    suggestion: Suggestion | None = Field(
        default=None,
        description="For a nameless visit with a picture, the likeliest subject, or null if nobody "
        "is likely. It is a question for a person to answer: strangers get one too, now and then. "
        "Null in what a camera or a stream reports.",
    )
    image_id: str | None = Field(
        default=None, examples=[None], description="The image that its face was taught as."
    )

    def json_line(self) -> str:
        """In ASCII, so that no name can steer a terminal."""
        return json.dumps(self.model_dump(mode="json"))


def described(started_at: datetime, visit_id: int | None = None) -> str:
    """A visit as a message may speak of it. Messages outlast erasures, so it has no name."""
    number = f" (id {visit_id})" if visit_id else ""
    return f"the visit that began at {started_at.isoformat().replace('+00:00', 'Z')}{number}"


class Sighting(Record):
    """What it takes to show a visit to someone who doesn't have its frames at hand."""

    portrait: str = Field(description="A JPEG in Base64: the best frame's face, with a margin.")
    first_box: Box = Field(description="Where the face was first found.")
    last_box: Box = Field(description="Where it was last found.")
    first_seconds: float = Field(description="From the clip's start. Frames count as 0.2 s each.")
    last_seconds: float
    best_seconds: float


class SightedVisit(Visit):
    """With `include=sighting`."""

    sighting: Sighting


class Visits(Record):
    frames: int = Field(examples=[25], description="How many frames were read.")
    visits: list[SightedVisit | Visit] = Field(description="One for each person, by first frame.")
    detail: str | None = Field(
        examples=[None],
        description="Says so if the clip is cut off or damaged, if no face was found, or if the "
        "faces look squeezed.",
    )


class FaceInView(Record):
    visitor: int = Field(description="Stays the same for one person while the stream is open.")
    box: Box
    subject: str | None = Field(examples=["Ada Lovelace"])
    subject_id: str | None = Field(examples=[EXAMPLE_ID])
    display_name: str | None = Field(examples=["Ada"])
    reason: Reason | None = Field(description="Null, like `subject`, until there is a decision.")


class StreamAnswer(Record):
    faces: list[FaceInView]
    visits: list[Visit] = Field(description="Those that have become sure since the last answer.")
    log_trouble: str = Field(
        "", exclude_if=lambda text: not text, description="Why visits can't be stored just now."
    )
