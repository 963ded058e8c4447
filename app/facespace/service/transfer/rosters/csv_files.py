"""A roster that was saved as text."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from facespace.errors import InvalidRequest
from facespace.service.transfer.archive import check_encoding
from facespace.service.transfer.rosters import tables
from facespace.service.transfer.rosters.headers import ROWS_SEARCHED, Clues, Header, find_header
from facespace.service.transfer.rosters.tables import Line
from facespace.vision import MemoryBudget

# The earlier delimiter wins a tie, since text holds commas far more often than the others.
_DELIMITERS = "\t;|,"
_MEMORY_PER_CHARACTER = 12
# Some programs write ="007", so that a spreadsheet keeps the zeros. It shows 007.
_TEXT_FORMULA = re.compile(r'^="([^"]*)"$')
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


def unicode_text(content: bytes) -> str | None:
    """The text, if it is in UTF-8, or in the UTF-16 that Excel calls Unicode Text."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return _text(content, "utf-16" if is_wide else "utf-8-sig")


def _text(content: bytes, encoding: str) -> str | None:
    with suppress(UnicodeError):
        if "\0" not in (text := content.decode(encoding)):
            return text
    return None


def decoded(content: bytes, encoding: str) -> str:
    check_encoding(encoding)
    if (text := _text(content, encoding)) is not None:
        return text
    raise InvalidRequest(
        f"The roster is neither an xlsx file nor text in {encoding}. If it is a CSV from Windows, "
        "name its code page with `encoding`, such as cp1252 (Western Europe and the Americas), "
        "cp1250 (Central Europe) or cp949 (Korea). Or save it as xlsx, or as CSV UTF-8."
    )


def read_csv(text: str, clues: Clues, memory: MemoryBudget) -> list[Line]:
    """Split the text into lines, by the delimiter that fits the clues best."""
    text = _without_empty_end(text)
    cells = max(map(text.count, _DELIMITERS)) + max(map(text.count, "\r\n"))
    if cells > tables.MAX_CELLS:
        raise tables.too_large()

    def fit(delimiter: str) -> tuple[bool, int, bool]:
        """The key's heading decides, and then how many lines are as wide as the header.

        Names decide last, since one may also be found in a cell that a wrong delimiter has cut up.
        """
        with suppress(csv.Error):
            most = None if clues.names else ROWS_SEARCHED
            lines = [*islice(tables.lines_of(_rows(text, delimiter)), most)]
            header, key_at = find_header(lines, clues)
            widths = [len(e.cells) for e in lines[:ROWS_SEARCHED] if e.number >= header.number]
            alike = sum(width == len(header.cells) > 1 for width in widths)
            return key_at is not None and bool(clues.key), alike, key_at is not None
        return False, 0, False

    needed = _MEMORY_PER_CHARACTER * len(text) + tables.MEMORY_PER_CELL * cells
    with memory.reserve(needed, "The roster"):
        lines = _lines(text, max(_DELIMITERS, key=fit))
        header = find_header(lines, clues)
        below = [line for line in lines if line.number > header.line.number]
        _check_widths(header, below)
        _restore_whole_numbers(below)
    return lines


def _without_empty_end(text: str) -> str:
    """Excel writes a row of delimiters for each row that was ever formatted."""
    end = text.find("\n", len(text.rstrip(f"{_DELIMITERS} \r\n")))
    return text if end < 0 else text[:end]


def _rows(text: str, delimiter: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    stream = io.StringIO(text, newline="")
    rows = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for number, row in enumerate(rows, start=1):
        yield number, [_TEXT_FORMULA.sub(r"\1", cell) for cell in row]


def _lines(text: str, delimiter: str) -> list[Line]:
    lines: list[Line] = []
    try:
        # Strict, or one unclosed quote would make all later rows a part of its cell.
        lines.extend(tables.lines_of(_rows(text, delimiter, strict=True)))
    except csv.Error:
        raise InvalidRequest(
            f"The roster can't be read after row {lines[-1].number if lines else 0}: a quotation "
            "mark there is not closed, or is not doubled. Correct it, or save the sheet again."
        ) from None
    return lines


def _check_widths(found: Header, lines: list[Line]) -> None:
    header, key_at = found
    for line in lines:
        # A second header is refused later, in words that fit it.
        if any(line.cells[len(header.cells) :]) and (
            key_at is None or line.cells[key_at] != header.cells[key_at]
        ):
            raise InvalidRequest(
                f"Row {line.number} of the roster has more cells than the header in row "
                f"{header.number}. Put quotation marks around a value that holds the delimiter."
            )


def _restore_whole_numbers(lines: list[Line]) -> None:
    """Programs write 1007.0 throughout a column of whole numbers that has a gap."""
    fractional = {
        column
        for line in lines
        for column, cell in enumerate(line.cells)
        if cell and not _WHOLE_FLOAT.fullmatch(cell)
    }
    for line in lines:
        for column, cell in enumerate(line.cells):
            if column not in fractional:
                line.cells[column] = cell.removesuffix(".0")
