"""Transactions, the same on SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from sqlalchemy import Connection, Engine, Table, exc

from facespace.errors import DatabaseUnavailable

_LARGE_VALUE_BYTES = 2 * 2**20


def outage(cause: str) -> DatabaseUnavailable:
    """The database can't do the work now. Nothing was stored, and a later try may succeed."""
    return DatabaseUnavailable(
        f"The database can't be used right now: {cause}. Try again once that is put right."
    )


def first_line(error: exc.DBAPIError) -> str:
    """The driver's own message. Its later lines may quote a row."""
    return str(error.orig).partition("\n")[0]


def close_if_large(connection: Connection, value: object) -> None:
    """Close the connection after this transaction, if a large value has gone through it.

    SQLite keeps a copy of a statement's last values, and PostgreSQL's client its largest buffers.
    """
    if isinstance(value, bytes) and len(value) > _LARGE_VALUE_BYTES:
        connection.detach()


class Database(ABC):
    engine: Engine

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view. Keep it short: an erasure waits for older views to close."""
        with self._outages(), self.engine.connect() as connection:
            self._begin_read(connection)
            yield connection

    @contextmanager
    def write(self, *, alone: bool = False, gallery_id: int | None = None) -> Iterator[Connection]:
        """All or nothing, and durable on return.

        Changes to one gallery are serialised by a lock on its row. A change with no row to lock,
        such as creating a gallery, passes `alone` to be serialised with the others that do.
        One that will lock a gallery passes its id, to wait its turn without holding a connection.
        """
        with self._outages(), self._turn(gallery_id), self.engine.connect() as connection:
            self._begin_write(connection, alone)
            yield connection
            connection.commit()

    def migrating(self) -> AbstractContextManager[Connection]:
        """A write that may change the schema."""
        return self.write(alone=True)

    def using_reserve(self) -> AbstractContextManager[None]:
        """Within the block, writes may use the disk space that is held back for deletions."""
        return nullcontext()

    def data_version(self) -> int | None:
        """A number that every commit changes, in any process. None if it can't be had now."""
        return None

    def allow_concurrency(self) -> None:  # noqa: B027
        """Get ready for readers and writers side by side. Only a SQLite file has to."""

    def scrub(self, patience: float) -> None:  # noqa: B027
        """Remove what committed deletions left in the files, waiting so many seconds at most.

        Dead rows stay in PostgreSQL's files until it vacuums; see docs/privacy.md.
        """

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _outages(self) -> Iterator[None]:
        try:
            yield
        except (exc.OperationalError, exc.InterfaceError) as error:
            raise outage(self._explain(error)) from error
        except exc.TimeoutError as error:
            raise outage("every connection is in use") from error

    def _turn(self, gallery_id: int | None = None) -> AbstractContextManager[object]:
        """A writer waits here for the writers that it must not run beside."""
        return nullcontext()

    def _explain(self, error: exc.DBAPIError) -> str:
        """The cause, in words that any caller may see."""
        return first_line(error)

    @abstractmethod
    def last_id(self, connection: Connection, table: Table) -> int:
        """The highest id that the table ever gave out."""

    @abstractmethod
    def set_last_id(self, connection: Connection, table: Table, last_id: int) -> None: ...

    @abstractmethod
    def _begin_read(self, connection: Connection) -> None: ...

    @abstractmethod
    def _begin_write(self, connection: Connection, alone: bool) -> None: ...
