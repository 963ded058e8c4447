"""Lets pages of the listed origins call /v1 from a browser."""

from collections.abc import Collection

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send


class CrossOriginMiddleware:
    """For /v1 alone. CompreFace's routes have their own rule, and the rest is for no other page."""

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
