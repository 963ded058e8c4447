"""Carry out a deletion, even one that is too large for the room that is left on the disk.

A deletion is written once, as a generator. It looks its rows up, yields each list that may be long,
and does the rest itself. Usually it runs to its end in one transaction. If that doesn't fit, it is
stopped after some rows and committed, and runs again from its start until nothing is left. So each
yield must leave the database in a sound state, and must not list rows that it has deleted.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from facespace.errors import DiskFull
from facespace.service.runtime.storage import Storage

Result = TypeVar("Result")
Row = TypeVar("Row")
Transaction = TypeVar("Transaction")

# Both databases limit the number of values in one statement.
_ROWS_IN_A_STATEMENT = 1000


@dataclass(frozen=True)
class Step(Generic[Transaction, Row]):
    """Rows to delete, and the function that deletes any number of them in a transaction."""

    delete: Callable[[Transaction, Sequence[Row]], object]
    transaction: Transaction
    rows: Sequence[Row]


Steps = Iterator[Step[Any, Any]]


def even_if_full(storage: Storage, transaction: Callable[[], Result]) -> Result:
    """If the disk is full, repeat the transaction with the room that is held back for deletions."""
    try:
        return transaction()
    except DiskFull:
        with storage.database.using_reserve():
            return transaction()


def carry_out(
    storage: Storage,
    begin: Callable[[], AbstractContextManager[Transaction]],
    deletion: Callable[[Transaction], Steps],
    at_once: int = sys.maxsize,
) -> None:
    """Run the deletion to its end, with at most `at_once` rows in each transaction."""
    allowed, taken = at_once, 0

    def one_piece() -> bool:
        """Says whether the deletion has reached its end."""
        nonlocal taken
        taken = 0
        with begin() as transaction:
            for step in deletion(transaction):
                rows = step.rows[: allowed - taken]
                for start in range(0, len(rows), _ROWS_IN_A_STATEMENT):
                    taken += len(some := rows[start : start + _ROWS_IN_A_STATEMENT])
                    step.delete(step.transaction, some)
                if taken == allowed:
                    return False
        return True

    while True:
        try:
            if even_if_full(storage, one_piece):
                return
            allowed = min(2 * allowed, at_once)  # the rows that follow may be smaller
        except DiskFull:
            if allowed == 1 or taken == 0:
                raise
            allowed = max(taken // 2, 1)
