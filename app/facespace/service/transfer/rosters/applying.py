"""Give a gallery's subjects their details from a roster, in an import or by itself."""

from collections.abc import Collection, Mapping
from functools import partial

from sqlalchemy import Connection

from facespace.service.galleries.changes import Change, changing
from facespace.service.runtime.service import Service
from facespace.service.subjects.catalog import describe
from facespace.service.subjects.details import Details
from facespace.service.subjects.enrollment import subject_for
from facespace.service.transfer.records import AppliedRoster
from facespace.service.transfer.rosters.matching import Matches, match
from facespace.service.transfer.rosters.reading import RosterFile, RosterTable, read_roster
from facespace.store import subjects
from facespace.store.galleries import GalleryRow


def match_in_gallery(
    connection: Connection, gallery: GalleryRow | None, roster: RosterTable, names: Collection[str]
) -> Matches:
    """Match the `names` that have photos, and the subjects of the gallery if it exists yet."""
    if gallery is None:
        return match(roster, names, [], lambda _: None)
    enrolled = [each.name for _, each in subjects.changed_since(connection, gallery.id, -1) if each]
    return match(roster, names, enrolled, partial(subjects.named, connection, gallery.id))


def give_details(change: Change, details: Mapping[str, Details]) -> None:
    for name, own in details.items():
        describe(change, subject_for(change, name), own)


def apply(
    service: Service, gallery: GalleryRow, file: RosterFile, encoding: str, *, dry_run: bool
) -> AppliedRoster:
    """A roster without an import matches only those who are enrolled, so it adds nobody."""
    roster = read_roster(file, encoding, service.memory)

    def matched(connection: Connection) -> Matches:
        names = [row.name for row in subjects.of_gallery(connection, gallery.id) if row.image_count]
        return match_in_gallery(connection, gallery, roster, names)

    if dry_run:
        with service.read() as connection:
            matches = matched(connection)
    else:
        with changing(service, gallery.id) as change:
            matches = matched(change.connection)
            give_details(change, matches.details)
    return AppliedRoster(**dict(matches.report), described=len(matches.details))
