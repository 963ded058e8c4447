"""`facespace group`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facespace.cli.common import AsJson, MinFaceSize
from facespace.cli.output import print_json, progress_bar, say
from facespace.cli.photos import Repeats, print_photos
from facespace.cli.services import loaded_space
from facespace.core.threshold import EmbeddingComparator
from facespace.service.folders import contact_sheet, grouping
from facespace.service.folders.records import Grouping


def group(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Photos, in any subfolders.")],
    out: Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")],
    min_photos: Annotated[
        int, Option(min=1, metavar="N", help="Leave out people who are in fewer photos.")
    ] = 2,
    min_face_size: MinFaceSize = None,
    repeats: Repeats = False,
    embedder: Annotated[
        str | None, Option(metavar="NAME", help="One that was added. This needs the database.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rename the folders that you want, and import OUT. This needs no database."""
    files = grouping.photos_to_group(folder, out)
    space, extractor = loaded_space(None, embedder)
    assert isinstance(space.comparator, EmbeddingComparator)
    options = grouping.GroupingOptions(min_photos, min_face_size, repeats)
    result = grouping.group_photos(
        files, out, extractor, space.comparator.population, options, progress_bar
    )
    if as_json:
        print_json(asdict(result))
    else:
        _print_grouping(result, out)
    if not result.photos:
        raise typer.Exit(1)


def _print_grouping(result: Grouping, out: Path) -> None:
    print_photos(result.photos, result.failures)
    grouped = sum(len(each.faces) for each in result.groups)
    say(
        f"Faces: {grouped:,} grouped, {result.ungrouped_faces:,} of people in too few photos, "
        f"{result.poor_faces:,} too poor to enroll."
    )
    say(f"Groups: {len(result.groups):,}.")
    if result.groups:
        say(f"Look through {out / contact_sheet.FILE_NAME}, and rename the folders that you want.")
        say(f"Then enroll them: facespace import GALLERY {shlex.quote(str(out))}")
