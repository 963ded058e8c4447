"""A roster that was saved as xlsx. That is a zip file, so a small one can unpack to very much."""

import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from facespace.errors import InvalidRequest, Overloaded, TooLarge
from facespace.service.transfer.archive import ListedFile, list_archive
from facespace.service.transfer.rosters import tables
from facespace.service.transfer.rosters.number_formats import as_shown
from facespace.service.transfer.rosters.tables import Line
from facespace.vision import MemoryBudget

_MAX_PARTS = 10_000
_MEMORY_PER_BYTE = 4
_NOT_XLSX = "The roster is not an xlsx file that can be read. Save it again, as xlsx or as CSV."

# They are about features that a roster doesn't need, and some quote the cells into the log.
warnings.filterwarnings("ignore", module="openpyxl")


class _Unpacked(io.BytesIO):
    """The workbook's XML, zipped again without compression, so that no size in it can be a lie."""

    def __init__(self, parts: dict[str, ListedFile]) -> None:
        super().__init__()
        self.elements = 0
        with zipfile.ZipFile(self, "w") as archive:
            for name, file in parts.items():
                xml = file.read()
                self.elements += xml.count(b"<") - xml.count(b"</")
                archive.writestr(name, xml)
        # A workbook can list one sheet any number of times, and each would be parsed.
        self._allowance = 3 * self.tell() + 2**18

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._allowance -= len(data)
        if self._allowance < 0:
            raise tables.too_large()
        return data


def read_workbook(content: bytes, memory: MemoryBudget) -> dict[str, list[Line]]:
    """The visible sheets by name, with each cell as it is shown."""
    try:
        files = list_archive(io.BytesIO(content), _MAX_PARTS, "cp437")
        parts = {str(p): file for p, file in files.items() if p.name.endswith((".xml", ".rels"))}
        size = sum(file.size for file in parts.values())
        if size > tables.MAX_TEXT_BYTES:
            raise tables.too_large()
        with memory.reserve(_MEMORY_PER_BYTE * size, "The roster"):
            unpacked = _Unpacked(parts)
        if unpacked.elements > tables.MAX_CELLS:
            raise tables.too_large()
        needed = _MEMORY_PER_BYTE * size + tables.MEMORY_PER_CELL * unpacked.elements
        with memory.reserve(needed, "The roster"):
            return _sheets(unpacked)
    except (TooLarge, Overloaded):
        raise
    except Exception:  # openpyxl has no error of its own for a damaged file
        raise InvalidRequest(_NOT_XLSX) from None


def _sheets(unpacked: _Unpacked) -> dict[str, list[Line]]:
    workbook = openpyxl.load_workbook(unpacked, read_only=True, data_only=True, keep_links=False)
    # A few bytes can name a very distant cell, or repeat a very long text.
    cells_left, characters_left = 4 * tables.MAX_CELLS, tables.MAX_TEXT_BYTES

    def texts(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, list[str]]]:
        nonlocal cells_left, characters_left
        for number, row in enumerate(rows, start=1):
            cells_left -= len(row) + 1
            if cells_left < 0:
                raise tables.too_large()
            if row:
                shown = ["" if c.value is None else as_shown(c.value, c.number_format) for c in row]
                characters_left -= sum(map(len, shown))
                if characters_left < 0:
                    raise tables.too_large()
                yield number, [text and unescape(text) for text in shown]

    sheets = {}
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs state a wrong size, and rows would be lost
            sheets[sheet.title] = list(tables.lines_of(texts(sheet.iter_rows())))
    return sheets
