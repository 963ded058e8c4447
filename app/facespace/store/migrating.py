"""Runs Alembic so that a migration can't lose rows, reuse ids or expose personal columns.

SQLite can alter little in place, so Alembic's batch mode copies a table and drops the old one.
By itself that cascades to every row that refers to the table, and forgets AUTOINCREMENT.
"""

from typing import Any

from alembic.ddl.sqlite import SQLiteImpl
from alembic.operations.batch import ApplyBatchImpl
from alembic.runtime.environment import EnvironmentContext
from sqlalchemy import Connection, Table, column, func, inspect, select, table

from facespace.errors import DatabaseUnavailable
from facespace.store.tables import SQLITE_PAGE_BYTES, metadata, personal_columns


class _SafeSqlite(SQLiteImpl):
    """Alembic uses the class that was defined last for a dialect."""

    __dialect__ = "sqlite"

    def create_table(self, table: Table, **options: Any) -> None:
        if "id" in table.c:
            table.dialect_options["sqlite"]["autoincrement"] = True
        super().create_table(table, **options)

    def prep_table_for_batch(self, batch_impl: ApplyBatchImpl, table: Table) -> None:
        assert self.connection is not None
        # The copy would only know the highest id that is left, not the highest ever given out.
        self.connection.exec_driver_sql(
            "INSERT INTO sqlite_sequence SELECT ?, seq FROM sqlite_sequence WHERE name = ?",
            (batch_impl.temp_table_name, table.name),
        )

    def drop_table(self, table: Table, **options: Any) -> None:
        assert self.connection is not None
        if self.connection.exec_driver_sql("PRAGMA foreign_keys").scalar():
            raise RuntimeError("Migrations need a connection from `Database.migrating`.")
        # DROP TABLE would keep a copy of every page that it zeroes in memory. DELETE doesn't.
        self.connection.execute(table.delete())
        super().drop_table(table, **options)


def run_migrations(context: EnvironmentContext, connection: Connection) -> None:
    """`connection` comes from `Database.migrating`, which commits if nothing is raised."""
    context.configure(
        connection=connection,
        target_metadata=metadata,
        transactional_ddl=True,
        render_as_batch=True,
    )
    context.run_migrations()
    # The marks in `tables` describe the newest format only.
    newest = context.get_context().get_current_revision() == context.get_head_revision()
    if newest and connection.dialect.name == "sqlite" and (exposed := exposed_columns(connection)):
        raise DatabaseUnavailable(
            f"The migration was undone, because {', '.join(exposed)} could not be erased. A "
            "personal column must follow a filled spacer, and be in no index."
        )


def exposed_columns(connection: Connection) -> list[str]:
    """The personal columns that lie where SQLite may leave copies of them."""
    stored = inspect(connection)
    exposed = []
    for name in stored.get_table_names():
        personal = personal_columns(metadata.tables[name]) if name in metadata.tables else []
        if not personal:
            continue
        order = [each["name"] for each in stored.get_columns(name)]
        unsafe = order[: order.index("spacer")] if _has_spacer(connection, name, order) else order
        for index in stored.get_indexes(name, include_auto_indexes=True):
            unsafe += filter(None, index["column_names"])
        exposed += [f"{name}.{each.name}" for each in personal if each.name in unsafe]
    return exposed


def _has_spacer(connection: Connection, name: str, columns: list[str]) -> bool:
    too_short = func.coalesce(func.length(column("spacer")), 0) < SQLITE_PAGE_BYTES
    query = select(func.count()).select_from(table(name)).where(too_short)
    return "spacer" in columns and not connection.scalar(query)
