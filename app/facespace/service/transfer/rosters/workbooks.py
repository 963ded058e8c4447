"""A roster that was saved as xlsx. That is a zip file, so a small one can unpack to very much."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser

from facespace.errors import InvalidRequest, Overloaded, TooLarge
from facespace.service.transfer.archive import ListedFile, list_archive
from facespace.service.transfer.rosters import tables
from facespace.service.transfer.rosters.number_formats import as_shown
from facespace.service.transfer.rosters.tables import Line
from facespace.vision import MemoryBudget

_MAX_PARTS = 10_000
_MAX_XML_BYTES = 100 * 2**20
_MEMORY_PER_BYTE = 4
# A spreadsheet saves each cell that was ever formatted, and each row of such cells.
_EMPTY_CELL, _EMPTY_ROW = (
    re.compile(rb'<(x:)?%b(?=[^<>]* r=") [^<>]*(/>|></(x:)?%b>)' % (tag, tag))
    for tag in (b"c", b"row")
)
_NOT_XLSX = "The roster is not an xlsx file that can be read. Save it again, as xlsx or as CSV."

# openpyxl warns of features that a roster doesn't need, and may quote cells into the log.
warnings.filterwarnings("ignore", module="openpyxl")


class _Unpacked(io.BytesIO):
    """The workbook's XML, zipped again without compression, so that no size in it can be a lie."""

    def __init__(self, parts: dict[str, ListedFile]) -> None:
        super().__init__()
        self.elements, self.is_strict = 0, False
        with zipfile.ZipFile(self, "w") as archive:
            for name, file in parts.items():
                xml = _EMPTY_ROW.sub(b"", _EMPTY_CELL.sub(b"", file.read()))
                self.elements += xml.count(b"<") - xml.count(b"</")
                self.is_strict |= b"/purl.oclc.org/ooxml/" in xml
                archive.writestr(name, xml)
        self.size = self.tell()
        # A workbook can list one sheet any number of times, and each would be parsed.
        self._allowance = 3 * self.size + 2**18

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._allowance -= len(data)
        if self._allowance < 0:
            raise tables.too_large()
        return data


def read_workbook(content: bytes, memory: MemoryBudget) -> dict[str, list[Line]]:
    """The visible sheets by name, with each visible cell as it is shown."""
    try:
        files = list_archive(io.BytesIO(content), _MAX_PARTS, "cp437")
        parts = {str(p): file for p, file in files.items() if p.name.endswith((".xml", ".rels"))}
        size = sum(file.size for file in parts.values())
        if size > _MAX_XML_BYTES:
            raise tables.too_large()
        with memory.reserve(_MEMORY_PER_BYTE * size, "The roster"):
            unpacked = _Unpacked(parts)
        if unpacked.elements > tables.MAX_CELLS or unpacked.size > tables.MAX_TEXT_BYTES:
            raise tables.too_large()
        needed = _MEMORY_PER_BYTE * unpacked.size + tables.MEMORY_PER_CELL * unpacked.elements
        if not unpacked.is_strict:
            with memory.reserve(needed, "The roster"):
                return _sheets(unpacked)
    except (TooLarge, Overloaded):
        raise
    except Exception:  # openpyxl has no error of its own for a damaged file
        raise InvalidRequest(_NOT_XLSX) from None
    raise InvalidRequest("The roster is in Strict Open XML. Save it as CSV, or as plain xlsx.")


def _sheets(unpacked: _Unpacked) -> dict[str, list[Line]]:
    workbook = openpyxl.load_workbook(unpacked, read_only=True, keep_links=False)
    # A few bytes can name a very distant cell, or repeat a very long text.
    cells_left, characters_left = 4 * tables.MAX_CELLS, tables.MAX_TEXT_BYTES
    sheets: dict[str, list[Line]] = {}
    for sheet in (each for each in workbook.worksheets if each.sheet_state == "visible"):
        sheets[sheet.title] = []
        for line in tables.lines_of(_visible_rows(sheet)):
            cells_left -= len(line.cells)
            characters_left -= sum(map(len, line.cells))
            if min(cells_left, characters_left) < 0:
                raise tables.too_large()
            sheets[sheet.title].append(line)
    return sheets


def _visible_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """Only openpyxl's parser tells what is hidden, short of building the whole sheet in memory."""
    book = sheet.parent
    formats = book._date_formats, book._timedelta_formats
    parser = WorkSheetParser(sheet._get_source(), sheet._shared_strings, True, book.epoch, *formats)
    hidden_columns: set[int] | None = None
    for number, cells in parser.parse():
        if hidden_columns is None:  # the columns are described before the first row
            spans = filter(_is_hidden, parser.column_dimensions.values())
            hidden_columns = {at for each in spans for at in _span(each)}
        if not _is_hidden(parser.row_dimensions.pop(str(number), {})):
            visible = (cell for cell in cells if cell["column"] not in hidden_columns)
            texts = {cell["column"]: _text(ReadOnlyCell(sheet, **cell)) for cell in visible}
            if any(texts.values()):
                yield number, [texts.get(at, "") for at in range(1, max(texts) + 1)]


def _is_hidden(dimension: Any) -> bool:
    return dimension.get("hidden") in ("1", "true") or "0" in map(dimension.get, ("width", "ht"))


def _span(columns: Any) -> range:
    return range(int(columns["min"]), min(int(columns["max"]), tables.MAX_COLUMNS) + 1)


def _text(cell: Any) -> str:
    if cell.data_type == "e" or (cell.value is None and cell.data_type == "n"):
        return tables.NO_VALUE
    if cell.value is None:
        return ""
    # The built-in formats that openpyxl doesn't know are those of Asian dates.
    known = cell.style_array.numFmtId in BUILTIN_FORMATS
    own = cell.style_array.numFmtId >= BUILTIN_FORMATS_MAX_SIZE
    shown = as_shown(cell.value, cell.number_format) if known or own else None
    return tables.UNREADABLE if shown is None else unescape(shown)
