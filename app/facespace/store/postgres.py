"""PostgreSQL: one database for several replicas."""

from contextlib import AbstractContextManager, nullcontext

from sqlalchemy import URL, Connection, Table, create_engine, exc, func, select, text

from facespace.store.database import Database, UnusableDatabase, first_line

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


class PostgresDatabase(Database):
    def __init__(self, url: URL) -> None:
        url = url.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **url.query})
        try:
            self.engine = create_engine(
                url,
                hide_parameters=True,
                pool_pre_ping=True,
                pool_size=8,
                max_overflow=16,
                pool_recycle=_RECYCLE_SECONDS,
            )
        except ModuleNotFoundError:
            raise UnusableDatabase(
                "PostgreSQL needs its driver. Install Facespace with the `postgres` extra."
            ) from None

    def allow_concurrency(self) -> None:
        """PostgreSQL always does."""

    def scrub(self, patience: float) -> None:
        """Dead rows stay in PostgreSQL's files until it vacuums; see docs/privacy.md."""

    def last_id(self, connection: Connection, table: Table) -> int:
        last_id: int = connection.scalar(text(f"SELECT last_value FROM {table.name}_id_seq"))
        return last_id

    def set_last_id(self, connection: Connection, table: Table, last_id: int) -> None:
        connection.execute(select(func.setval(f"{table.name}_id_seq", max(last_id, 1))))

    def _explain(self, error: exc.DBAPIError) -> str:
        # An error without SQLSTATE is about the connection, and would show our host and user.
        answered = getattr(error.orig, "sqlstate", None)
        return first_line(error) if answered else "it can't be reached"

    def _write_lock(self) -> AbstractContextManager[object]:
        return nullcontext()

    def _begin_read(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")

    def _begin_write(self, connection: Connection, alone: bool) -> None:
        # A replica that vanishes in mid-write must not keep a gallery locked.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
        if alone:
            connection.execute(select(func.pg_advisory_xact_lock(_ALONE_LOCK)))
