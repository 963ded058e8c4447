"""The answers of identify and verify."""

from typing import Annotated, Any

from pydantic import Field

from facespace import vision
from facespace.core.matching.answers import Reason
from facespace.service.runtime.records import EXAMPLE_ID, Record
from facespace.vision import Box, Quality

Live = Annotated[
    float | None,
    Field(
        examples=[None],
        description="From 0 for a held-up picture to 1 for a live face; 0.5 passes. Null unless "
        "the gallery has `require_live`.",
    ),
]


class Candidate(Record):
    subject: str = Field(examples=["Ada Lovelace"])
    subject_id: str = Field(examples=[EXAMPLE_ID])
    display_name: str | None = Field(examples=["Ada"])
    score: float = Field(
        examples=[0.71], description="The value that is held against the threshold."
    )
    model_score: float = Field(
        examples=[0.64], description="The method's own score, by which candidates are ordered."
    )


class IdentifiedFace(Record):
    box: Box
    subject: str | None = Field(
        examples=["Ada Lovelace"],
        description="Null when the face is nobody that the gallery knows.",
    )
    subject_id: str | None = Field(examples=[EXAMPLE_ID])
    display_name: str | None = Field(examples=["Ada"], description="Null if the subject has none.")
    score: float | None = Field(
        examples=[0.71], description="The rank-one candidate's score. Null in an empty gallery."
    )
    threshold: float | None = Field(
        examples=[0.44],
        description="What `score` must reach for the rank-one candidate to be named. Null in a "
        "closed set and in an empty gallery.",
    )
    stranger_chance: float | None = Field(
        examples=[1e-6],
        description="The estimated chance that a stranger would match someone in this gallery as "
        "well as this.",
    )
    reason: Reason | None = Field(examples=[None], description="Why the face has no name.")
    quality: Quality
    live: Live
    candidates: list[Candidate] = Field(
        description="Distinct subjects, best first: the one who is named, and then by "
        "`model_score`. Empty for a key of scope `identify`."
    )


class MatchedStranger(Record):
    id: str = Field(examples=[EXAMPLE_ID])
    label: str | None = Field(examples=["courier"])


class DetailedFace(IdentifiedFace):
    """A face as a `write` key sees it. A kiosk's key must not get metadata from a photo."""

    metadata: dict[str, Any] | None = Field(
        examples=[{"team": "Red"}], description="The named subject's."
    )
    stranger: MatchedStranger | None = Field(
        examples=[None], description="The known stranger whose face it is."
    )
    embedding: list[float] | None = Field(
        None,
        exclude_if=lambda embedding: embedding is None,
        description="Only with `include=embedding`: of unit length, by the gallery's embedder.",
    )


class Identification(Record):
    model: int | None = Field(
        description="The version that answered, or null for the untrained matcher."
    )
    threshold: float | None = Field(
        examples=[0.42],
        description="The lowest `threshold` of these faces, or that a good face could have. Null "
        "in a closed set.",
    )
    detail: str | None = Field(
        examples=[None],
        description="Why the gallery can name nobody, or that faces were left out, if that is so.",
    )
    width: int = Field(examples=[640], description="Of the upright image, as boxes are.")
    height: int = Field(examples=[480])
    min_face_size: int = Field(
        examples=[18], description="Every face at least this many pixels wide was searched for."
    )
    truncated: bool = Field(
        examples=[False],
        description=f"There are over {vision.MAX_FACES} faces, and only the largest are listed.",
    )
    faces: list[DetailedFace | IdentifiedFace] = Field(description="Every face, largest first.")


class Verification(Record):
    match: bool
    score: float | None = Field(
        examples=[0.71],
        description="Null, like the other figures, if a key of scope `identify` gets no match.",
    )
    threshold: float | None = Field(
        examples=[0.43], description="Set so that one stranger in 10,000 passes."
    )
    stranger_chance: float | None
    reason: str | None = Field(examples=[None], description="Why it is no match.")
    live: Live
    box: Box
