"""Connections that ask for nothing are closed, so that they can't use up the server's files."""

import asyncio
import re
import sys
from contextlib import suppress
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_CONNECTIONS = 4096
MAX_HEAD_BYTES = 64 * 2**10
FIRST_REQUEST_SECONDS = 10
# Longer than the usual proxy's, which could otherwise send a request into a closing connection.
KEEP_ALIVE_SECONDS = 75
# Anywhere else, the wish for a WebSocket is ignored, and the request gets its usual answer.
_SOCKET_PATH = re.compile(rb"/v1/galleries/[^/?]+/visits/stream($|\?)")


def connection_limit() -> int:
    """Raises the process's limit on open files, and keeps a quarter of them for other uses."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    def usable(limit: int) -> int:
        wanted = 2 * MAX_CONNECTIONS
        return wanted if limit == resource.RLIM_INFINITY else min(limit, wanted)

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if usable(soft) < usable(hard):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (usable(hard), hard))
            soft = usable(hard)
    return min(MAX_CONNECTIONS, usable(soft) * 3 // 4)


def guarded_protocol(limit: int) -> type[asyncio.Protocol]:
    """uvicorn's protocol, for a server that holds `limit` connections at most.

    uvicorn times a connection out only after an answer, and any single byte stops that timer.
    Here a connection is idle until a request's whole head has come, and also while its client
    doesn't read. A full server drops the one that has been idle for longest.
    """
    idle: dict[Any, asyncio.TimerHandle] = {}

    class Guarded(HttpToolsProtocol):
        _head_bytes: int | None = None  # None unless a head is arriving

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._begin_idling(FIRST_REQUEST_SECONDS)
            if len(self.connections) > limit:
                next(iter(idle))._drop()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_idling()
            super().connection_lost(exc)

        def on_message_begin(self) -> None:
            super().on_message_begin()
            self._head_bytes = 0

        def data_received(self, data: bytes) -> None:
            # The piece in which a head begins is not counted, as it may also end a body.
            if self._head_bytes is not None:
                self._head_bytes += len(data)
            super().data_received(data)
            if (self._head_bytes or 0) > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("The request's headers are too large.")

        def on_headers_complete(self) -> None:
            self._head_bytes = None
            if not self.flow.write_paused:
                self._stop_idling()
            super().on_headers_complete()

        def _should_upgrade(self) -> bool:
            return bool(_SOCKET_PATH.match(self.url)) and super()._should_upgrade()

        def on_response_complete(self) -> None:
            if not self.pipeline or self.transport.is_closing():
                self._begin_idling(KEEP_ALIVE_SECONDS)
            super().on_response_complete()

        def pause_writing(self) -> None:
            super().pause_writing()
            self._begin_idling(KEEP_ALIVE_SECONDS)

        def resume_writing(self) -> None:
            super().resume_writing()
            if not self.cycle.response_complete:
                self._stop_idling()

        def _begin_idling(self, seconds: float) -> None:
            self._stop_idling()
            if self in self.connections:
                unsent = self.transport.get_write_buffer_size()
                idle[self] = self.loop.call_later(seconds, self._time_out, unsent)

        def _stop_idling(self) -> None:
            if timer := idle.pop(self, None):
                timer.cancel()

        def _time_out(self, unsent_before: int) -> None:
            if self.transport.get_write_buffer_size() < unsent_before:  # a slow download goes on
                self._begin_idling(KEEP_ALIVE_SECONDS)
            else:
                self._drop()

        def _drop(self) -> None:
            self._stop_idling()
            self.transport.abort()

    return Guarded
