"""Unknown visitors."""

from typing import Annotated

from fastapi import Path, Query, Response
from pydantic import ConfigDict, Field

from facespace import errors
from facespace.api.access import InGallery, gallery_router
from facespace.api.openapi import media, operation
from facespace.api.parameters import DEFAULT_LIMIT, Body, Limit, Offset, ThumbnailSize
from facespace.service.runtime.records import EXAMPLE_ID, Page
from facespace.service.subjects.finding import reference
from facespace.service.subjects.records import Enrollment, KnownStranger
from facespace.service.unknown import erasure, visitors
from facespace.service.unknown.records import UnknownVisitor
from facespace.service.visits import naming

router = gallery_router("unknown visitors")

VisitorId = Annotated[str, Path(description="The visitor's id.", examples=[EXAMPLE_ID])]
Force = Annotated[bool, Field(description="Store it even if it looks like a mistake.")]
Label = Annotated[str | None, Field(description="A note, shown in the list of known strangers.")]

_ONE_FACE = "The id of one of the visitor's `faces`. By default, the best."
ENROLLING_REFUSALS = (errors.NetworksUnavailable, errors.ErasedMeanwhile, errors.LooksLikeOther)


class VisitorName(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"subject": "Ada Lovelace"}]})

    subject: str | None = Field(None, description="The subject is created if need be.")
    subject_id: str | None = Field(None, description="In place of `subject`.")
    faces: list[str] | None = Field(
        None,
        min_length=1,
        max_length=visitors.MAX_ENROLLED,
        description="The ids of the faces to enroll. By default, those of the latest listing.",
    )
    force: Force = False


class VisitorLabel(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"label": "courier"}]})

    label: Label = None
    face: str | None = Field(None, description=_ONE_FACE)
    force: Force = False


@router.get("/unknown", **operation("write", errors.NetworksUnavailable))
async def list_unknown_visitors(
    access: InGallery, limit: Limit = DEFAULT_LIMIT, offset: Offset = 0
) -> Page[UnknownVisitor]:
    """The people whom the gallery didn't know, those with the most visits first.

    There are none unless the gallery has `keep_unknown_days`.
    """
    with access.workload.slot(analysis=True) as slot:
        return await slot.run(visitors.page, access.service, access.gallery, limit, offset)


@router.get(
    "/unknown/{id}/thumbnail",
    response_class=Response,
    **operation("write", answers=media("image/jpeg", "The face.")),
)
async def get_unknown_thumbnail(
    access: InGallery,
    id: VisitorId,
    face: Annotated[str | None, Query(description=_ONE_FACE)] = None,
    size: ThumbnailSize = 160,
) -> Response:
    """A face of the visitor as a small JPEG."""
    with access.workload.slot() as slot:
        jpeg = await slot.run(visitors.thumbnail, access.service, access.gallery, id, face, size)
    return Response(jpeg, media_type="image/jpeg")


@router.post(
    "/unknown/{id}/name",
    status_code=201,
    **operation("write", *ENROLLING_REFUSALS, errors.UnlikeOwn),
)
async def name_unknown_visitor(access: InGallery, id: VisitorId, body: VisitorName) -> Enrollment:
    """Enroll the visitor's best faces, for a new subject or an existing one.

    Their logged visits get the name too, and their pictures then follow `keep_pictures_days`.
    A program that shows faces to a person should send the ids of those that it showed as `faces`.
    """
    who = reference(body.subject, body.subject_id)
    with access.workload.slot(analysis=True) as slot:
        return await slot.run(
            naming.name, access.service, access.gallery, id, who, body.faces, force=body.force
        )


@router.post("/unknown/{id}/stranger", status_code=201, **operation("write", *ENROLLING_REFUSALS))
async def make_known_stranger(
    access: InGallery, id: VisitorId, body: VisitorLabel | None = None
) -> KnownStranger:
    """Keep one of the visitor's faces as a known stranger, and erase the others.

    From then on the visitor is neither named nor listed here.
    """
    body = body or VisitorLabel.model_validate({})
    with access.workload.slot(analysis=True) as slot:
        return await slot.run(
            naming.make_stranger,
            access.service,
            access.gallery,
            id,
            body.label,
            body.face,
            force=body.force,
        )


@router.delete("/unknown/{id}", status_code=204, **operation("write"))
def delete_unknown_visitor(access: InGallery, id: VisitorId) -> None:
    """Erase the visitor's faces, and the logged visits that the faces were kept from."""
    erasure.delete_visitor(access.service, access.gallery, id)
