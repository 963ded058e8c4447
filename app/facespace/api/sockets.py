"""WebSocket connections, whose bytes are counted as they arrive, like those of a request's body."""

import asyncio
from collections.abc import Callable
from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from facespace.errors import Overloaded, Refusal, Unauthorized

MAX_GREETING_BYTES = 4096
MAX_KEYLESS = 128
NO_GREETING = 'Send {"key": "KEY"} as the first message, within 5 seconds and 4 kB.'
_FRAMING_BYTES = 16


class Socket(WebSocketsSansIOProtocol):
    """uvicorn's protocol would buffer a whole message for anyone, before its key is known.

    A route finds this object in its `state.socket`. If the bytes of a message are refused, the
    route receives the `refusal` in the message's place.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.app_state = {"socket": self}
        self.close_timeout = 1.0
        self._count: Callable[[int], None] = self._count_greeting
        self._greeting_bytes = 0
        self._refused = False

    def admit(self, count: Callable[[int], None]) -> None:
        """From now on, `count` is told of all bytes that arrive, and may refuse them."""
        self._count = count
        _keyless.pop(self, None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        _keyless[self] = None
        if len(_keyless) > MAX_KEYLESS:
            # The oldest goes, since a client that has a key sends it at once.
            oldest = next(iter(_keyless))
            oldest._refuse(Overloaded("Too many sockets have yet to send their key. Try again."))

    def connection_lost(self, exc: Exception | None) -> None:
        _keyless.pop(self, None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        counts = self.handshake_initiated
        super().data_received(data)
        try:
            if counts:
                self._count(len(data))
        except Refusal as refusal:
            self._refuse(refusal)

    def pause_writing(self) -> None:
        """Answers are small, so a client that lets them fill every buffer has stopped reading."""
        self.transport.abort()

    async def receive(self) -> Any:
        """Reads only while the route waits for a message, so that frames can't pile up."""
        if self.read_paused and self.queue.empty():
            self.read_paused = False
            self.transport.resume_reading()
        return await self.queue.get()

    def _count_greeting(self, n_bytes: int) -> None:
        # Once a message is whole, reading has paused, and the route checks that message's size.
        self._greeting_bytes += n_bytes
        if not self.read_paused and self._greeting_bytes > MAX_GREETING_BYTES + _FRAMING_BYTES:
            raise Unauthorized(NO_GREETING)

    def _refuse(self, refusal: Refusal) -> None:
        self._refused = True
        _keyless.pop(self, None)
        message: Any = {"type": "websocket.receive", "refusal": refusal}
        self.queue.put_nowait(message)


_keyless: dict[Socket, None] = {}
