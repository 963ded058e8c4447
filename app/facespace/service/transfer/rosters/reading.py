"""Read a roster's file as rows with a key, a display name and other cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from facespace.errors import InvalidRequest
from facespace.service.text.names import MAX_NAME_LENGTH, printable
from facespace.service.transfer.folders import has_image_suffix, without_image_suffix
from facespace.service.transfer.rosters import csv_files, tables
from facespace.service.transfer.rosters.tables import Line, comparable
from facespace.vision import MemoryBudget

MAX_ROSTER_BYTES = 50 * 2**20
_MAX_COLUMNS = 500
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ZERO_DECIMALS = re.compile(r"^(\d+)[.,]00?$")


@dataclass(frozen=True)
class RosterFile:
    content: bytes
    key: str | None  # the column that matches folder or file names
    display_name: str | None = None  # the column that gives it
    sheet: str | None = None


@dataclass(frozen=True)
class RosterRow:
    number: int
    key: str
    display_name: str
    others: dict[str, str]
    """The other cells that are not empty, by their columns."""


@dataclass(frozen=True)
class RosterTable:
    key_column: str
    headings: set[str]
    """The headings of the other columns, as `comparable` gives them."""
    rows: list[RosterRow]
    used_encoding: bool
    """Whether the roster was in a code page, which the option `encoding` then named."""


def roster_file(
    content: bytes | None, key: str | None, display_name: str | None, sheet: str | None
) -> RosterFile | None:
    if content is None and (key or display_name or sheet):
        raise InvalidRequest("`key`, `display_name` and `sheet` need a `roster`.")
    return None if content is None else RosterFile(content, key, display_name, sheet)


def read_roster(file: RosterFile, encoding: str, memory: MemoryBudget) -> RosterTable:
    """Read a CSV or xlsx file. `encoding` is for a CSV that is not in Unicode."""
    content, key = file.content, file.key or "\0"  # which no header has
    if content.startswith(_OLD_OFFICE):
        raise InvalidRequest(
            "The roster is an old xls file, or has a password. Save it as xlsx or CSV, without one."
        )
    if len(content) > (MAX_ROSTER_BYTES if content.startswith(_ZIP) else tables.MAX_TEXT_BYTES):
        raise tables.too_large()
    if content.startswith(_ZIP):
        # Here, so that only those who bring a workbook wait for openpyxl to load.
        from facespace.service.transfer.rosters.workbooks import read_workbook

        sheets = read_workbook(content, memory)
        lines, used_encoding = _sheet(sheets, file.sheet, key), False
    else:
        sheets = {}
        text = csv_files.unicode_text(content)
        used_encoding = text is None
        lines = csv_files.read_csv(text or csv_files.decoded(content, encoding), key, memory)
    if not lines:
        raise InvalidRequest("The roster is empty.")

    header = tables.find_header(lines, key)
    key_at = _column(header, file.key, "key", sheets=list(sheets) if len(sheets) > 1 else None)
    name_at = _column(header, file.display_name, "display_name") if file.display_name else None
    lines = _below(header, lines, key_at)
    others = _other_columns(header, lines, {key_at, name_at})
    rows = []
    for line in lines:
        cells = {at: cell for at, cell in enumerate(line.cells) if cell}
        display_name = "" if name_at is None else " ".join(cells.get(name_at, "").split())
        values = {others[at]: cell for at, cell in cells.items() if at in others}
        rows.append(RosterRow(line.number, plain_key(cells.get(key_at, "")), display_name, values))
    return RosterTable(
        header.cells[key_at], set(map(comparable, others.values())), rows, used_encoding
    )


def plain_key(cell: str) -> str:
    """The name of the folder or file that a cell means, as 1007 for 1007.0 or photos/1007.jpg."""
    if has_image_suffix(cell):
        cell = without_image_suffix(cell.replace("\\", "/"))
    return _ZERO_DECIMALS.sub(r"\1", " ".join(cell.split()))


def _sheet(sheets: dict[str, list[Line]], wanted: str | None, key: str) -> list[Line]:
    if wanted:
        names = [name for name in sheets if comparable(name) == comparable(wanted)]
        if not names:
            raise InvalidRequest(f"The roster has no such sheet. It has {_listed(sheets)}.")
    else:
        filled = [name for name, lines in sheets.items() if lines]
        keyed = [n for n in filled if tables.has_column(tables.find_header(sheets[n], key), key)]
        if len(keyed) > 1:
            raise InvalidRequest(
                f"Several sheets of the roster have that column: {_listed(keyed)}. Choose one "
                "with `sheet`.",
                sheets=keyed,
            )
        names = keyed or filled
    return sheets[names[0]] if names else []


def _column(header: Line, name: str | None, option: str, **facts: object) -> int:
    wanted = comparable(name or "")
    found = [at for at, cell in enumerate(header.cells) if cell and comparable(cell) == wanted]
    if len(found) > 1:
        raise InvalidRequest(
            f"The roster has several columns {_listed([wanted])}. Rename all but one."
        )
    if not found:
        fault = (
            f"The roster has no column {_listed([name])} for `{option}`."
            if name
            else "Say with `key` which column of the roster matches the folder or file names."
        )
        detail = f"{fault} Row {header.number} has {_listed(header.cells)}."
        columns = [cell for cell in header.cells[:_MAX_COLUMNS] if cell]
        raise InvalidRequest(detail, columns=columns, **facts)
    return found[0]


def _below(header: Line, lines: list[Line], key_at: int) -> list[Line]:
    """The members' rows. A sheet that was laid out for printing repeats its header among them."""
    headings, rows = _headings(header), []
    for line in lines:
        cells = _headings(line)
        if cells == headings:
            continue
        is_below, shared = line.number > header.number, set(cells.values()) & set(headings.values())
        # A title may hold one heading. A member's row may hold several, but not as its key.
        if {headings[key_at], cells.get(key_at)} <= shared and len(
            cells if is_below else shared
        ) > 1:
            first, second = sorted([header.number, line.number])
            raise InvalidRequest(
                f"Rows {first} and {second} of the roster are both headers, and their columns "
                "differ. Make one table of the two, or import with one of them at a time."
            )
        if is_below:
            rows.append(line)
    return rows


def _headings(line: Line) -> dict[int, str]:
    return {at: comparable(cell) for at, cell in enumerate(line.cells) if cell}


def _other_columns(header: Line, lines: list[Line], taken: set[int | None]) -> dict[int, str]:
    """A column whose heading is missing or repeated is known by its number."""
    used = {at for line in [header, *lines] for at, cell in enumerate(line.cells) if cell}
    if max(used) >= _MAX_COLUMNS:
        raise InvalidRequest(f"A roster may have {_MAX_COLUMNS} columns. Remove some.")
    headings = dict(enumerate(" ".join(cell.split())[:MAX_NAME_LENGTH] for cell in header.cells))
    columns: dict[int, str] = {}
    for at in sorted(used - taken):
        heading = headings.get(at) or f"Column {at + 1}"
        is_taken = comparable(heading) in map(comparable, columns.values())
        columns[at] = f"{heading} ({at + 1})" if is_taken else heading
    return columns


def _listed(texts: Iterable[str]) -> str:
    return ", ".join([f'"{printable(text[:60])}"' for text in texts if text][:30])
