"""Refusals as RFC 9457 problem documents."""

import json
from collections.abc import Sequence
from http import HTTPMethod, HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.routing import Match

from facespace import errors
from facespace.service.subjects.records import Evidence
from facespace.service.text.names import printable

MEDIA_TYPE = "application/problem+json"
STATUS: dict[type[errors.Refusal], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.AlreadyExists: 409,
    errors.ErasedMeanwhile: 409,
    errors.LooksLikeOther: 409,
    errors.UnlikeOwn: 409,
    errors.AmbiguousId: 409,
    errors.ModelErased: 409,
    errors.Cancelled: 409,
    errors.TooLarge: 413,
    errors.ExceedsMemory: 413,
    errors.UnsupportedImage: 415,
    errors.UnsupportedVideo: 415,
    errors.InvalidRequest: 422,
    errors.InvalidParams: 422,
    errors.DamagedImage: 422,
    errors.DamagedVideo: 422,
    errors.NoFace: 422,
    errors.MultipleFaces: 422,
    errors.PoorQuality: 422,
    errors.CannotTrain: 422,
    errors.NetworksUnavailable: 503,
    errors.InvalidNetwork: 503,
    errors.Overloaded: 503,
    errors.MemoryBusy: 503,
    errors.DatabaseUnavailable: 503,
    errors.DiskFull: 503,
    errors.ErasurePending: 503,
    errors.Interrupted: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}
_MAX_FAULTS_LISTED = 5


class Problem(BaseModel):
    """Some problems add facts, such as `filename`, `boxes` or `job`."""

    model_config = ConfigDict(extra="allow")

    type: str = Field(examples=["about:blank"])
    title: str = Field(description="The status, in words.")
    status: int
    code: str = Field(description="Stable, for programs to act on.")
    detail: str = Field(description="The cause and the cure, for people.")


class Conflict(Evidence, Problem):
    """A 409. With the code `looks_like_other` or `unlike_own`, it carries the evidence."""


def document(status: int, code: str, detail: str, **facts: Any) -> dict[str, Any]:
    title = HTTPStatus(status).phrase
    return dict(type="about:blank", title=title, status=status, code=code, detail=detail, **facts)


def respond(status: int, code: str, detail: str, **facts: Any) -> Response:
    body = json.dumps(document(status, code, detail, **facts))
    return Response(body, status, _HEADERS.get(status), MEDIA_TYPE)


def document_of(refusal: errors.Refusal) -> dict[str, Any]:
    return document(STATUS.get(type(refusal), 500), refusal.code, refusal.detail, **refusal.facts)


def respond_to(refusal: errors.Refusal) -> Response:
    return respond(STATUS.get(type(refusal), 500), refusal.code, refusal.detail, **refusal.facts)


def invalid(faults: Sequence[Any]) -> errors.InvalidRequest:
    """One refusal that describes pydantic's validation errors."""
    return errors.InvalidRequest(" ".join(map(_describe, faults[:_MAX_FAULTS_LISTED])))


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.Refusal)
    async def refused(_: Request, refusal: errors.Refusal) -> Response:
        return respond_to(refusal)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        return respond_to(invalid(error.errors()))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        if error.status_code == HTTPStatus.NOT_FOUND:
            return respond_to(errors.NotFound("There is no such route. /docs lists them all."))
        if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            detail = "The route doesn't take this method. /docs lists those that it does."
            response = respond(error.status_code, "method_not_allowed", detail)
            response.headers["Allow"] = _allowed_methods(request) or "GET, HEAD"  # static files
            return response
        return respond_to(errors.InvalidRequest("The body is not JSON in UTF-8. Send it as that."))


def _allowed_methods(request: Request) -> str:
    """The `Allow` header. Starlette would list only the methods of the path's first route."""

    def is_routed(method: str) -> bool:
        scope = {**request.scope, "method": method}
        return any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)

    if is_routed(request.method):
        return ""
    return ", ".join(filter(is_routed, HTTPMethod))


def _describe(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}."
    field = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return printable(f"`{field[:100]}`: {message}.")
