"""The access log."""

from typing import Annotated

from fastapi import Depends, Query, Request, Response

from facespace.api.access import Authorized, keyed_router
from facespace.api.openapi import media, operation
from facespace.api.parameters import DEFAULT_LIMIT, InPeriod, Limit, Offset
from facespace.service import access_log
from facespace.service.access_log import AccessEntry, AccessFilter
from facespace.service.runtime.records import Page

router = keyed_router("/v1", "keys")


async def _filter(
    request: Request,
    access: Authorized,
    period: InPeriod,
    subject_id: Annotated[str | None, Query(description="Only those about this subject.")] = None,
    key_id: Annotated[int | None, Query(ge=0, lt=2**63, description="Only this key's.")] = None,
    request_id: Annotated[
        str | None, Query(pattern="^[0-9a-f]{32}$", description="Only this request's.")
    ] = None,
) -> AccessFilter:
    await request.app.state.access_logger.caught_up()
    equal = {"key_id": key_id, "request_id": request_id, "gallery_id": access.caller.gallery_id}
    return AccessFilter(subject_id, period.since, period.until, equal)


Wanted = Annotated[AccessFilter, Depends(_filter)]


@router.get("/access-log", **operation("admin"))
def list_access_log(
    access: Authorized, wanted: Wanted, limit: Limit = DEFAULT_LIMIT, offset: Offset = 0
) -> Page[AccessEntry]:
    """Who listed people, read a person's page, downloaded, changed or erased; newest first.

    Entries are kept for FACESPACE_ACCESS_LOG_DAYS. A tied key sees those of its own gallery.
    """
    return access_log.page(access.service, wanted, limit, offset)


@router.get(
    "/access-log.csv",
    response_class=Response,
    **operation("admin", answers=media("text/csv", "One row for each entry, in UTF-8.")),
)
async def download_access_log(access: Authorized, wanted: Wanted, period: InPeriod) -> Response:
    """The same entries for a spreadsheet. No label in it can run as a formula."""
    lines = access_log.as_csv(access.service, wanted, period.zone)
    return await access.workload.download_csv(lines, "access-log.csv")
