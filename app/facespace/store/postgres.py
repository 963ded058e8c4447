"""PostgreSQL: one database for several replicas."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import URL, Connection, Table, create_engine, event, exc, func, select, text

from facespace.errors import DatabaseUnavailable
from facespace.store.database import Database, first_line, outage

_ALONE_LOCK = int.from_bytes(b"facespc")
# A connection's buffers grow to the largest photo that it has carried, and keep its bytes.
_RECYCLE_SECONDS = 20
# Notice a dead server in seconds, not after the system's TCP timeouts.
_CONNECTION_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
    "client_encoding": "utf8",
}
_WAIT_FOR_WRITER_SECONDS = 30
# A replica that vanishes in mid-write must not keep a gallery locked, nor a writer wait for ever.
_WRITE_TIMEOUTS = (
    "SELECT set_config('idle_in_transaction_session_timeout', '60s', true), "
    f"set_config('lock_timeout', '{_WAIT_FOR_WRITER_SECONDS}s', true)"
)
_GRANT = (
    "Make Facespace's role the owner of the database and its tables, or run there: "
    "GRANT USAGE, CREATE ON SCHEMA public TO that_role."
)
# The advice for each SQLSTATE that an operator can put right.
_CURES = {
    "42501": _GRANT,  # insufficient privilege
    "3F000": _GRANT,  # no schema that the role may use
    "42P01": "If the database is being restored, try again once that is done.",  # no such table
    "25006": "Connect to the primary server, with a role that may write.",  # read-only
}


class PostgresDatabase(Database):
    def __init__(self, url: URL) -> None:
        url = url.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **url.query})
        try:
            from facespace.store.watchdog import Watchdog

            self.engine = create_engine(
                url,
                hide_parameters=True,
                pool_pre_ping=True,
                pool_size=8,
                max_overflow=16,
                pool_recycle=_RECYCLE_SECONDS,
                # PgBouncer in transaction mode can't follow prepared statements.
                connect_args={"prepare_threshold": None},
            )
        except ModuleNotFoundError:
            raise DatabaseUnavailable(
                "PostgreSQL needs its driver. In your clone of Facespace, run: "
                "pip install '.[postgres]'"
            ) from None
        self._watchdog = Watchdog()
        event.listen(self.engine, "do_connect", self._connect)
        self._gallery_turns = WeakValueDictionary[int, threading.Semaphore]()
        self._making_turns = threading.Lock()

    def close(self) -> None:
        self._watchdog.close()
        super().close()

    def last_id(self, connection: Connection, table: Table) -> int:
        last_id: int = connection.scalar(text(f"SELECT last_value FROM {table.name}_id_seq"))
        return last_id

    def set_last_id(self, connection: Connection, table: Table, last_id: int) -> None:
        connection.execute(select(func.setval(f"{table.name}_id_seq", max(last_id, 1))))

    def _connect(self, _dialect: Any, _record: Any, _args: Any, parameters: dict[str, Any]) -> Any:
        return self._watchdog.connect(**parameters)

    @contextmanager
    def _outages(self) -> Iterator[None]:
        try:
            with super()._outages():
                yield
        except exc.DBAPIError as error:
            if cure := _CURES.get(getattr(error.orig, "sqlstate", "")):
                raise DatabaseUnavailable(
                    f"PostgreSQL refuses: {first_line(error)}. {cure}"
                ) from None
            raise

    @contextmanager
    def _turn(self, gallery_id: int | None = None) -> Iterator[None]:
        """However many writes wait for one gallery, only the first of them holds a connection."""
        if gallery_id is None:
            yield
            return
        with self._making_turns:
            turn = self._gallery_turns.setdefault(gallery_id, threading.Semaphore())
        if not turn.acquire(timeout=_WAIT_FOR_WRITER_SECONDS):
            raise outage("another write to the gallery is taking long")
        try:
            yield
        finally:
            turn.release()

    def _explain(self, error: exc.DBAPIError) -> str:
        # An error without SQLSTATE is about the connection, and would show our host and user.
        answered = getattr(error.orig, "sqlstate", None)
        return first_line(error) if answered else "it can't be reached"

    def _begin_read(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")

    def _begin_write(self, connection: Connection, alone: bool) -> None:
        if alone:  # before the timeouts, since another replica's migration may take long
            connection.execute(select(func.pg_advisory_xact_lock(_ALONE_LOCK)))
        connection.exec_driver_sql(_WRITE_TIMEOUTS)
