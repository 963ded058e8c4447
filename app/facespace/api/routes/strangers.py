"""Known strangers."""

from fastapi import Request

from facespace import errors
from facespace.api import openapi
from facespace.api.access import InGallery, gallery_router
from facespace.api.forms import read_form
from facespace.api.openapi import FACE_REFUSALS, operation
from facespace.api.parameters import DEFAULT_LIMIT, Limit, Offset
from facespace.api.routes.images import ImageId
from facespace.api.routes.recognition import FACE_FIELD, FORCE_FIELD
from facespace.service import erasure
from facespace.service.runtime.records import Page
from facespace.service.subjects import enrollment, images
from facespace.service.subjects.records import KnownStranger

router = gallery_router("known strangers")

_FORM = openapi.form(
    ["image"],
    image=openapi.file_field("The photo that was given a wrong name. It is stored."),
    face=FACE_FIELD,
    force=FORCE_FIELD,
    label=openapi.text_field("A note, for keys of scope `write`.", "courier"),
)


@router.post(
    "/strangers",
    status_code=201,
    **operation("write", *FACE_REFUSALS, errors.ErasedMeanwhile, errors.LooksLikeOther, form=_FORM),
)
async def add_known_stranger(request: Request, access: InGallery) -> KnownStranger:
    """Say that a match was wrong. From now on, photos of this face stay unknown.

    A face that is as like a subject as their own photos are is refused, as it would lock them out.
    """
    service, gallery = access.service, access.gallery
    with access.workload.slot() as slot:
        form = await read_form(request)
        upload, face = form.upload("image"), form.whole_number("face")
        label, force = form.texts.get("label"), form.flag("force")
        photo = await slot.run(enrollment.examine, service, gallery, upload, face, stranger=True)
        return await access.workload.call(
            enrollment.enroll_stranger, service, gallery, label, photo, force=force
        )


@router.get("/strangers", **operation("write"))
def list_known_strangers(
    access: InGallery, limit: Limit = DEFAULT_LIMIT, offset: Offset = 0
) -> Page[KnownStranger]:
    """The known strangers, oldest first. Each one's `id` is also that of its image."""
    return images.strangers(access.service, access.gallery, limit, offset)


@router.delete("/strangers/{id}", status_code=204, **operation("write"))
def delete_known_stranger(access: InGallery, id: ImageId) -> None:
    """Erase a known stranger."""
    erasure.delete_image(access.service, access.gallery, id, stranger=True)
