"""`facespace import`, `export`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from facespace.cli.common import AsJson, GalleryName, open_service, print_json, progress_bar, say

_NAMES_SHOWN = 10
_REFUSALS_SHOWN = 50


def import_(
    gallery: GalleryName,
    source: Annotated[
        Path, Argument(metavar="FOLDER_OR_ZIP", help="With one subfolder for each subject.")
    ],
    features: Annotated[
        Literal["embedding", "pixels"] | None,
        Option(help="For a new gallery; embedding by default."),
    ] = None,
    embedder: Annotated[
        str | None,
        Option(metavar="NAME", help="For a new gallery; an export's own or sface by default."),
    ] = None,
    encoding: Annotated[
        str, Option(help="Of a zip's file names, if it doesn't say: cp850, cp949...")
    ] = "utf-8",
    subject: Annotated[
        str | None, Option(help="Enroll every photo under this name, whatever its folder.")
    ] = None,
    depth: Annotated[
        int | None,
        Option(metavar="N", help="The level that names the people: 1 is the folder's own entries."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Enroll a folder or zip of photos, creating the gallery if need be. Safe to repeat.

    Ends with status 1 if every file was refused.
    """
    from facespace.service.transfer.local import import_path
    from facespace.service.transfer.sources import Hints

    hints = Hints(encoding, subject, depth)
    with open_service(create=True) as service, progress_bar("Importing") as on_progress:
        result = import_path(service, gallery, source, features, hints, on_progress, embedder)
    if as_json:
        print_json(result)
    else:
        for file in [file for file in result.files if file.outcome == "refused"][:_REFUSALS_SHOWN]:
            say(f"Refused {file.file} ({file.code}): {file.detail}")
        if result.refused > _REFUSALS_SHOWN:
            say(f"... and {result.refused - _REFUSALS_SHOWN} more. --json lists every file.")
        say(
            f"{result.enrolled} enrolled, {result.duplicate} duplicate, {result.refused} refused, "
            f"{result.ignored} ignored as not photos."
        )
        if names := sorted({file.subject for file in result.files if file.image and file.subject}):
            more = ", ..." if len(names) > _NAMES_SHOWN else "."
            say(f"Subjects ({len(names)}): {', '.join(names[:_NAMES_SHOWN])}{more}")
        if result.unnamed_folders:
            say(f"Left out, as nobody renamed them: {', '.join(result.unnamed_folders)}.")
    if result.refused and not (result.enrolled or result.duplicate):
        raise typer.Exit(1)


def export(
    gallery: GalleryName,
    file: Annotated[Path, Argument(metavar="FILE.zip", help="A new file.")],
    as_json: AsJson = False,
) -> None:
    """Write a gallery to a zip that `import` reads back whole."""
    from facespace.service import galleries
    from facespace.service.transfer import exporting

    with open_service() as service, progress_bar("Exporting") as on_progress:
        manifest = exporting.export(service, galleries.find(service, gallery), file, on_progress)
    if as_json:
        return print_json({"file": str(file), "images": len(manifest.files)})
    return say(f"Wrote {len(manifest.files)} images to {file}.")


def backup(
    file: Annotated[Path, Argument(metavar="FILE", help="A new file.")], as_json: AsJson = False
) -> None:
    """Copy the whole database to one SQLite file, also while servers are using it."""
    from facespace.service.transfer import backups

    with open_service() as service:
        backups.back_up(service, file)
    if as_json:
        return print_json({"file": str(file), "bytes": file.stat().st_size})
    return say(f"Wrote {file}. It holds faces: keep it as safe as the database itself.")


def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="A backup.")], as_json: AsJson = False
) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL."""
    from facespace.service.transfer import backups

    with open_service(create=True) as service:
        backups.restore(service, file)
    return print_json({"file": str(file)}) if as_json else say(f"Restored {file}.")
