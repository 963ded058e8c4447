"""An import's form, the routes that tell what an import would do, and a roster by itself."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, Any

from fastapi import Request

from facespace import errors
from facespace.api import openapi, spooling
from facespace.api.access import GalleryAccess, InGallery, gallery_router
from facespace.api.forms import Form, read_archive_form, read_form, read_spooled_form
from facespace.api.openapi import operation, text_field
from facespace.service.transfer import previews
from facespace.service.transfer.planning import Plan, checked_plan
from facespace.service.transfer.records import ImportPlan, PathsReading
from facespace.service.transfer.rosters import applying
from facespace.service.transfer.rosters.applying import AppliedRoster
from facespace.service.transfer.rosters.reading import roster_file
from facespace.service.transfer.sources import Hints, from_upload

router = gallery_router("jobs")

_DEPTH = text_field("The level that names the people: 1 is the top entries.", "")
_ROSTER_FIELDS = {
    "roster": openapi.file_field("A CSV or xlsx file with a row for each person."),
    "key": text_field("The roster's column that matches the folder or file names.", ""),
    "display_name": text_field("The display name's column, or several, as `First+Last`.", ""),
    "sheet": text_field("The roster's sheet, if several have the key's column.", ""),
}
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
    photo={
        "type": "array",
        "items": openapi.file_field("An empty file stands for one that you can't send."),
        "description": "The photos of `sample`, in its order.",
    },
)


def _roster_form(*required: str) -> dict[str, Any]:
    encoding = text_field("Of a CSV roster, if not UTF-8: cp1252...", "utf-8")
    return openapi.form(required, **_ROSTER_FIELDS, encoding=encoding)


@asynccontextmanager
async def uploaded_plan(request: Request, access: GalleryAccess) -> AsyncIterator[Plan]:
    """The plan for the request's archive, whose files can be read within the block."""
    service, gallery = access.service, access.gallery

    def plan(spool: IO[bytes], hints: Hints) -> Plan:
        contents = from_upload(spool, hints, service.memory)
        return checked_plan(service, gallery, service.spaces.of(gallery), contents)

    with access.workload.archive_slot(), spooling.spool(access.service) as spool:
        hints = _hints(await read_archive_form(request, spool))
        spool.flush()
        with access.workload.slot() as slot:
            planned = await slot.run(plan, spool, hints)
        yield planned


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
    async with uploaded_plan(request, access) as plan:
        return await access.workload.call(previews.dry_run, access.service, access.gallery, plan)


@router.post("/import/paths", **operation("write", errors.NetworksUnavailable, form=_PATHS_FORM))
async def read_import_paths(request: Request, access: InGallery) -> PathsReading:
    """Preview an import from its paths: each file's subject, or the refusal. Nothing is stored.

    Faces are judged only if you repeat the request with the photos that `sample` lists.
    """
    with access.workload.archive_slot(), spooling.spool(access.service) as spool:
        form = await read_spooled_form(request, spool, "photo", "paths")
        listing, depth = form.upload("paths").content, form.whole_number("depth")
        arguments = access.service, access.gallery, listing, depth, form.spooled
        with access.workload.slot() as slot:
            return await slot.run(previews.read_paths, *arguments)


@router.post("/roster", **operation("write", form=_roster_form("roster", "key")))
async def apply_roster(request: Request, access: InGallery) -> AppliedRoster:
    """Give the gallery's subjects their display names and metadata. `key` matches their names."""
    return await _roster(request, access, dry_run=False)


@router.post("/roster/dry-run", **operation("write", form=_roster_form("roster")))
async def dry_run_roster(request: Request, access: InGallery) -> AppliedRoster:
    """A roster's columns, who has a row in it, and what they would get. Nothing is stored."""
    return await _roster(request, access, dry_run=True)


async def _roster(request: Request, access: GalleryAccess, *, dry_run: bool) -> AppliedRoster:
    with access.workload.slot() as slot:
        hints = _hints(await read_form(request, ["roster"]))
        if hints.roster is None:
            raise errors.InvalidRequest("Send a CSV or xlsx file as `roster`.")
        arguments = access.service, access.gallery, hints.roster, hints.encoding
        return await slot.run(applying.apply, *arguments, dry_run=dry_run)
