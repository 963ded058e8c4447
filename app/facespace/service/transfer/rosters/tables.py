"""A sheet as rows of text, and where its header is."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from facespace.errors import TooLarge
from facespace.store.names import fold

MAX_TEXT_BYTES = 20 * 2**20
MAX_CELLS = 500_000
MEMORY_PER_CELL = 500
_ROWS_SEARCHED_FOR_HEADER = 50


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


def comparable(text: str) -> str:
    return " ".join(fold(text).split())


def has_column(line: Line, column: str) -> bool:
    return comparable(column) in map(comparable, line.cells)


def header_rank(line: Line, key_column: str) -> tuple[bool, int]:
    """A header names the key's column, and has more cells than a title above it."""
    return has_column(line, key_column), sum(map(bool, line.cells))


def find_header(lines: Iterable[Line], key_column: str) -> Line:
    """The line that is likeliest to be the header. It may still lack the key's column."""
    first = islice(lines, _ROWS_SEARCHED_FOR_HEADER)
    return max(first, key=lambda line: header_rank(line, key_column), default=Line(0, []))
