"""The rules for text that users give."""

import re
import unicodedata

from facespace.errors import InvalidRequest

MAX_NAME_LENGTH = 200
MAX_FILENAME_LENGTH = 255
# Line separators, and the embeddings, overrides and isolates that reorder the text after them.
_LAYOUT_CONTROLS = re.compile(r"[\u2028-\u202e\u2066-\u2069]")


def _is_control(character: str) -> bool:
    # Lone surrogates (Cs) come from bytes that are not text.
    return unicodedata.category(character) in ("Cc", "Cs")


def checked_name(text: str, what: str) -> str:
    """A name that must also work as a part of a URL."""
    name = checked_text(text, what)
    if "/" in name:
        raise InvalidRequest(f"The {what} may not hold `/`.")
    if name in (".", ".."):
        raise InvalidRequest(f"The {what} may not be `.` or `..`, which a URL can't hold.")
    return name


def checked_text(text: str, what: str) -> str:
    """One short, visible line, as it will be stored."""
    name = text.strip()
    # No character decomposes into more than four, which bounds the work on a huge input.
    too_long = len(name) > 4 * MAX_NAME_LENGTH
    if not name or too_long or len(unicodedata.normalize("NFC", name)) > MAX_NAME_LENGTH:
        raise InvalidRequest(f"The {what} must have 1 to {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(each) == "Cs" for each in name):
        raise InvalidRequest(f"The {what} is not in UTF-8. Rename it, or type it again.")
    if any(map(_is_control, name)):
        raise InvalidRequest(f"The {what} may not hold control characters.")
    if all(each.isspace() or unicodedata.category(each) == "Cf" for each in name):
        raise InvalidRequest(f"The {what} has only invisible characters.")
    return name


def checked_source(text: str) -> str | None:
    """The name of a camera or a door. Blank is none."""
    source = text.strip()
    if len(source) > MAX_NAME_LENGTH or any(map(_is_control, source)):
        raise InvalidRequest(
            f"The source may have {MAX_NAME_LENGTH} characters at most, and no control characters."
        )
    return source or None


def printable(text: str) -> str:
    """Replace control characters, in text that we can't refuse, such as a file's name."""
    return "".join("\N{REPLACEMENT CHARACTER}" if _is_control(each) else each for each in text)


def displayable(text: str) -> str:
    """For a terminal or a path, where text must not rearrange itself or what stands beside it."""
    return _LAYOUT_CONTROLS.sub("\N{REPLACEMENT CHARACTER}", printable(text))


def clean_filename(text: str) -> str:
    last_part = text.replace("\\", "/").rpartition("/")[2]
    return printable(last_part[-MAX_FILENAME_LENGTH:]) or "image"
