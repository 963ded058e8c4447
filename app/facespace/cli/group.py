"""`facespace group`."""

import shlex
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facespace.cli.common import AsJson, MinFaceSize
from facespace.cli.output import print_json, progress_bar, say
from facespace.cli.photos import Repeats, print_photos
from facespace.cli.services import loaded_space, open_service
from facespace.errors import InvalidRequest
from facespace.service import galleries
from facespace.service.folders import contact_sheet, grouping
from facespace.service.folders.galleries import open_for_archive, required_population
from facespace.service.folders.records import Grouping


def group(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Photos, in any subfolders.")],
    out: Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")],
    min_photos: Annotated[
        int, Option(min=1, metavar="N", help="Leave out people in fewer photos. Copies count once.")
    ] = 2,
    min_face_size: MinFaceSize = None,
    repeats: Repeats = False,
    embedder: Annotated[
        str | None, Option(metavar="NAME", help="One that was added. This needs the database.")
    ] = None,
    gallery: Annotated[
        str | None, Option(metavar="NAME", help="Leave out the people whom this gallery knows.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rename the folders that you want, and import OUT.

    OUT gets a folder of crops for each person, contact-sheet.html, and faces.csv with each crop's
    file and box. It may lie inside FOLDER. Only --gallery and --embedder need the database.

    Ends with status 1 if no photo can be read.
    """
    if gallery is not None and embedder is not None:
        raise InvalidRequest("A gallery has its own embedder. Leave out --embedder.")
    files = grouping.photos_to_group(folder, out)
    with ExitStack() as stack:
        known = None
        if gallery is not None:
            service = stack.enter_context(open_service())
            known = open_for_archive(service, galleries.find(service, gallery))
        space, extractor = (known.space, known.extractor) if known else loaded_space(None, embedder)
        options = grouping.GroupingOptions(min_photos, min_face_size, repeats, known)
        population = required_population(space)
        result = grouping.group_photos(files, out, extractor, population, options, progress_bar)
    if as_json:
        print_json(asdict(result))
    else:
        _print_grouping(result, out)
    if not result.photos:
        raise typer.Exit(1)


def _print_grouping(result: Grouping, out: Path) -> None:
    print_photos(result.photos, result.failures)
    grouped = sum(len(each.faces) for each in result.groups)
    known = f"{result.known_faces:,} of known people, " if result.known_faces else ""
    say(
        f"Faces: {grouped:,} grouped, {result.ungrouped_faces:,} of people in too few photos, "
        f"{known}{result.poor_faces:,} too poor to enroll."
    )
    say(f"Groups: {len(result.groups):,}.")
    if result.groups:
        say(f"Look through {out / contact_sheet.FILE_NAME}, and rename the folders that you want.")
        say(f"Then enroll them: facespace import GALLERY {shlex.quote(str(out))}")
