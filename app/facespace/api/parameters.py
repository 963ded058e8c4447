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
Wait = Annotated[
    float, Query(ge=0, le=3600, description="Seconds to wait for the job to finish, at most.")
]


class Body(BaseModel):
    """Strict, so that a misspelt field or `true` for a rate is an error and not a surprise."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
