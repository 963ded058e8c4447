"""Which line of a sheet is its header, and which of its columns holds the subjects' names."""

from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

from facespace.service.transfer.rosters.spellings import comparable, loose
from facespace.service.transfer.rosters.tables import Line

ROWS_SEARCHED = 50


class Clues(NamedTuple):
    key: str | None
    """The heading of the key's column, if the user gave it."""
    names: Set[str]
    """The subjects' names, as `loose` spells them. They show the column if the user didn't."""


class Header(NamedTuple):
    line: Line
    key_at: int | None


def find_header(lines: Sequence[Line], clues: Clues) -> Header:
    """The likeliest header, which may still lack the key's column."""
    first = lines[:ROWS_SEARCHED]
    if clues.key:
        wanted = comparable(clues.key)
        if found := [line for line in first if wanted in map(comparable, line.cells)]:
            line = _wordiest(found, first)
            return Header(line, [*map(comparable, line.cells)].index(wanted))
    for column, names in _names_by_column(lines, clues.names):
        top = min(names.values())
        above = [line for line in first if line.number < top and _has_heading(line, column)]
        if above:
            return Header(_wordiest(above, first), column)
    return Header(_wordiest(first, first), None)


def _names_by_column(lines: Sequence[Line], names: Set[str]) -> list[tuple[int, dict[str, int]]]:
    """The columns that hold names, the fullest first, each with the first row of each name."""
    columns: dict[int, dict[str, int]] = defaultdict(dict)
    for line in lines if names else ():
        for column, cell in enumerate(line.cells):
            if cell and (name := loose(cell)) in names:
                columns[column].setdefault(name, line.number)
    return sorted(columns.items(), key=lambda each: -len(each[1]))


def _has_heading(line: Line, column: int) -> bool:
    return any(cell and not cell.isdigit() for cell in line.cells[column : column + 1])


def _wordiest(candidates: Sequence[Line], sample: Sequence[Line]) -> Line:
    """A header has a word for each column that most rows fill, where a title has just one.

    A member's row may have more words, under years for headings, so the search ends at the first
    line that is as full as the table.
    """
    filled = Counter(column for line in sample for column, cell in enumerate(line.cells) if cell)
    usual = {column for column, count in filled.items() if 2 * count > max(filled.values())}

    def words(line: Line) -> int:
        cells = (cell for column, cell in enumerate(line.cells) if column in usual)
        return sum(any(map(str.isalpha, cell)) and "@" not in cell for cell in cells)

    searched = []
    for line in candidates:
        searched.append(line)
        if words(line) > 1 and usual <= {column for column, cell in enumerate(line.cells) if cell}:
            break
    return max(searched, key=words, default=Line(0, []))
