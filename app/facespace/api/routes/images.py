"""Stored images."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Path, Query, Request, Response
from pydantic import Field

from facespace import errors
from facespace.api.access import InGallery, gallery_router
from facespace.api.forms import read_form
from facespace.api.openapi import PHOTO_REFUSALS, file_field, form, media, operation
from facespace.api.parameters import Body, ThumbnailSize
from facespace.service import erasure
from facespace.service.runtime.records import EXAMPLE_ID, Page
from facespace.service.subjects import images, moving
from facespace.service.subjects.finding import reference
from facespace.service.subjects.records import MovedImage, StoredCopy
from facespace.service.text.names import displayable
from facespace.vision import media_type

router = gallery_router("images")

ImageId = Annotated[str, Path(description="The image's id.", examples=[EXAMPLE_ID])]
_PHOTO_FORM = form(["image"], image=file_field("A photo. It is neither stored nor logged."))


@router.get(
    "/images/{id}",
    response_class=Response,
    **operation("write", answers=media("image/*", "The bytes that were uploaded.")),
)
async def get_image(access: InGallery, id: ImageId) -> Response:
    """An enrolled image, exactly as it was uploaded."""
    image, content = await access.workload.call(images.original, access.service, access.gallery, id)
    disposition = f"attachment; filename*=UTF-8''{quote(displayable(image.filename), safe='')}"
    headers = {"Content-Disposition": disposition}
    return access.workload.download(content, media_type(content), headers)


@router.get(
    "/images/{id}/thumbnail",
    response_class=Response,
    **operation("read", answers=media("image/jpeg", "The face, upright.")),
)
async def get_thumbnail(
    access: InGallery,
    id: ImageId,
    size: ThumbnailSize = 160,
) -> Response:
    """The enrolled face as a small JPEG, whatever format the image has."""
    with access.workload.slot() as slot:
        jpeg = await slot.run(images.thumbnail, access.service, access.gallery, id, size)
    return Response(jpeg, media_type="image/jpeg")


@router.post("/images/search", **operation("write", form=_PHOTO_FORM))
async def find_copies(request: Request, access: InGallery) -> Page[StoredCopy]:
    """Every stored image that has exactly these bytes, with the face that was enrolled from it."""
    with access.workload.slot() as slot:
        photo = (await read_form(request)).upload("image").content
        return await slot.run(images.copies, access.service, access.gallery, photo)


@router.post(
    "/preview",
    response_class=Response,
    **operation(
        "identify",
        *PHOTO_REFUSALS,
        form=_PHOTO_FORM,
        answers=media("image/jpeg", "The photo, upright."),
    ),
)
async def preview_photo(
    request: Request,
    access: InGallery,
    size: Annotated[int, Query(ge=16, le=2048, description="The long side, in pixels.")] = 2048,
) -> Response:
    """Any photo as a JPEG to draw boxes on, for a browser that can't show its format."""
    with access.workload.slot() as slot:
        photo = (await read_form(request)).upload("image").content
        jpeg = await slot.run(images.preview, access.service, photo, size)
    return Response(jpeg, media_type="image/jpeg")


@router.delete("/images/{id}", status_code=204, **operation("write"))
def delete_image(access: InGallery, id: ImageId) -> None:
    """Erase an image. Its subject stays, even with no image left."""
    erasure.delete_image(access.service, access.gallery, id)


class Move(Body):
    subject: str | None = Field(
        None, examples=["Ada Lovelace"], description="Who is created if need be."
    )
    subject_id: str | None = Field(None, examples=[None], description="In place of `subject`.")


@router.patch("/images/{id}", **operation("write", errors.AlreadyExists, errors.ErasedMeanwhile))
def move_image(access: InGallery, id: ImageId, body: Move) -> MovedImage:
    """Give an image to another subject. Moving a known stranger's makes them that subject.

    The image keeps its id, unless the subject has that photo already. A move is never questioned.
    """
    to = reference(body.subject, body.subject_id)
    return moving.move_image(access.service, access.gallery, id, to)
