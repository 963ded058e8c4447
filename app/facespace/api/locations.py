"""Our own addresses, as a client sees them through a proxy that adds a path prefix."""

import re

from starlette.requests import Request

_PREFIX = re.compile(r"(/[\w.~%-]+)+/?", re.ASCII)  # so it can't name another host
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")


def location(request: Request, path: str) -> str:
    prefix = request.headers.get("x-forwarded-prefix", "")
    if _PREFIX.fullmatch(prefix):
        return prefix.removesuffix("/") + path
    if any(name.startswith(_PROXY_HEADERS) for name in request.headers):
        # The prefix is unknown, but a relative address holds under any.
        depth: int = request.scope["raw_path"].count(b"/") - 1
        return "../" * depth + path.removeprefix("/")
    return path
