"""What clients ask to learn the limits, or whether the server is up."""

from starlette.responses import JSONResponse, Response

from facespace.compreface.endpoints import Call, Endpoints
from facespace.compreface.uploads import MAX_ENCODED_FILE_BYTES
from facespace.service.features.enrollable import MAX_FILE_BYTES

routes = Endpoints()


@routes.add("GET", "/config", "identify")
async def config(_: Call) -> Response:
    limits = {"clientMaxFileSize": MAX_FILE_BYTES, "clientMaxBodySize": MAX_ENCODED_FILE_BYTES}
    return JSONResponse(limits)


@routes.add("GET", "/consistence/status", "identify")
async def consistence(_: Call) -> Response:
    """Always OK: checking the key proved the database, and stale features recompute themselves."""
    return JSONResponse(
        {
            "status": "OK",
            "dbIsInconsistent": False,
            "demoFaceCollectionIsInconsistent": False,
            "saveImagesToDB": True,
        }
    )
