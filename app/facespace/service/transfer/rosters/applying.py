"""Give the subjects that a gallery has already their details from a roster. It adds nobody."""

from sqlalchemy import Connection

from facespace.service.galleries.changes import changing
from facespace.service.runtime.service import Service
from facespace.service.subjects.catalog import describe
from facespace.service.transfer.records import AppliedRoster
from facespace.service.transfer.rosters.matching import Matches, match
from facespace.service.transfer.rosters.reading import Roster, RosterFile, read_roster
from facespace.service.transfer.rosters.reports import report_of
from facespace.store import subjects
from facespace.store.galleries import GalleryRow
from facespace.store.names import fold
from facespace.store.subjects import SubjectRow


def apply(
    service: Service, gallery: GalleryRow, file: RosterFile, encoding: str, *, dry_run: bool
) -> AppliedRoster:
    roster = read_roster(file, encoding, service.memory)
    if dry_run:
        with service.read() as connection:
            matches, _ = _match(connection, gallery, roster)
    else:
        with changing(service, gallery.id) as change:
            matches, enrolled = _match(change.connection, gallery, roster)
            for name, details in matches.details.items():
                describe(change, enrolled[fold(name)], details)
    return AppliedRoster(**dict(report_of(matches)), described=len(matches.details))


def _match(
    connection: Connection, gallery: GalleryRow, roster: Roster
) -> tuple[Matches, dict[str, SubjectRow]]:
    enrolled = {fold(row.name): row for row in subjects.of_gallery(connection, gallery.id)}
    with_photos = [row.name for row in enrolled.values() if row.image_count]
    names = [row.name for row in enrolled.values()]
    return match(roster, with_photos, names, lambda name: enrolled.get(fold(name))), enrolled
