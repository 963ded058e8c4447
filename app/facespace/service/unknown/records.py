"""Unknown visitors as users see them."""

from datetime import datetime

from pydantic import Field

from facespace.service.runtime.records import EXAMPLE_ID, Record


class UnknownFace(Record):
    id: str = Field(examples=[EXAMPLE_ID])
    seen_at: datetime
    source: str | None = Field(examples=["front door"])


class UnknownVisitor(Record):
    id: str = Field(
        examples=[EXAMPLE_ID],
        description="It stays the same as they come again. Two visitors who turn out to be one "
        "person get a new id.",
    )
    visit_count: int = Field(examples=[3], description="Their visits whose face is still kept.")
    first_seen_at: datetime
    last_seen_at: datetime
    sources: list[str] = Field(examples=[["front door"]])
    faces: list[UnknownFace] = Field(description="Those that naming enrolls, best first.")
