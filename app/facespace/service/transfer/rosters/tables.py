"""A sheet as rows of text."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from facespace.errors import TooLarge

MAX_TEXT_BYTES = 20 * 2**20
MAX_CELLS = 500_000
MAX_COLUMNS = 500
MEMORY_PER_CELL = 500
NO_VALUE = "#N/A"
"""Stands for a formula that has failed, or has never been computed."""
UNREADABLE = "\0"
"""Stands for a workbook's cell whose format can't be imitated. No file's own text holds it."""


class Line(NamedTuple):
    number: int
    """The row's number as a spreadsheet counts, from 1."""
    cells: list[str]


def too_large() -> TooLarge:
    return TooLarge(
        f"A roster may have {MAX_TEXT_BYTES >> 20} MB of text and {MAX_CELLS:,} cells, and a "
        "workbook about a third as many. Save just the members' rows as CSV."
    )


def lines_of(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Line]:
    """Make a line of each numbered row that is not empty."""
    for number, row in rows:
        cells = [cell.replace("\r\n", "\n").strip() for cell in row]
        if any(cells):
            yield Line(number, cells)
