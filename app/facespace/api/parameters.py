"""Parameters and body settings that several routes share."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Depends, Query
from pydantic import BaseModel, BeforeValidator, ConfigDict

from facespace.errors import InvalidRequest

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


_zones = cache(available_timezones)


@dataclass(frozen=True)
class Period:
    since: datetime | None
    until: datetime | None
    zone: ZoneInfo


def _end_of_day(text: str) -> datetime | str:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        # Where clocks go back at midnight, the day's last hour comes twice.
        return datetime.fromisoformat(f"{text}T23:59:59.999999").replace(fold=1)
    return text


async def _period(
    since: Annotated[datetime | None, Query(description="Only from this date or time on.")] = None,
    until: Annotated[
        datetime | None,
        BeforeValidator(_end_of_day),
        Query(description="Only up to this time. A date includes that day."),
    ] = None,
    tz: Annotated[
        str,
        Query(
            examples=["Europe/Berlin"],
            description="The time zone of dates, of times without an offset, and of a CSV.",
        ),
    ] = "UTC",
) -> Period:
    if tz not in _zones():
        raise InvalidRequest("`tz` must be an IANA time zone, such as Europe/Berlin.")
    zone = ZoneInfo(tz)
    start, end = (time and time.replace(tzinfo=time.tzinfo or zone) for time in (since, until))
    return Period(start, end, zone)


InPeriod = Annotated[Period, Depends(_period)]


class Body(BaseModel):
    """Strict, so that a misspelt field or `true` for a rate is an error and not a surprise."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
