"""One page that shows every group. It holds its pictures, so renaming folders can't break it."""

import base64
import io
from functools import partial
from html import escape
from pathlib import Path

import numpy as np
from PIL import Image

from facespace.service.folders.records import Group, GroupedFace
from facespace.service.text.names import displayable
from facespace.vision import core_count, map_in_threads

# An import ignores HTML, where it would take an image of the sheet for somebody's photo.
FILE_NAME = "contact-sheet.html"
# These keep the page within what a browser opens with ease.
_MOST_GROUPS, _FACES_SHOWN, _SIDE = 2000, 8, 112

_OPENING = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Who recurs</title>
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }}
body {{ max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }}
section {{ content-visibility: auto; contain-intrinsic-size: auto 10rem; margin-top: 1.25rem; }}
h2 {{ font-size: 1rem; margin: 0 0 .25rem; }}
h2 span {{ font-weight: normal; opacity: .7; margin-left: .5rem; }}
img {{ width: {_SIDE}px; height: {_SIDE}px; object-fit: cover; border-radius: 4px; }}
</style>
<h1>Who recurs</h1>
<p>Each row is a folder, from its most typical face to its least. A face of somebody else would
be near the end: delete its file. Rename the folders of the people you want, and run
<code>facespace import</code> on the folder that holds them. The others are left out.</p>
"""


def write(out: Path, groups: list[Group]) -> None:
    """Write the page for groups whose crops are in `out` already."""
    with (out / FILE_NAME).open("x", encoding="utf-8") as page:
        page.write(_OPENING)
        page.writelines(map_in_threads(partial(_section, out), groups[:_MOST_GROUPS], core_count()))
        if len(groups) > _MOST_GROUPS:
            page.write(f"<p>{len(groups) - _MOST_GROUPS:,} smaller groups are not shown.</p>\n")


def _section(out: Path, group: Group) -> str:
    count = len(group.faces)
    shown = np.linspace(0, count - 1, min(count, _FACES_SHOWN)).round().astype(int)
    pictures = "\n".join(_picture(out / group.folder, group.faces[place]) for place in shown)
    heading = f"{group.folder} <span>{count:,} {'face' if count == 1 else 'faces'}</span>"
    return f"<section>\n<h2>{heading}</h2>\n{pictures}\n</section>\n"


def _picture(folder: Path, face: GroupedFace) -> str:
    small = io.BytesIO()
    with Image.open(folder / face.crop) as image:
        image.draft(None, (_SIDE, _SIDE))
        image.thumbnail((_SIDE, _SIDE), Image.Resampling.BILINEAR)
        image.save(small, "JPEG", quality=80)
    source = f"data:image/jpeg;base64,{base64.b64encode(small.getvalue()).decode()}"
    title = escape(displayable(f"{face.crop}, from {face.file}"))
    return f'<img alt="{face.crop}" title="{title}" src="{source}">'
