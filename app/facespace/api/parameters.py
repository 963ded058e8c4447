"""Parameters and body settings that several routes share."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict

DEFAULT_LIMIT = 100
DEFAULT_WAIT = 30.0

Limit = Annotated[int, Query(ge=0, le=10_000, description="How many items a page has at most.")]
Offset = Annotated[int, Query(ge=0, lt=2**31, description="How many items to skip.")]
ThumbnailSize = Annotated[int, Query(ge=16, le=1024, description="The long side, in pixels.")]
MinFaceSize = Annotated[
    int | None,
    Query(
        ge=10,
        le=65_535,
        description="Search for every face of at least this many pixels. A large value is faster.",
    ),
]
Aspect = Annotated[
    str | None,
    Query(
        examples=["16:9"],
        description="The picture's true shape before any turn, where the file doesn't state it.",
    ),
]
Rotate = Annotated[
    int | None,
    Query(
        json_schema_extra={"enum": [0, 90, 180, 270]},
        description="The clockwise turn that makes the picture upright. By default, it is found.",
    ),
]
Keep = Annotated[
    bool, Query(description="With false, nothing is logged or kept, whatever the gallery says.")
]
Wait = Annotated[
    float, Query(ge=0, le=3600, description="Seconds to wait for the job to finish, at most.")
]


class Body(BaseModel):
    """Strict, so that a misspelt field or `true` for a rate is an error and not a surprise."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
