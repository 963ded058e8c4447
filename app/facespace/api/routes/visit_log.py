"""The log of visits."""

import time
from typing import Annotated, Literal

from fastapi import Depends, Path, Query, Request, Response
from pydantic import ConfigDict, Field

from facespace import errors
from facespace.api.access import InGallery, authorize, gallery_router, key_of
from facespace.api.long_polls import LongPolls
from facespace.api.openapi import media, operation
from facespace.api.parameters import DEFAULT_LIMIT, Body, InPeriod, Limit, Offset
from facespace.api.routes.unknown import ENROLLING_REFUSALS, Force, Label
from facespace.service.monitoring import access_entry
from facespace.service.runtime.records import Page
from facespace.service.subjects.finding import reference
from facespace.service.text.names import checked_source
from facespace.service.visits import correcting, log
from facespace.service.visits.records import Visit

router = gallery_router("visits")

VisitId = Annotated[int, Path(ge=0, lt=2**63, description="The visit's id.", examples=[41])]

_TEACHING_REFUSALS = (*ENROLLING_REFUSALS, errors.PoorQuality, errors.NoFace)


class VisitCorrection(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"subject": "Ada Lovelace"}]})

    subject: str | None = Field(
        None, description="The subject is created if need be. Null takes the name off."
    )
    subject_id: str | None = Field(None, description="In place of `subject`.")
    learn: bool = Field(False, description="The visit's face becomes one of the subject's images.")
    force: Force = False


class StrangerOfVisit(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"label": "courier"}]})

    label: Label = None
    force: Force = False


class ManualVisit(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"subject": "Ada Lovelace"}]})

    subject: str | None = Field(None, description="The name of a subject who exists.")
    subject_id: str | None = Field(None, description="In place of `subject`.")
    source: str | None = Field(None, description="Which door or desk this is.")


async def _filter(
    period: InPeriod,
    subject_id: Annotated[str | None, Query(description="Only this subject's.")] = None,
    named: Annotated[bool | None, Query(description="Only those with a name, or without.")] = None,
    source: Annotated[str, Query(description="Only those at this source.")] = "",
    after: Annotated[
        int | None,
        Query(ge=0, lt=2**63, description="Only those logged after the visit with this id, or 0."),
    ] = None,
) -> log.Filter:
    place = checked_source(source)
    return log.Filter(
        subject_id or None, period.since, period.until, after, place, named, period.zone
    )


Wanted = Annotated[log.Filter, Depends(_filter)]


@router.get("/visits", **operation("read"))
async def list_visits(
    request: Request,
    access: InGallery,
    wanted: Wanted,
    wait: Annotated[
        float, Query(ge=0, le=3600, description="If there is none, seconds to wait for one.")
    ] = 0,
    order: Annotated[
        Literal["logged", "time"],
        Query(description="With `time`, the latest come first, whenever they were logged."),
    ] = "logged",
    limit: Limit = DEFAULT_LIMIT,
    offset: Offset = 0,
) -> Page[Visit]:
    """The logged visits, newest first. With `after`, oldest first, so that none is skipped.

    A visit is in a period if any part of it is.
    The log is empty unless the gallery has `keep_visits_days`.
    """
    polls: LongPolls = request.app.state.long_polls
    deadline = time.monotonic() + wait

    def look() -> tuple[int, Page[Visit]]:
        # The id is read first, so that a visit which is logged in between wakes the request.
        newest = log.newest_id(access.service, access.gallery) if wait else 0
        if wait and newest <= (wanted.after or 0):
            return newest, Page(items=[], total=0)
        return newest, log.page(
            access.service, access.gallery, wanted, limit, offset, by_time=order == "time"
        )

    while True:
        newest, page = await access.workload.call(look)
        left = deadline - time.monotonic()
        if page.total or left <= 0 or not await polls.wait(request, access.gallery, newest, left):
            if not page.items and (wait or wanted.after is not None):
                access_entry.note_nothing_shown()
            return page
        await authorize(request, key_of(request), "read", None)  # it may have been revoked since


@router.get(
    "/visits.csv",
    response_class=Response,
    **operation("read", answers=media("text/csv", "One row for each visit, in UTF-8.")),
)
async def download_visits(access: InGallery, wanted: Wanted) -> Response:
    """Every logged visit for a spreadsheet, oldest first. No name in it can run as a formula."""
    lines = log.as_csv(access.service, access.gallery, wanted)
    return await access.workload.download_csv(lines, "visits.csv")


@router.get("/visits/sources", **operation("read"))
def list_visit_sources(access: InGallery) -> Page[str]:
    """Every source that a logged visit has, in alphabetical order."""
    sources = log.sources(access.service, access.gallery)
    return Page(items=sources, total=len(sources))


@router.post("/visits/manual", status_code=201, **operation("write"))
def log_visit(access: InGallery, body: ManualVisit) -> Visit:
    """Log a visit by hand, for a subject whom no camera has named. It has no face or score."""
    who, source = reference(body.subject, body.subject_id), checked_source(body.source or "")
    return correcting.add_manual(access.service, access.gallery, who, source)


@router.get("/visits/{id}", **operation("read"))
def get_visit(access: InGallery, id: VisitId) -> Visit:
    """One logged visit."""
    return log.get(access.service, access.gallery, id)


@router.get(
    "/visits/{id}/picture",
    response_class=Response,
    **operation("read", answers=media("image/jpeg", "The face, with a margin.")),
)
def get_visit_picture(access: InGallery, id: VisitId) -> Response:
    """The visit's best face, which can be identified again. Bystanders are covered in grey."""
    return Response(log.picture(access.service, access.gallery, id), media_type="image/jpeg")


@router.patch("/visits/{id}", **operation("write", *_TEACHING_REFUSALS, errors.UnlikeOwn))
async def correct_visit(access: InGallery, id: VisitId, body: VisitCorrection) -> Visit:
    """Say whose visit it was. With `learn`, the gallery knows them better at that camera.

    Teaching is checked for mistakes as an enrollment is. Correcting the visit again undoes it, and
    so does deleting the image. The picture follows the setting for the visit's new kind.
    """
    given = body.model_dump(include={"subject", "subject_id"}, exclude_unset=True)
    who = None if set(given.values()) == {None} else reference(body.subject, body.subject_id)
    service, gallery = access.service, access.gallery
    with access.workload.slot() as slot:
        return await slot.run(
            correcting.correct, service, gallery, id, who, learn=body.learn, force=body.force
        )


@router.post("/visits/{id}/stranger", **operation("write", *_TEACHING_REFUSALS))
async def make_visit_a_strangers(
    access: InGallery, id: VisitId, body: StrangerOfVisit | None = None
) -> Visit:
    """Keep the visit's face as a known stranger. Correcting the visit again undoes that."""
    label, force = (body.label, body.force) if body else (None, False)
    with access.workload.slot() as slot:
        return await slot.run(
            correcting.make_stranger, access.service, access.gallery, id, label, force=force
        )


@router.delete("/visits/{id}", status_code=204, **operation("write"))
def delete_visit(access: InGallery, id: VisitId) -> None:
    """Erase a visit and its picture. An image that it was taught as stays the subject's."""
    correcting.delete(access.service, access.gallery, id)
