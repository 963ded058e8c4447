"""Lets pages of the listed origins call /v1 from a browser."""

from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from facespace.errors import Forbidden


def require_origin(headers: Headers, origins: Collection[str]) -> None:
    """Refuse a WebSocket of an unlisted page. Browsers open one without asking first."""
    origin, hosts = headers.get("origin"), (headers.get("host"), headers.get("x-forwarded-host"))
    if origin and origin.partition("://")[2] not in hosts and not {origin, "*"} & {*origins}:
        raise Forbidden(
            "Pages of this origin may not call the server. List it in FACESPACE_CORS_ORIGINS or, "
            "if the page is the server's own, make the proxy pass on the Host header."
        )


class CrossOriginMiddleware:
    """Only /v1 is shared. CompreFace's routes have their own rule, and the rest is private."""

    def __init__(self, app: ASGIApp, origins: Collection[str]) -> None:
        self._app = app
        self._shared = CORSMiddleware(
            app,
            allow_origins=origins,
            allow_methods=["GET", "POST", "PATCH", "DELETE"],
            allow_headers=["Authorization", "X-API-Key", "X-Request-ID"],
            allow_private_network=True,  # a public page may call a server at home
            expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-ID"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._shared if scope["path"].startswith("/v1/") else self._app
        await app(scope, receive, send)
