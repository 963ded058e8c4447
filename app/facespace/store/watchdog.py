"""Notice that PostgreSQL has stopped answering, and end the waits for it.

TCP's timeouts don't see a frozen server, whose kernel still acknowledges every packet. A limit on
each statement would cut off honest long ones. So a long wait only makes us ask the server, on a
new connection, whether it is there.
"""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout

Result = TypeVar("Result")

_SUSPECT_SECONDS = 1.0
_PROBE_SECONDS = 3


class _WatchedConnection(psycopg.Connection[Any]):
    gives_up: Callable[[float], bool]
    """Asked several times a second, with the seconds for which the server has been silent."""

    def wait(self, gen: PQGen[Result], *args: Any, **kwargs: Any) -> Result:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, steps: PQGen[Result]) -> PQGen[Result]:
        heard_at = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard_at = time.monotonic()
                elif self.gives_up(time.monotonic() - heard_at):
                    self.pgconn.finish()
                    raise psycopg.OperationalError("the server does not answer")
                wanted = steps.send(ready)
        except StopIteration as done:
            result: Result = done.value
            return result


class Watchdog:
    def __init__(self) -> None:
        self._frozen = False
        self._closed = False
        self._probing = threading.Lock()

    def connect(self, **parameters: Any) -> psycopg.Connection[Any]:
        """Fails at once while the server is known to be frozen, so that callers don't pile up."""
        if self._frozen:
            raise psycopg.OperationalError("the server does not answer")

        def gives_up(silent_seconds: float) -> bool:
            if silent_seconds > _SUSPECT_SECONDS:
                self._start_probing(parameters)
            return self._frozen

        try:
            connection = _WatchedConnection.connect(**parameters)
        except ConnectionTimeout:
            self._frozen = True
            self._start_probing(parameters)
            raise
        connection.gives_up = gives_up
        return connection

    def close(self) -> None:
        self._closed = True

    def _start_probing(self, parameters: dict[str, Any]) -> None:
        if self._probing.acquire(blocking=False):
            threading.Thread(target=self._probe, args=[parameters], daemon=True).start()

    def _probe(self, parameters: dict[str, Any]) -> None:
        try:
            while not self._closed and _is_silent(parameters):
                self._frozen = True
            self._frozen = False
            time.sleep(_SUSPECT_SECONDS)  # so that one long statement doesn't cause a stream
        finally:
            self._probing.release()


def _is_silent(parameters: dict[str, Any]) -> bool:
    """Whether the server neither answers nor refuses a new connection.

    It takes a query to tell, since a pooler accepts connections even if the server is frozen.
    """
    started = time.monotonic()
    quick: dict[str, Any] = parameters | {"connect_timeout": _PROBE_SECONDS, "autocommit": True}
    try:
        with _WatchedConnection.connect(**quick) as connection:
            connection.gives_up = lambda silent_seconds: silent_seconds > _PROBE_SECONDS
            connection.execute("SELECT 1")
    except psycopg.Error:
        return time.monotonic() - started >= _PROBE_SECONDS - 1
    return False
