"""Attendance."""

from typing import Annotated

from fastapi import Depends, Query, Response

from facespace.api.access import InGallery, gallery_router
from facespace.api.openapi import media, operation
from facespace.api.parameters import DEFAULT_LIMIT, InPeriod, Limit, Offset
from facespace.api.routes.subjects import Search
from facespace.service.runtime.records import Page
from facespace.service.text.names import checked_source
from facespace.service.visits import attendance
from facespace.service.visits.log import Filter

router = gallery_router("visits")


async def _filter(
    period: InPeriod, source: Annotated[str, Query(description="Only visits at this source.")] = ""
) -> Filter:
    place = checked_source(source)
    return Filter(since=period.since, until=period.until, source=place, zone=period.zone)


Wanted = Annotated[Filter, Depends(_filter)]


@router.get("/attendance", **operation("read"))
def get_attendance(
    access: InGallery,
    wanted: Wanted,
    search: Search = "",
    came: Annotated[
        bool | None, Query(description="Only those who came, or who never did.")
    ] = None,
    order: Annotated[
        attendance.Order, Query(description="Most visits, and the latest, come first.")
    ] = "name",
    limit: Limit = DEFAULT_LIMIT,
    offset: Offset = 0,
) -> Page[attendance.SubjectAttendance]:
    """Each subject's visits and days in a period, also of those who never came.

    It is counted from the log, so it reaches back as far as `keep_visits_days`.
    """
    return attendance.page(
        access.service, access.gallery, wanted, limit, offset, search=search, came=came, order=order
    )


@router.get("/attendance/summary", **operation("read"))
def get_attendance_summary(access: InGallery, wanted: Wanted) -> attendance.AttendanceSummary:
    """How many subjects came in a period, and on each of its days."""
    return attendance.summary(access.service, access.gallery, wanted)


@router.get(
    "/attendance.csv",
    response_class=Response,
    **operation("read", answers=media("text/csv", "One row for each subject, in UTF-8.")),
)
async def download_attendance(access: InGallery, wanted: Wanted) -> Response:
    """Every subject's attendance for a spreadsheet. No name in it can run as a formula."""
    lines = attendance.as_csv(access.service, access.gallery, wanted)
    return await access.workload.download_csv(lines, "attendance.csv")
