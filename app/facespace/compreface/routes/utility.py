"""What clients ask to learn the limits, or whether the server is up.

Health checks send no key, so both answers are constants, which say nothing of this server's data.
"""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from facespace.compreface.endpoints import Endpoint
from facespace.compreface.faults import Cause, Fault
from facespace.compreface.uploads import MAX_ENCODED_FILE_BYTES
from facespace.errors import DatabaseUnavailable
from facespace.service.background.status import count_unfinished
from facespace.service.features.enrollable import MAX_FILE_BYTES


async def config(_: Request) -> Response:
    limits = {"clientMaxFileSize": MAX_FILE_BYTES, "clientMaxBodySize": MAX_ENCODED_FILE_BYTES}
    return JSONResponse(limits)


async def consistence(request: Request) -> Response:
    """OK whenever the database answers, since stale features recompute themselves."""
    try:
        await request.app.state.workload.look_up(count_unfinished, request.app.state.service)
    except DatabaseUnavailable:
        raise Fault(Cause.UNAVAILABLE, "The database is unavailable.") from None
    return JSONResponse(
        {
            "status": "OK",
            "dbIsInconsistent": False,
            "demoFaceCollectionIsInconsistent": False,
            "saveImagesToDB": True,
        }
    )


routes = [
    Endpoint(method, path, answer)
    for path, answer in [("/config", config), ("/consistence/status", consistence)]
    for method in ("GET", "HEAD")  # `wget --spider`, a common health check, sends HEAD
]
