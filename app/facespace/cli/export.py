"""`facespace export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from facespace.cli.common import AsJson, GalleryName
from facespace.cli.output import print_json, progress_bar, say
from facespace.cli.services import open_service
from facespace.service import galleries
from facespace.service.transfer import exporting


def export(
    gallery: GalleryName,
    file: Annotated[Path, Argument(metavar="FILE.zip", help="A new file.")],
    as_json: AsJson = False,
) -> None:
    with open_service() as service, progress_bar("Exporting") as on_progress:
        manifest = exporting.export(service, galleries.find(service, gallery), file, on_progress)
    if as_json:
        return print_json({"file": str(file), "images": len(manifest.files)})
    return say(f"Wrote {len(manifest.files)} images to {file}.")
