"""Subjects by their id, in whichever gallery they are."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Annotated

from fastapi import Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from facespace import errors
from facespace.api.access import Authorized, KeyedRoute, keyed_router
from facespace.api.openapi import media, operation
from facespace.api.parameters import Body, ThumbnailSize
from facespace.api.routes.subjects import SubjectChange
from facespace.api.spooling import spool
from facespace.service import disclosure, erasure, subjects
from facespace.service.galleries import GalleryRow
from facespace.service.keys import Caller
from facespace.service.runtime.records import EXAMPLE_ID
from facespace.service.subjects import images
from facespace.service.subjects.finding import ById, at_least_one, galleries_with, only_one
from facespace.service.subjects.records import Subject


class _SubjectRoute(KeyedRoute):
    async def gallery_of(
        self, request: Request, caller: Caller, authorized: GalleryRow | None
    ) -> GalleryRow | None:
        """Find the subject's galleries now, so that a deletion during the upload wins.

        To a tied key, another gallery's subject is exactly like one that doesn't exist.
        """
        state, who = request.app.state, ById(request.path_params["id"])
        name = request.query_params.get("gallery")
        found: list[GalleryRow] = await state.workload.look_up(
            galleries_with, state.service, who, caller.gallery_id, name
        )
        request.state.holders = found
        return found[0] if len(found) == 1 else authorized


router = keyed_router("/v1/subjects", "subjects", _SubjectRoute)

Id = Annotated[str, Path(description="The subject's id.", examples=[EXAMPLE_ID])]
Which = Annotated[
    str | None, Query(description="Which gallery's, if an export took the subject to several.")
]
_PIECE_BYTES = 2**18


async def _holders(request: Request, gallery: Which = None) -> list[GalleryRow]:
    holders: list[GalleryRow] = request.state.holders
    return holders


Holders = Annotated[list[GalleryRow], Depends(_holders)]


class Merger(Body):
    into: str = Field(examples=[EXAMPLE_ID], description="The id of the subject that is kept.")


@router.get("/{id}", **operation("read"))
def get_subject_by_id(access: Authorized, id: Id, holders: Holders) -> Subject:
    """A subject and its images. If several galleries have the id, the first to get it answers."""
    return subjects.get(access.service, at_least_one(holders)[0], ById(id))


@router.get(
    "/{id}/thumbnail",
    response_class=Response,
    **operation("read", answers=media("image/jpeg", "The face, upright.")),
)
async def get_subject_thumbnail(
    access: Authorized, id: Id, holders: Holders, size: ThumbnailSize = 160
) -> Response:
    """The thumbnail of the subject's `first_image`."""
    gallery = at_least_one(holders)[0]
    with access.workload.slot() as slot:
        jpeg = await slot.run(images.first_thumbnail, access.service, gallery, id, size)
    return Response(jpeg, media_type="image/jpeg")


@router.patch(
    "/{id}", **operation("write", errors.AlreadyExists, errors.ErasedMeanwhile, errors.AmbiguousId)
)
def change_subject_by_id(
    request: Request, access: Authorized, id: Id, body: SubjectChange, holders: Holders
) -> Subject:
    """Change or rename a subject, or merge it into another."""
    return body.apply(request, access, only_one(holders), ById(id))


@router.post("/{id}/merge", **operation("write", errors.AmbiguousId))
def merge_subject(access: Authorized, id: Id, body: Merger, holders: Holders) -> Subject:
    """Give this subject's images and visits to another in the gallery, and return that one.

    That subject keeps its id, and one copy of a photo that both have. The other id is gone.
    """
    return subjects.merge_into(access.service, only_one(holders), ById(id), ById(body.into))


@router.delete("/{id}", status_code=204, **operation("write", errors.AmbiguousId))
def delete_subject_by_id(access: Authorized, id: Id, holders: Holders) -> None:
    """Erase a subject, as by name.

    If several galleries have the id, it is `ambiguous_id` until `gallery` chooses one.
    """
    erasure.delete_subject(access.service, only_one(holders), ById(id))


@router.get(
    "/{id}/export",
    response_class=Response,
    **operation("write", answers=media("application/zip", "All that is held on the person.")),
)
async def export_subject(access: Authorized, id: Id, holders: Holders) -> Response:
    """Everything that is held on one person, in every gallery that the key reaches.

    The zip has their record in `subject.json`, their photos as they were uploaded, thumbnails and
    features, and what imports, the log and the audit keep of them. If several galleries have the
    id, each gets a folder.
    """
    found = at_least_one(holders)
    with access.workload.slot(analysis=True) as slot, ExitStack() as on_failure:
        file = on_failure.enter_context(spool(access.service))
        await slot.run(disclosure.write_zip, access.service, found, ById(id), file)
        file.flush()
        when_sent = on_failure.pop_all()

    def pieces() -> Iterator[bytes]:
        with when_sent:
            file.seek(0)
            yield from iter(partial(file.read, _PIECE_BYTES), b"")

    headers = {
        "Content-Disposition": 'attachment; filename="personal-data.zip"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(pieces(), headers=headers, media_type="application/zip")
