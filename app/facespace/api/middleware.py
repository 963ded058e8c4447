"""Gives every request an id, safe headers, a log line, metrics, and a 500 if it fails."""

import logging
import re
import time
import uuid

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facespace import errors
from facespace.api import problems
from facespace.service.monitoring import logs
from facespace.service.monitoring.metrics import Metrics

log = logging.getLogger(__name__)

_VALID_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_QUIET_ROUTES = {"/healthz", "/readyz"}
_SAFE_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_ENCODED_SLASH = errors.NotFound("No name holds a `/`, so there is nothing at this path.")
_UNEXPECTED = errors.Refusal("The server failed unexpectedly. Its log has this request's id.")


class RequestMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 0
        given_id = Headers(scope=scope).get("x-request-id", "")
        request_id = given_id if _VALID_REQUEST_ID.fullmatch(given_id) else uuid.uuid4().hex
        logs.request_id.set(request_id)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                for name, value in {**_SAFE_HEADERS, "x-request-id": request_id}.items():
                    headers.setdefault(name, value)
            await send(message)

        # The router sees the decoded path, where a slash inside a name would pick another route.
        smuggled = b"%2f" in scope["raw_path"].lower()
        try:
            answer = problems.respond_to(_ENCODED_SLASH) if smuggled else self._app
            await answer(scope, receive, send_with_headers)
        except Exception:
            log.exception("A request failed unexpectedly.")
            if not status:
                await problems.respond_to(_UNEXPECTED)(scope, receive, send_with_headers)
        self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's template, since the path itself holds names.
        route = getattr(scope.get("route"), "path", "unmatched")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.request_seconds.labels(method, route).observe(seconds)
        if status != 200 or route not in _QUIET_ROUTES:
            facts = {"method": method, "route": route, "status": status}
            log.info("request", extra={**facts, "milliseconds": round(1000 * seconds, 1)})
