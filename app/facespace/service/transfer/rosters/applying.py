"""Give a gallery's subjects their details from a roster, in an import or by itself."""

from collections.abc import Collection, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from itertools import islice
from typing import Any

from pydantic import Field
from sqlalchemy import Connection

from facespace.errors import InvalidRequest
from facespace.service.galleries.changes import Change, changing
from facespace.service.runtime.records import Record
from facespace.service.runtime.service import Service
from facespace.service.subjects.catalog import describe
from facespace.service.subjects.details import Details
from facespace.service.subjects.enrollment import subject_for
from facespace.service.transfer.records import RosterReport
from facespace.service.transfer.rosters.matching import Matches, match
from facespace.service.transfer.rosters.reading import (
    RosterFile,
    RosterTable,
    Sheet,
    read_sheet,
    rows_of,
)
from facespace.store import subjects
from facespace.store.galleries import GalleryRow

_SHOWN = 5


def match_in_gallery(
    connection: Connection, gallery: GalleryRow | None, roster: RosterTable, names: Collection[str]
) -> Matches:
    """Match the `names` that have photos, and the subjects of the gallery if it exists yet."""
    if gallery is None:
        return match(roster, names, [], lambda _: None)
    look_up = partial(subjects.named, connection, gallery.id)
    return match(roster, names, _names(connection, gallery), look_up)


def give_details(change: Change, details: Mapping[str, Details]) -> None:
    for name, own in details.items():
        describe(change, subject_for(change, name), own)


class DescribedSubject(Record):
    name: str
    display_name: str | None
    metadata: dict[str, Any] | None


class AppliedRoster(RosterReport):
    described: int = Field(description="How many subjects have a row.")
    columns: list[str] = Field(description="The headings that aren't blank.")
    sheets: list[str] | None = Field(description="A workbook's sheets, if it has several.")
    key: str | None = Field(
        description="The column that was matched. In a dry run without `key` it is the one that "
        "holds the most names of subjects, or null if none holds any."
    )
    first_subjects: list[DescribedSubject] = Field(
        description="The first subjects as they are stored, and the first few whose text "
        "would show a wrong `encoding`."
    )


def apply(
    service: Service, gallery: GalleryRow, file: RosterFile, encoding: str, *, dry_run: bool
) -> AppliedRoster:
    """A roster without an import matches only those who are enrolled, so it adds nobody."""
    with service.read() as connection:
        names = [] if file.key else _names(connection, gallery)
    sheet = read_sheet(file, encoding, service.memory, names)
    if dry_run:
        matches = Matches({}, RosterReport(rows_without_photos=[], subjects_without_rows=[]))
        with service.read() as connection:
            # A key that was only guessed must not keep the columns from being offered.
            with nullcontext() if file.key else suppress(InvalidRequest):
                roster = rows_of(sheet, file.key or sheet.key_column, file.display_name)
                matches = _matched(connection, gallery, roster)
            return _outcome(connection, gallery, sheet, matches)
    roster = rows_of(sheet, file.key, file.display_name)
    with changing(service, gallery.id) as change:
        matches = _matched(change.connection, gallery, roster)
        give_details(change, matches.details)
        return _outcome(change.connection, gallery, sheet, matches)


def _matched(connection: Connection, gallery: GalleryRow, roster: RosterTable) -> Matches:
    names = [row.name for row in subjects.of_gallery(connection, gallery.id) if row.image_count]
    return match_in_gallery(connection, gallery, roster, names)


def _outcome(
    connection: Connection, gallery: GalleryRow, sheet: Sheet, matches: Matches
) -> AppliedRoster:
    details, shown = matches.details, []
    accented = (name for name, own in details.items() if not str(own).isascii())
    for name in dict.fromkeys([*islice(details, _SHOWN), *islice(accented, _SHOWN)]):
        row = subjects.named(connection, gallery.id, name)
        held = {"name": name, "display_name": row and row.display_name}
        shown.append(DescribedSubject.model_validate(held | details[name]))
    return AppliedRoster(
        **dict(matches.report),
        described=len(details),
        columns=sheet.columns,
        sheets=sheet.sheets,
        key=sheet.key_column,
        first_subjects=shown,
    )


def _names(connection: Connection, gallery: GalleryRow) -> list[str]:
    return [each.name for _, each in subjects.changed_since(connection, gallery.id, -1) if each]
