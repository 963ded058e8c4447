"""`facespace export`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from facespace.cli.common import AsJson, GalleryName, open_service, print_json, progress_bar, say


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
