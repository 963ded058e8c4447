"""The log of visits."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated

from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from facespace.api.access import GalleryAccess, InGallery, authorize, gallery_router, key_of
from facespace.api.openapi import media, operation
from facespace.api.parameters import DEFAULT_LIMIT, Limit, Offset
from facespace.service.runtime.records import Page
from facespace.service.visits import log
from facespace.service.visits.records import Visit

router = gallery_router("visits")

_POLL_SECONDS = 0.1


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
    deadline, newest = time.monotonic() + wait, None
    while True:
        page = await access.workload.call(
            log.page, access.service, access.gallery, wanted, limit, offset
        )
        if page.total:
            return page
        seen = newest
        while newest == seen:
            if time.monotonic() >= deadline or access.workload.whole.stopping:
                return page
            if await request.is_disconnected():
                return page
            newest = await _next_poll(request.app.state.log_polls, access)
        await authorize(request, key_of(request), "write", None)  # it may have been revoked since


async def _next_poll(polls: dict[int, asyncio.Task[int]], access: GalleryAccess) -> int:
    """The id of the gallery's newest visit, a moment from now.

    It asks the database, since any process may log one. All who wait on a gallery share the query.
    """
    gallery = access.gallery

    async def poll() -> int:
        try:
            await asyncio.sleep(_POLL_SECONDS)
            return await access.workload.whole.look_up(log.newest_id, access.service, gallery)
        finally:
            del polls[gallery.id]

    if gallery.id not in polls:
        polls[gallery.id] = asyncio.create_task(poll())
    return await asyncio.shield(polls[gallery.id])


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
