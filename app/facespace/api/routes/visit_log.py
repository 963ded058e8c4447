"""The log of visits."""

import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated

from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from facespace.api.access import InGallery, authorize, gallery_router, key_of
from facespace.api.long_polls import LongPolls
from facespace.api.openapi import media, operation
from facespace.api.parameters import DEFAULT_LIMIT, Limit, Offset
from facespace.service.runtime.records import Page
from facespace.service.visits import log
from facespace.service.visits.records import Visit

router = gallery_router("visits")


async def _filter(
    subject_id: Annotated[str | None, Query(description="Only this subject's.")] = None,
    since: Annotated[
        datetime | None,
        Query(description="Only those that ended then or later. UTC, unless it has an offset."),
    ] = None,
    after: Annotated[
        int | None,
        Query(ge=0, lt=2**63, description="Only those logged after the visit with this id, or 0."),
    ] = None,
) -> log.Filter:
    return log.Filter(subject_id or None, since, after)


Wanted = Annotated[log.Filter, Depends(_filter)]


@router.get("/visits", **operation("write"))
async def list_visits(
    request: Request,
    access: InGallery,
    wanted: Wanted,
    wait: Annotated[
        float, Query(ge=0, le=3600, description="If there is none, seconds to wait for one.")
    ] = 0,
    limit: Limit = DEFAULT_LIMIT,
    offset: Offset = 0,
) -> Page[Visit]:
    """The logged visits, newest first. With `after`, oldest first, so that none is skipped.

    The log is empty unless the gallery has `keep_visits_days`.
    """
    polls: LongPolls = request.app.state.long_polls
    deadline = time.monotonic() + wait

    def look() -> tuple[int, Page[Visit]]:
        # The id is read first, so that a visit which is logged in between wakes the request.
        newest = log.newest_id(access.service, access.gallery) if wait else 0
        if wait and newest <= (wanted.after or 0):
            return newest, Page(items=[], total=0)
        return newest, log.page(access.service, access.gallery, wanted, limit, offset)

    while True:
        newest, page = await access.workload.call(look)
        left = deadline - time.monotonic()
        if page.total or left <= 0 or not await polls.wait(request, access.gallery, newest, left):
            return page
        await authorize(request, key_of(request), "write", None)  # it may have been revoked since


@router.get(
    "/visits.csv",
    response_class=Response,
    **operation("write", answers=media("text/csv", "One row for each visit, in UTF-8.")),
)
async def download_visits(access: InGallery, wanted: Wanted) -> Response:
    """Every logged visit for a spreadsheet, oldest first. No name in it can run as a formula."""
    pieces = log.csv_pieces(access.service, access.gallery, wanted)

    async def next_piece() -> bytes:
        return await access.workload.call(next, pieces, b"")

    async def body(piece: bytes) -> AsyncIterator[bytes]:
        while piece:
            yield piece
            piece = await next_piece()

    # The first piece is read now, while a failure can still be answered as a problem.
    headers = {"Content-Disposition": 'attachment; filename="visits.csv"'}
    return StreamingResponse(body(await next_piece()), media_type="text/csv", headers=headers)
