"""Read a roster's file as rows with a key, a display name and other cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from facespace.errors import InvalidRequest
from facespace.service.text.names import MAX_NAME_LENGTH, printable
from facespace.service.transfer.rosters import csv_files, tables
from facespace.service.transfer.rosters.headers import Clues, Header, find_header
from facespace.service.transfer.rosters.spellings import comparable, loose, plain_key
from facespace.service.transfer.rosters.tables import MAX_COLUMNS, Line
from facespace.vision import MemoryBudget

MAX_ROSTER_BYTES = 50 * 2**20
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# What spreadsheets show for a formula that has failed, in several languages.
_ERROR = re.compile(r"#([^\W\d]/[^\W\d]|NV|[^\sa-z1-9]+[!?])|Err:5\d\d")


@dataclass(frozen=True)
class RosterFile:
    content: bytes
    key: str | None  # the column that matches folder or file names
    display_name: str | None = None  # the column that gives it, or several joined by +
    sheet: str | None = None


@dataclass(frozen=True)
class RosterRow:
    number: int
    key: str
    display_name: str
    others: dict[str, str]
    """The other cells that are not empty, by their columns."""
    unknown: frozenset[str] = frozenset()
    """The headings of the cells that show an error, as `comparable` gives them."""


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


@dataclass(frozen=True)
class Sheet:
    """The table that a roster's file holds, before its columns are given a meaning."""

    lines: list[Line]
    header: Header
    sheets: list[str] | None
    """The names of all sheets, if there are several."""
    used_encoding: bool

    @property
    def columns(self) -> list[str]:
        return [cell for cell in self.header.line.cells[:MAX_COLUMNS] if cell]

    @property
    def key_column(self) -> str | None:
        return None if self.header.key_at is None else self.header.line.cells[self.header.key_at]


def read_roster(file: RosterFile, encoding: str, memory: MemoryBudget) -> RosterTable:
    """Read a CSV or xlsx file. `encoding` is for a CSV that is not in Unicode."""
    return rows_of(read_sheet(file, encoding, memory), file.key, file.display_name)


def read_sheet(
    file: RosterFile, encoding: str, memory: MemoryBudget, names: Iterable[str] = ()
) -> Sheet:
    """Without a key, the subjects' `names` show the sheet, the delimiter and the header."""
    content, clues = file.content, Clues(file.key, set() if file.key else set(map(loose, names)))
    if content.startswith(_OLD_OFFICE):
        raise InvalidRequest(
            "The roster is an old xls file, or has a password. Save it as xlsx or CSV, without one."
        )
    if len(content) > (MAX_ROSTER_BYTES if content.startswith(_ZIP) else tables.MAX_TEXT_BYTES):
        raise tables.too_large()
    if content.startswith(_ZIP):
        # openpyxl is slow to load, so it is imported only for a workbook.
        from facespace.service.transfer.rosters.workbooks import read_workbook

        sheets = read_workbook(content, memory)
        lines, used_encoding = _chosen(sheets, file.sheet, clues), False
    else:
        sheets = {}
        text = csv_files.unicode_text(content)
        used_encoding = text is None
        lines = csv_files.read_csv(text or csv_files.decoded(content, encoding), clues, memory)
    if not lines:
        raise InvalidRequest("The roster is empty.")
    several = list(sheets) if len(sheets) > 1 else None
    return Sheet(lines, find_header(lines, clues), several, used_encoding)


def rows_of(sheet: Sheet, key: str | None, display_name: str | None) -> RosterTable:
    header = sheet.header.line
    key_at = _column(sheet, key, "key")
    names_at = [_column(sheet, part, "display_name") for part in _parts(sheet, display_name)]
    lines = _below(header, sheet.lines, key_at)
    others = _other_columns(header, lines, {key_at, *names_at})
    for line in [header, *lines]:
        if tables.UNREADABLE in line.cells:
            raise InvalidRequest(
                f"Column {line.cells.index(tables.UNREADABLE) + 1} of row {line.number} of the "
                "roster has a format that can't be read as the spreadsheet shows it. Save the "
                "sheet as CSV."
            )
    rows = []
    for line in lines:
        failed = {at for at, cell in enumerate(line.cells) if _ERROR.fullmatch(cell)}
        cells = {at: cell for at, cell in enumerate(line.cells) if cell and at not in failed}
        # Half of a name would replace a whole one.
        parts = [] if failed & set(names_at) else [cells.get(at, "") for at in names_at]
        values = {others[at]: cell for at, cell in cells.items() if at in others}
        unknown = frozenset(comparable(others[at]) for at in failed if at in others)
        key, name = plain_key(cells.get(key_at, "")), " ".join(" ".join(parts).split())
        rows.append(RosterRow(line.number, key, name, values, unknown))
    headings = set(map(comparable, others.values()))
    return RosterTable(header.cells[key_at], headings, rows, sheet.used_encoding)


def _chosen(sheets: dict[str, list[Line]], wanted: str | None, clues: Clues) -> list[Line]:
    if wanted:
        names = [name for name in sheets if comparable(name) == comparable(wanted)]
        if not names:
            raise InvalidRequest(f"The roster has no such sheet. It has {_listed(sheets)}.")
        return sheets[names[0]]
    headers = {name: find_header(lines, clues) for name, lines in sheets.items() if lines}
    keyed = [name for name, header in headers.items() if header.key_at is not None]
    if clues.key and len(keyed) > 1:
        raise InvalidRequest(
            f"Several sheets of the roster have the key's column: {_listed(keyed)}. Choose one "
            "with `sheet`.",
            sheets=keyed,
        )
    return next((sheets[name] for name in keyed or headers), [])


def _parts(sheet: Sheet, display_name: str | None) -> list[str]:
    """The columns whose cells are joined to a display name, as in `First name+Last name`."""
    if not display_name:
        return []
    is_one = comparable(display_name) in map(comparable, sheet.columns)
    return [display_name] if is_one else [part for part in display_name.split("+") if part]


def _column(sheet: Sheet, name: str | None, option: str) -> int:
    header, wanted = sheet.header.line, comparable(name or "")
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
        raise InvalidRequest(detail, columns=sheet.columns, sheets=sheet.sheets)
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


def _other_columns(header: Line, lines: list[Line], taken: set[int]) -> dict[int, str]:
    """A column whose heading is missing or repeated is known by its number."""
    used = {at for line in [header, *lines] for at, cell in enumerate(line.cells) if cell}
    if max(used) >= MAX_COLUMNS:
        raise InvalidRequest(f"A roster may have {MAX_COLUMNS} columns. Remove some.")
    headings = dict(enumerate(" ".join(cell.split())[:MAX_NAME_LENGTH] for cell in header.cells))
    columns: dict[int, str] = {}
    for at in sorted(used - taken):
        heading = headings.get(at) or f"Column {at + 1}"
        is_taken = comparable(heading) in map(comparable, columns.values())
        columns[at] = f"{heading} ({at + 1})" if is_taken else heading
    return columns


def _listed(texts: Iterable[str]) -> str:
    return ", ".join([f'"{printable(text[:60])}"' for text in texts if text][:30])
