"""When a roster's cell and a name mean the same."""

import re

from facespace.service.transfer.folders import has_image_suffix, without_image_suffix
from facespace.store.names import fold

_ZERO_DECIMALS = re.compile(r"^(\d+)[.,]00?$")
_NUMBER = re.compile(r"\d+|\d{1,3}([ ,.']\d{3})+")


def comparable(text: str) -> str:
    return " ".join(fold(text).split())


def plain_key(cell: str) -> str:
    """The name of the folder or file that a cell means, as 1007 for 1007.0 or photos/1007.jpg."""
    if "." in cell and has_image_suffix(cell):
        cell = without_image_suffix(cell.replace("\\", "/"))
    return _ZERO_DECIMALS.sub(r"\1", " ".join(cell.split()))


def loose(cell: str) -> str:
    """Spreadsheets drop leading zeros and group digits, and file names often avoid spaces."""
    key = comparable(plain_key(cell))
    if _NUMBER.fullmatch(key):
        return "".join(filter(str.isdigit, key)).lstrip("0") or "0"
    return key.replace("_", " ")
