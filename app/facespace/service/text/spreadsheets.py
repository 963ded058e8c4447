"""CSV that a spreadsheet opens as it was meant: in UTF-8, and with no formula in it."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, tzinfo

from pydantic_core import to_jsonable_python

Cell = str | int | float | datetime | None

# Also in their full-width forms, which Excel accepts in some languages.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def csv_lines(
    headings: Sequence[str], rows: Iterable[Iterable[Cell]], zone: tzinfo = UTC
) -> Iterator[bytes]:
    """A file's bytes, a row at a time. Text is quoted, numbers are not, and None is empty.

    Times are in `zone`, and have the form that they have in JSON.
    """
    # Without the byte order mark, Excel reads the file in the system's old code page.
    yield codecs.BOM_UTF8 + f"{','.join(headings)}\r\n".encode()
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        line.truncate(line.seek(0))
        writer.writerow([_written(cell, zone) for cell in row])
        yield line.getvalue().encode(errors="replace")  # a file's name may not be UTF-8


def _written(cell: Cell, zone: tzinfo) -> object:
    """An apostrophe in front keeps a spreadsheet from running a text as a formula."""
    if isinstance(cell, str):
        risky = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(_FORMULA_STARTS)
        return f"'{cell}" if risky else cell
    return to_jsonable_python(cell.astimezone(zone)) if isinstance(cell, datetime) else cell
