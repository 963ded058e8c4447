"""`facespace enroll`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facespace.cli.common import AsJson, GalleryName
from facespace.cli.output import print_json, say
from facespace.cli.services import open_service
from facespace.service import galleries
from facespace.service.features.enrollable import MAX_FILE_BYTES
from facespace.service.galleries.deletions import under_way
from facespace.service.models.training import perform_due_refit
from facespace.service.subjects import enrollment
from facespace.service.subjects.enrollment import Upload


def enroll(
    gallery: GalleryName,
    subject: Annotated[str, Argument(metavar="SUBJECT", help="The person's name.")],
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Photos of the person.")],
    face: Annotated[
        int | None, Option(min=0, help="Which face, if there are several: 0 is the largest.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Store a face that looks like someone else's.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    with open_service() as service:
        began = galleries.find(service, gallery)
        with under_way(service, began):
            photos = [enrollment.examine(service, began, _read(each), face) for each in images]
            enrolled = enrollment.enroll(service, began, subject, photos, force=force)
        perform_due_refit(service, began.id)
    if as_json:
        return print_json(enrolled)
    duplicates = sum(image.duplicate for image in enrolled.images)
    added = len(enrolled.images) - duplicates
    return say(f"{enrolled.subject}: {added} enrolled, {duplicates} already there.")


def _read(file: Path) -> Upload:
    with file.open("rb") as stream:
        return Upload(file.name, stream.read(MAX_FILE_BYTES + 1))
