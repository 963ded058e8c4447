"""Evidence that the rule has misread a folder. It may make an import refuse, but never choose.

Each doubt is a message that says what was seen, and which option settles it.
"""

import re
from collections.abc import Container, Iterable

from facespace.service.text.names import printable
from facespace.service.transfer.layout import Layout

_NAMES_SHOWN = 3
_CAMERA_NAME = re.compile(
    r"""
    (cimg|dji|_?dsc[fn]?|fb_img|gopr|hpim|imag|image|img|imgp|kimg|_mg|mvimg|photo|pic|pict|picture
       |pxl|received|scan|screenshot|sdc|signal|snapchat|wp)[ _-]?[e(]?\d.*
    | (bildschirmfoto|photo\ on|screen\ ?shot|whatsapp\ (bild|image))\ \d.*
    | (download|fullsizerender|images?|img|untitled)(\ ?\(\d+\))?   # saved without a name
    | (win_)?(19|20)\d\d-?[01]\d-?[0-3]\d[ _-]\d\d.*   # a date and a time
    | p[01]\d{6} | p[2-9abc]([0-2]\d|3[01])\d{4} | (sam|1\d\d)_\d{4}
    | \d{6,}_\d{6,}(_\d+)?_[no]   # from Facebook or Instagram
    | dcim | camera(\ roll)? | 1\d\d(?-i:[A-Z_]{5})   # a memory card's folders
    """,
    re.IGNORECASE | re.VERBOSE,
)
_YEAR = re.compile(r"(19|20)\d\d\b")


def why_nobody(layout: Layout) -> str:
    """The message for a layout that names no subject."""
    if layout.unnamed_folders:
        return (
            f"No folder has a person's name yet: {some_of(layout.unnamed_folders)}. Rename those "
            "that you want, and import again."
        )
    if layout.unplaced:
        deepest = max(len(path.parts) for path in layout.unplaced)
        return f"No photo lies at level {layout.depth}. Give a `depth` from 1 to {deepest}."
    return "There are no photos among those files. Give one subfolder for each subject."


def doubt_about_names(layout: Layout, listed: Container[str] = ()) -> str | None:
    """The names that a roster has `listed` are meant, whatever they look like."""
    names = list(dict.fromkeys(layout.names.values()))
    if from_cameras := [name for name in names if is_camera_name(name) and name not in listed]:
        return (
            f"People would be called {some_of(from_cameras)}, as cameras name their files. Put "
            f"each person's photos in a folder with their name. {ways_out(layout)}"
        )
    if layout.depth > 1 and names and all(is_dated(name) and name not in listed for name in names):
        return f"People would be called {some_of(names)}, as albums are. {ways_out(layout)}"
    return None


def is_camera_name(name: str) -> bool:
    return bool(_CAMERA_NAME.fullmatch(name))


def is_dated(name: str) -> bool:
    return bool(_YEAR.match(name))


def ways_out(layout: Layout) -> str:
    return (
        "If all the photos are one person's, name them with `subject`. If those names are "
        f"meant, confirm them with `depth={layout.depth}`."
    )


def some_of(names: Iterable[str]) -> str:
    listed = [printable(name[:60]) for name in names]
    rest = len(listed) - _NAMES_SHOWN
    return ", ".join(listed[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
