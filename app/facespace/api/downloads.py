"""Files sent in pieces, so that the server knows how long a slow client keeps one in memory."""

from collections.abc import Callable

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

_PIECE_BYTES = 2**18


class DownloadResponse(Response):
    def __init__(
        self,
        content: bytes,
        media_type: str,
        headers: dict[str, str] | None,
        when_sent: Callable[[], None],
    ) -> None:
        super().__init__(content, headers=headers, media_type=media_type)
        self._when_sent = when_sent

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            for start in range(0, len(self.body), _PIECE_BYTES):
                piece = self.body[start : start + _PIECE_BYTES]
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body"})
        finally:
            self.body = b""
            self._when_sent()
