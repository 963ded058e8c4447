"""Typed rows, and the queries that all tables share."""

from dataclasses import fields
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, Executable, Select, Table, func, select

Row = TypeVar("Row")


class Rows(Generic[Row]):
    """Reads a table into a dataclass, selecting just the columns that it has fields for."""

    def __init__(self, table: Table, row_type: type[Row], **others: Any) -> None:
        names = [field.name for field in fields(row_type)]  # type: ignore[arg-type]
        self.columns = [others[name] if name in others else table.c[name] for name in names]
        self.query = select(*self.columns)
        self._insert = table.insert().returning(*self.columns)
        self._row_type = row_type

    def all(self, connection: Connection, query: Executable, **values: object) -> list[Row]:
        return [self._row_type(*row) for row in connection.execute(query, values).all()]

    def first(self, connection: Connection, query: Executable, **values: object) -> Row | None:
        return next(iter(self.all(connection, query, **values)), None)

    def insert(self, connection: Connection, **values: object) -> Row:
        return self._row_type(*connection.execute(self._insert, values).one())

    def page(
        self, connection: Connection, query: Select[Any], limit: int, offset: int
    ) -> tuple[list[Row], int]:
        """Some of the rows, and how many there are in all."""
        counting = query.with_only_columns(func.count(), maintain_column_froms=True).order_by(None)
        total = connection.execute(counting).scalar_one()
        return self.all(connection, query.limit(limit).offset(offset)), total
