"""The groups that a user sorts their subjects or photos into, to see each group's rates."""

import csv
import io
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from facespace.errors import InvalidRequest
from facespace.service.evaluation.photos import Photos
from facespace.service.text.names import printable
from facespace.store.names import fold

_KEY_COLUMNS = ("subject", "photo")


@dataclass(frozen=True)
class GroupsFile:
    column: str  # `subject` or `photo`
    keys: dict[str, list[str]]  # by group, as the file spells them

    def rows(self, photos: Photos) -> dict[str, list[int]]:
        """Each group's rows of `photos`."""
        named = self._rows_by_key(photos)
        return {
            group: sorted({row for key in keys for row in named.get(_folded(key), [])})
            for group, keys in self.keys.items()
        }

    def unmatched(self, photos: Photos) -> list[str]:
        """The subjects or photos that the file lists and the evaluation doesn't have."""
        named = self._rows_by_key(photos)
        listed = dict.fromkeys(key for keys in self.keys.values() for key in keys)
        return [printable(key) for key in listed if _folded(key) not in named]

    def _rows_by_key(self, photos: Photos) -> dict[str, list[int]]:
        keys = photos.paths if self.column == "photo" else [photos.names[n] for n in photos.labels]
        rows = defaultdict(list)
        for row, key in enumerate(keys):
            rows[_folded(key)].append(row)
        return rows


def read_groups(file: Path) -> GroupsFile:
    """Read a CSV file that has a column `group`, and a column `subject` or `photo`."""
    where = printable(str(file))
    try:
        text = file.read_text(encoding="utf-8-sig")
        for delimiter in ",;\t":
            rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            if groups := _under_header(list(rows)):
                return groups
    except OSError as error:
        raise InvalidRequest(f"{where} can't be read: {error.strerror}.") from None
    except (UnicodeDecodeError, csv.Error):
        raise InvalidRequest(f"{where} is not CSV in UTF-8. Save it as 'CSV UTF-8'.") from None
    raise InvalidRequest(
        f"{where} lists no groups. It needs a header with the columns `subject` and `group`, or "
        "`photo` and `group`, and a row under it for each."
    )


def _under_header(rows: list[list[str]]) -> GroupsFile | None:
    for line, row in enumerate(rows):
        titles = [_folded(cell) for cell in row]
        column = next((title for title in _KEY_COLUMNS if title in titles), None)
        if column is None or "group" not in titles:
            continue
        spellings: dict[str, str] = {}
        keys = defaultdict(list)
        for cells in rows[line + 1 :]:
            record = dict(zip(titles, map(str.strip, cells), strict=False))
            if (key := record.get(column)) and (group := record.get("group")):
                keys[spellings.setdefault(_folded(group), printable(group))].append(key)
        return GroupsFile(column, dict(keys)) if keys else None
    return None


def _folded(text: str) -> str:
    """Names and paths compare without case, extra spaces, or the way that slashes lean."""
    return fold(str(PurePosixPath(" ".join(text.replace("\\", "/").split()))))
