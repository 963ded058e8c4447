"""Routes that need a key. It is checked before any of the body is read."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from inspect import iscoroutinefunction
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import Message

from facespace.api import options
from facespace.api.bodies import MAX_JSON_BYTES, MERGE_PATCH, media_type_of, read_body
from facespace.api.forms import refuse_any_field
from facespace.api.workload import Share, Workload
from facespace.errors import NotFound, Unauthorized
from facespace.service import keys
from facespace.service.galleries import GalleryRow
from facespace.service.galleries.deletions import under_way
from facespace.service.runtime.service import Service
from facespace.service.runtime.switches import repeated_after_switch

SCOPE_FIELD = "x-scope"


@dataclass(frozen=True)
class Access:
    """A request whose key was accepted."""

    service: Service
    workload: Share
    caller: keys.Caller


@dataclass(frozen=True)
class GalleryAccess(Access):
    gallery: GalleryRow


class KeyedRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        # An async route does its work through its share of the workload, which repeats it.
        work = endpoint if iscoroutinefunction(endpoint) else repeated_after_switch(endpoint)
        super().__init__(path, work, **options)

    async def gallery_of(
        self, request: Request, caller: keys.Caller, authorized: GalleryRow | None
    ) -> GalleryRow | None:
        """The gallery that the request works on, as it is when the request begins.

        By default that is the one in the path, or else the one that the key is tied to.
        """
        return authorized

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        # A route without a scope raises KeyError at import, so none is left open by mistake.
        scope: keys.Scope = (self.openapi_extra or {})[SCOPE_FIELD]
        on_a_thread = not iscoroutinefunction(self.endpoint)
        parameters, fields = options.query_parameters(self), options.form_fields(self)

        async def authorize_then_handle(request: Request) -> Response:
            caller, gallery = await authorize(
                request, key_of(request), scope, request.path_params.get("gallery")
            )
            if self.path.startswith("/v1/"):  # scrapers of /metrics may add what they like
                for name in request.query_params:
                    options.require_known("query parameter", name, parameters)
            gallery = await self.gallery_of(request, caller, gallery)
            request.state.caller, request.state.gallery = caller, gallery
            request.state.form_fields = fields
            async with admitted(request, self.name, scope, caller, gallery) as share:
                if self.body_field:
                    request = await _with_json_body(request)
                elif not fields:
                    await refuse_any_field(request)
                async with share.database_turn() if on_a_thread else nullcontext():
                    return await handle(request)

        async def scrub_before_404(request: Request) -> Response:
            """A deletion that is repeated must not hide that the first one's bytes are on disk."""
            try:
                return await authorize_then_handle(request)
            except NotFound:
                await run_in_threadpool(request.app.state.service.scrub)
                raise

        return scrub_before_404 if "DELETE" in (self.methods or ()) else authorize_then_handle


async def authorize(
    request: HTTPConnection, key: str, scope: keys.Scope, gallery_name: str | None
) -> keys.Authorization:
    workload: Workload = request.app.state.workload
    arguments = (request.app.state.service, key, scope, gallery_name)
    return keys.cached_authorization(*arguments) or await workload.look_up(
        keys.authorize, *arguments
    )


@asynccontextmanager
async def admitted(
    request: Request,
    action: str,
    scope: keys.Scope,
    caller: keys.Caller,
    gallery: GalleryRow | None,
) -> AsyncIterator[Share]:
    """Run a request whose key was accepted, from /v1, a WebSocket or CompreFace's routes.

    All that the request uses is on its client's account, and it gets an entry in the access log. If
    it could add someone who is deleted meanwhile, tombstones are kept for as long as it runs.
    """
    state = request.app.state
    adds = scope != "identify" and request.method in ("POST", "PUT", "PATCH")
    with (
        state.workload.admit(caller.key_id, gallery.id if gallery else None) as share,
        under_way(state.service, gallery) if adds and gallery else nullcontext(),
    ):
        request.state.share = share
        async with state.access_logger.logged(action, scope, caller, gallery):
            yield share


def keyed_router(prefix: str, tag: str, route_class: type[KeyedRoute] = KeyedRoute) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=route_class, redirect_slashes=False)


def gallery_router(tag: str) -> APIRouter:
    return keyed_router("/v1/galleries/{gallery}", tag)


def key_of(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    key = token if scheme.lower() == "bearer" else request.headers.get("x-api-key", "")
    if not key.strip():
        raise Unauthorized("Send a key, as `Authorization: Bearer KEY` or `X-API-Key: KEY`.")
    return key.strip()


async def _with_json_body(request: Request) -> Request:
    """The request with its body read under a limit, and taken for JSON whatever it declares."""
    body = await read_body(request, MAX_JSON_BYTES)
    if media_type_of(request) != MERGE_PATCH:
        MutableHeaders(scope=request.scope)["content-type"] = "application/json"

    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    return Request(request.scope, replay)


async def _access(request: Request) -> Access:
    return Access(request.app.state.service, request.state.share, request.state.caller)


async def _untied_access(request: Request) -> Access:
    """Refuse a tied key, since the route is about the whole server."""
    request.state.caller.require_reach(None)
    return await _access(request)


async def _gallery_access(
    request: Request,
    gallery: Annotated[str, Path(description="The gallery's name.", examples=["club"])],
) -> GalleryAccess:
    own = request.state
    return GalleryAccess(request.app.state.service, own.share, own.caller, own.gallery)


Authorized = Annotated[Access, Depends(_access)]
Untied = Annotated[Access, Depends(_untied_access)]
InGallery = Annotated[GalleryAccess, Depends(_gallery_access)]
