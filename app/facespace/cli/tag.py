"""`facespace tag`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facespace.cli.common import AsJson, GalleryName, MinFaceSize
from facespace.cli.output import print_json, print_table, progress_bar, say
from facespace.cli.photos import Repeats, print_failures
from facespace.cli.services import open_service
from facespace.service import galleries
from facespace.service.tags.tagging import Tagger, Tagging, TaggingOptions


def tag(
    gallery: GalleryName,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Photos, in any subfolders.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say which names it would write, and write nothing.")
    ] = False,
    again: Annotated[
        bool, Option("--again", help="Search every photo, and renew all of this gallery's names.")
    ] = False,
    min_face_size: MinFaceSize = None,
    repeats: Repeats = False,
    as_json: AsJson = False,
) -> None:
    """It writes photo.jpg.xmp, or photo.xmp where that exists, and never changes a photo or your
    own tags. A second run searches only new and changed photos. Use --again after you have
    enrolled, renamed or erased someone.

    Ends with status 1 if a file can't be read or written.
    """
    options = TaggingOptions(dry_run, again, min_face_size, repeats)
    with open_service() as service:
        tagger = Tagger(service, galleries.find(service, gallery), folder, options)
        with progress_bar("Tagging") as progress:
            result = tagger.run(progress)
    if as_json:
        print_json(asdict(result))
    else:
        _print_tagging(result, dry_run)
    if result.failures:
        raise typer.Exit(1)


def _print_tagging(result: Tagging, dry_run: bool) -> None:
    print_failures(result.failures)
    added = Counter(name for each in result.sidecars for name in each.added)
    removed = Counter(name for each in result.sidecars for name in each.removed)
    if names := sorted(added | removed):
        print_table(["Name", "Added", "Removed"], ([n, added[n], removed[n]] for n in names))
    say(
        f"Photos: {result.searched:,} searched, {result.unchanged:,} searched before, "
        f"{len(result.failures):,} skipped."
    )
    say(f"Sidecars {'that would change' if dry_run else 'changed'}: {len(result.sidecars):,}.")
    if result.detail:
        say(result.detail, aside=True)
