"""A subject's stored images, which CompreFace calls faces or examples."""

import math

from pydantic import Field
from starlette.responses import JSONResponse, Response

from facespace.compreface.detection import Options
from facespace.compreface.endpoints import Call, Endpoints
from facespace.compreface.faults import Cause, Fault, reported_as
from facespace.compreface.inputs import (
    ClientInput,
    new_name,
    query_of,
    read_json,
    subject_parameter,
)
from facespace.compreface.uploads import read_photos
from facespace.errors import NotFound
from facespace.service import erasure
from facespace.service.runtime.records import Page
from facespace.service.subjects import enrollment, images

routes = Endpoints()

_MAX_PAGE_SIZE = 2000


class Listing(ClientInput):
    page: int = Field(0, ge=0, lt=2**31)
    size: int = Field(20, ge=1)
    subject: str | None = None


@routes.add("POST", "/recognition/faces", "write")
async def add_face(call: Call) -> Response:
    service, gallery = call.service, call.gallery
    with call.workload.slot() as slot:
        sent = await read_photos(call.request, slot, "file")
        name, options = new_name(subject_parameter(sent.parameters)), Options.of(sent.parameters)
        photo = await slot.run(enrollment.examine, service, gallery, sent.photos[0])
        options.confident_faces([photo.face])
        enrolled = await call.workload.call(
            enrollment.enroll, service, gallery, name, [photo], force=True
        )
    return JSONResponse(_example(enrolled.images[0].id, name), 201)


@routes.add("GET", "/recognition/faces", "read")
async def list_faces(call: Call) -> Response:
    listing = Listing.of(query_of(call.request))
    size = min(listing.size, _MAX_PAGE_SIZE)
    offset = min(listing.page * size, 2**31 - 1)
    try:
        page = await call.workload.call(
            images.page, call.service, call.gallery, size, offset, listing.subject
        )
    except NotFound:
        page = Page(items=[], total=0)
    return JSONResponse(
        {
            "faces": [_example(image.id, image.subject) for image in page.items],
            "page_number": listing.page,
            "page_size": size,
            "total_pages": math.ceil(page.total / size),
            "total_elements": page.total,
        }
    )


@routes.add("DELETE", "/recognition/faces", "write")
async def delete_faces_of_subject(call: Call) -> Response:
    name = subject_parameter(query_of(call.request))
    try:
        subject = await call.workload.call(erasure.delete_subject, call.service, call.gallery, name)
    except NotFound:
        return JSONResponse({"deleted": 0})
    return JSONResponse({"deleted": subject.image_count})


@routes.add("DELETE", "/recognition/faces/{image_id}", "write")
async def delete_face(call: Call) -> Response:
    with reported_as(NotFound, Cause.NO_IMAGE):
        image = await call.workload.call(
            erasure.delete_image, call.service, call.gallery, call.image_id, stranger=False
        )
    return JSONResponse(_example(image.uuid, image.subject_name))


@routes.add("POST", "/recognition/faces/delete", "write")
async def delete_faces(call: Call) -> Response:
    ids = await read_json(call.request)
    if not isinstance(ids, list) or not all(isinstance(each, str) for each in ids):
        raise Fault(Cause.INVALID, "The body must be a JSON array of image ids.")
    # Limited, because the ids are looked up under the gallery's write lock.
    if len(ids) > _MAX_PAGE_SIZE:
        raise Fault(Cause.TOO_LARGE, f"Send {_MAX_PAGE_SIZE} ids at most in one request.")
    deleted = await call.workload.call(
        erasure.delete_images, call.service, call.gallery, [each.lower() for each in ids]
    )
    return JSONResponse([_example(image.uuid, image.subject_name) for image in deleted])


@routes.add("GET", "/recognition/faces/{image_id}/img", "write")
async def download_face(call: Call) -> Response:
    with reported_as(NotFound, Cause.NO_IMAGE):
        image, content = await call.workload.call(
            images.original, call.service, call.gallery, call.image_id
        )
    if image.is_stranger:
        raise Fault(Cause.NO_IMAGE, "The gallery has no subject's image with that id.")
    return call.workload.download(content, "application/octet-stream")


def _example(image_id: str, subject: str | None) -> dict[str, str | None]:
    return {"image_id": image_id, "subject": subject}
