"""CSV that a spreadsheet opens as it was meant: in UTF-8, and with no formula in it."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence

Cell = str | int | float | None

# Also in their full-width forms, which Excel accepts in some languages.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def csv_lines(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """A file's bytes, a row at a time. Text is quoted, numbers are not, and None is empty."""
    # Without the byte order mark, Excel reads the file in the system's old code page.
    yield codecs.BOM_UTF8 + f"{','.join(headings)}\r\n".encode()
    for row in rows:
        line = io.StringIO()
        cells = [_as_text(cell) if isinstance(cell, str) else cell for cell in row]
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        yield line.getvalue().encode(errors="replace")  # a file's name may not be UTF-8


def _as_text(text: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running the text as a formula."""
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky else text
