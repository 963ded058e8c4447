"""Subjects."""

from starlette.responses import JSONResponse, Response

from facespace.compreface.endpoints import Call, Endpoints
from facespace.compreface.faults import Cause, Fault, reported_as
from facespace.compreface.inputs import ClientInput, new_name, read_json
from facespace.errors import NotFound
from facespace.service import erasure, subjects

routes = Endpoints()


class NameBody(ClientInput):
    subject: str = ""


@routes.add("POST", "/recognition/subjects", "write")
async def add_subject(call: Call) -> Response:
    name = await _name_in_body(call)
    subject = await call.workload.call(subjects.create, call.service, call.gallery, name)
    return JSONResponse({"subject": subject.name}, 201)


@routes.add("GET", "/recognition/subjects", "read")
async def list_subjects(call: Call) -> Response:
    names = await call.workload.call(subjects.names, call.service, call.gallery)
    return JSONResponse({"subjects": names})


@routes.add("PUT", "/recognition/subjects/{subject}", "write")
async def rename_subject(call: Call) -> Response:
    name, wanted = _name_in_path(call), await _name_in_body(call)
    if wanted != name:
        with reported_as(NotFound, Cause.NO_SUBJECT):
            await call.workload.call(
                subjects.update, call.service, call.gallery, name, name=wanted, merge=True
            )
    return JSONResponse({"updated": wanted != name})


@routes.add("DELETE", "/recognition/subjects/{subject}", "write")
async def delete_subject(call: Call) -> Response:
    name = _name_in_path(call)
    with reported_as(NotFound, Cause.NO_SUBJECT):
        subject = await call.workload.call(erasure.delete_subject, call.service, call.gallery, name)
    return JSONResponse({"subject": subject.name})


@routes.add("DELETE", "/recognition/subjects", "admin")
async def delete_all_subjects(call: Call) -> Response:
    # A client that sends `?subject=Ada` means to erase one subject, not all of them.
    if call.request.scope["query_string"]:
        raise Fault(
            Cause.INVALID,
            "This route erases every subject, and takes no query. To erase one, put its "
            "percent-encoded name in the path.",
        )
    count = await call.workload.call(erasure.empty_gallery, call.service, call.gallery)
    return JSONResponse({"deleted": count})


async def _name_in_body(call: Call) -> str:
    """CompreFace also takes a bare JSON string, which is what the .NET SDK renames with."""
    body = await read_json(call.request)
    return new_name(body if isinstance(body, str) else NameBody.of(body).subject)


def _name_in_path(call: Call) -> str:
    return str(call.request.path_params["subject"])
