"""Carry out a deletion: also on a full disk, and down to the bytes."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from facespace.errors import DiskFull, NotFound
from facespace.service.runtime.storage import Storage, database_errors

Result = TypeVar("Result")
Item = TypeVar("Item")


def even_if_full(storage: Storage, transaction: Callable[[], Result]) -> Result:
    try:
        return transaction()
    except DiskFull:
        with database_errors(), storage.database.using_reserve():
            return transaction()


def erase(
    storage: Storage,
    transaction: Callable[[], Result],
    thin_out: Callable[[], object] | None = None,
) -> Result:
    """If the reserve is too small for the transaction, `thin_out` deletes the bulk in pieces."""
    try:
        try:
            result = even_if_full(storage, transaction)
        except DiskFull:
            if thin_out is None:
                raise
            thin_out()
            result = even_if_full(storage, transaction)
    except NotFound:
        # This may repeat a deletion whose bytes are still on disk, and must not hide that.
        storage.scrub()
        raise
    storage.scrub()
    return result


def in_pieces(
    storage: Storage, items: Sequence[Item], delete: Callable[[Sequence[Item]], object]
) -> None:
    """Halve a deletion until each transaction fits on the disk."""
    try:
        if items:
            even_if_full(storage, lambda: delete(items))
    except DiskFull:
        if len(items) == 1:
            raise
        in_pieces(storage, items[: len(items) // 2], delete)
        in_pieces(storage, items[len(items) // 2 :], delete)
