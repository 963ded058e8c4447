"""Request bodies, read in pieces under a limit."""

import asyncio
import io
from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect, Request

from facespace.api.workload import Share
from facespace.errors import InvalidRequest, TooLarge

ANY_BYTES = "application/octet-stream"
MERGE_PATCH = "application/merge-patch+json"
MAX_JSON_BYTES = 2**20
MAX_REQUEST_BYTES = 200 * 2**20
_IDLE_SECONDS = 30


def media_type_of(request: Request) -> str:
    """The body's media type. Empty without a body, as some clients always send a Content-Type."""
    headers = request.headers
    if "transfer-encoding" not in headers and not int(headers.get("content-length", 0)):
        return ""
    return headers.get("content-type", ANY_BYTES).partition(";")[0].strip().lower()


async def chunks(request: Request, limit: int, *, in_memory: bool = True) -> AsyncIterator[bytes]:
    """The body in pieces. The limit is checked on Content-Length first, then as bytes arrive.

    Only bytes that have arrived count against the server's memory, since declaring costs nothing.
    """
    share: Share = request.state.share
    fits = share.whole.bodies.for_one_client if in_memory else limit

    def check(n_bytes: int) -> None:
        if n_bytes > limit:
            raise TooLarge(
                f"This request may have {limit >> 20} MB at most. Send fewer or smaller files."
            )
        if n_bytes > fits:
            raise TooLarge(
                f"The server's memory allows a request of {fits >> 20} MB at most. Send fewer or "
                "smaller files, or give Facespace more memory (FACESPACE_MEMORY_MB)."
            )

    check(int(request.headers.get("content-length", 0)))
    received, stream = 0, request.stream()
    while True:
        try:
            async with asyncio.timeout(_IDLE_SECONDS):
                chunk = await anext(stream, None)
        except (TimeoutError, ClientDisconnect):
            raise InvalidRequest("The body stopped arriving. Send the request again.") from None
        if chunk is None:
            return
        received += len(chunk)
        check(received)
        if in_memory:
            share.buffer(len(chunk))
        yield chunk


async def read_body(request: Request, limit: int) -> bytes:
    body = io.BytesIO()  # joining the pieces would hold the body twice
    async for chunk in chunks(request, limit):
        body.write(chunk)
    return body.getvalue()
