"""An import's form, the routes that tell what an import would do, and a roster by itself."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request

from facespace import errors
from facespace.api import openapi
from facespace.api.access import GalleryAccess, InGallery, gallery_router
from facespace.api.forms import Form, read_archive_form, read_form
from facespace.api.openapi import operation, text_field
from facespace.service.transfer import importing, previews
from facespace.service.transfer.records import AppliedRoster, ImportPlan, PathsReading
from facespace.service.transfer.rosters import applying
from facespace.service.transfer.rosters.reading import roster_file
from facespace.service.transfer.sources import Hints, Source

router = gallery_router("jobs")

_DEPTH = text_field("The level that names the people: 1 is the top entries.", "")
_ROSTER_FIELDS = {
    "roster": openapi.file_field("A CSV or xlsx file with a row for each person."),
    "key": text_field("The roster's column that matches the folder or file names.", ""),
    "display_name": text_field("The roster's column that gives the display name.", ""),
    "sheet": text_field("The roster's sheet, if several have the key's column.", ""),
}
_ROSTER_FORM = openapi.form(
    ["roster", "key"],
    **_ROSTER_FIELDS,
    encoding=text_field("Of a CSV roster, if not UTF-8: cp1252...", "utf-8"),
)
IMPORT_FORM = openapi.form(
    ["archive"],
    archive=openapi.file_field("A zip file with one subfolder for each subject."),
    subject=text_field("Only if all the photos are one person's: their name.", ""),
    depth=_DEPTH,
    **_ROSTER_FIELDS,
    encoding=text_field(
        "Of a CSV roster or the zip's file names, if not UTF-8: cp1252...", "utf-8"
    ),
)
_PATHS_FORM = openapi.form(
    ["paths"],
    paths=openapi.file_field("Text in UTF-8, with the relative path of one file on each line."),
    depth=_DEPTH,
)


@asynccontextmanager
async def uploaded_source(request: Request, access: GalleryAccess) -> AsyncIterator[Source]:
    """The archive, once it has passed the checks. Its files can be read within the block."""
    service = access.service
    try:
        # The file has no name, so not even a crash leaves it behind.
        with (
            access.workload.archive_slot(),
            tempfile.TemporaryFile(dir=service.settings.data_dir) as spool,
        ):
            hints = _hints(await read_archive_form(request, spool))
            spool.flush()
            with access.workload.slot() as slot:
                source = await slot.run(
                    importing.read_upload, service, access.gallery, spool, hints
                )
            yield source
    except OSError as error:
        raise errors.DatabaseUnavailable(
            f"The data folder can't take the archive: {error.strerror}. Make room, and try again."
        ) from error


def _hints(form: Form) -> Hints:
    # Browsers send a field that was left blank, also one for a file.
    given = {name: text for name, text in form.texts.items() if text}
    content = form.upload("roster").content if form.has_file("roster") else None
    columns = given.get("key"), given.get("display_name"), given.get("sheet")
    roster = roster_file(content if content or any(columns) else None, *columns)
    return Hints(
        given.get("encoding", "utf-8"), given.get("subject"), form.whole_number("depth"), roster
    )


@router.post("/import/dry-run", **operation("write", errors.NetworksUnavailable, form=IMPORT_FORM))
async def dry_run_import(request: Request, access: InGallery) -> ImportPlan:
    """The people that an import of this form would make, or its refusal. Nothing is stored."""
    async with uploaded_source(request, access) as source:
        return await access.workload.call(previews.plan, access.service, access.gallery, source)


@router.post("/import/paths", **operation("write", form=_PATHS_FORM))
async def read_import_paths(request: Request, access: InGallery) -> PathsReading:
    """Whose each file of a folder would be, from its path alone. Nothing is stored."""
    with access.workload.slot() as slot:
        form = await read_form(request, ["paths"])
        listing, depth = form.upload("paths").content, form.whole_number("depth")
        return await slot.run(previews.read_paths, access.service, listing, depth)


@router.post("/roster", **operation("write", form=_ROSTER_FORM))
async def apply_roster(request: Request, access: InGallery) -> AppliedRoster:
    """Give the gallery's subjects their display names and metadata. `key` matches their names."""
    return await _roster(request, access, dry_run=False)


@router.post("/roster/dry-run", **operation("write", form=_ROSTER_FORM))
async def dry_run_roster(request: Request, access: InGallery) -> AppliedRoster:
    """Who has a row in a roster, and who has none. Nothing is stored."""
    return await _roster(request, access, dry_run=True)


async def _roster(request: Request, access: GalleryAccess, *, dry_run: bool) -> AppliedRoster:
    with access.workload.slot() as slot:
        hints = _hints(await read_form(request, ["roster"]))
        if hints.roster is None:
            raise errors.InvalidRequest("Send a CSV or xlsx file as `roster`.")
        arguments = access.service, access.gallery, hints.roster, hints.encoding
        return await slot.run(applying.apply, *arguments, dry_run=dry_run)
