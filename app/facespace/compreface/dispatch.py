"""Takes every request under the prefix, so that none gets a reply in our own API's form."""

import logging
from collections.abc import Sequence

from starlette.datastructures import URLPath
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Match, NoMatchFound
from starlette.types import ASGIApp, Receive, Scope, Send

from facespace.compreface.endpoints import PREFIX, Endpoint
from facespace.compreface.faults import Cause, Fault
from facespace.errors import Refusal

log = logging.getLogger(__name__)

# Any page may call, as with CompreFace. A browser adds no key by itself, so a page can do only
# what the key that it already holds allows.
_CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "*"}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE",
    "Access-Control-Allow-Headers": "x-api-key, authorization, content-type, *",
    "Access-Control-Max-Age": "7200",
}
_NO_ROUTE = "No route has this method and path. docs/compreface.md lists those that are served."
_UNEXPECTED = "The server failed unexpectedly. Its log has this reply's X-Request-Id."


def _is_ours(scope: Scope) -> bool:
    return scope["type"] == "http" and f"{scope['path']}/".startswith(f"{PREFIX}/")


class Dispatcher(BaseRoute):
    """FastAPI's own routes would bring its error format, body parsing and OpenAPI entries."""

    path = f"{PREFIX}/*"  # what is logged when no endpoint is meant

    def __init__(self, endpoints: Sequence[Endpoint]) -> None:
        self.endpoints = endpoints

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return (Match.FULL, {"route": self}) if _is_ours(scope) else (Match.NONE, {})

    def url_path_for(self, name: str, /, **path_params: object) -> URLPath:
        raise NoMatchFound(name, path_params)

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(scope, receive)
        except Fault as fault:
            response = fault.response()
        except Refusal as refusal:
            response = Fault.of(refusal).response()
        except Exception:
            log.exception("A request failed unexpectedly.")
            response = Fault(Cause.UNEXPECTED, _UNEXPECTED).response()
        response.headers.update(_CORS)
        await response(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive) -> Response:
        if scope["method"] == "OPTIONS":
            return Response(status_code=204, headers=_PREFLIGHT)
        path = scope["path"].removesuffix("/")
        for endpoint in self.endpoints:
            if endpoint.method == scope["method"] and (found := endpoint.pattern.fullmatch(path)):
                scope.update(route=endpoint, path_params=found.groupdict())
                return await endpoint.answer(Request(scope, receive))
        raise Fault(Cause.NO_ROUTE, _NO_ROUTE)


class EncodedSlashes:
    """Sends a path with `%2F` to no route, so that its 404 has CompreFace's form and not ours."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if _is_ours(scope) and b"%2f" in scope["raw_path"].lower():
            scope = {**scope, "path": PREFIX, "raw_path": PREFIX.encode()}
        await self._app(scope, receive, send)
