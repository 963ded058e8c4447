"""Bring back an export's subjects, with their ids and details."""

from facespace.service.galleries.changes import Change
from facespace.service.galleries.deletions import Deletions
from facespace.service.runtime.names import checked_name
from facespace.service.subjects.catalog import describe
from facespace.service.subjects.details import filled_in
from facespace.service.subjects.enrollment import subject_for
from facespace.service.subjects.finding import ById, look_up
from facespace.service.transfer.manifest import ExportedSubject, Manifest
from facespace.store.names import fold
from facespace.store.subjects import SubjectRow


def restore_subjects(
    change: Change, manifest: Manifest, deletions: Deletions
) -> dict[str, SubjectRow | None]:
    """The gallery's subject for each folded name of the export. None if it was erased meanwhile."""
    for name in manifest.subjects_without_images:
        if not deletions.include_name(name):
            subject_for(change, checked_name(name, "subject's name"))
    return {fold(each.name): _restore(change, each, deletions) for each in manifest.subjects}


def _restore(change: Change, exported: ExportedSubject, deletions: Deletions) -> SubjectRow | None:
    name, uuid = checked_name(exported.name, "subject's name"), str(exported.id)
    # What the gallery says about the same person is newer than the export, even another name.
    if subject := look_up(change.connection, change.gallery.id, ById(uuid)):
        return subject
    if deletions.include_name(name) or deletions.include_id(uuid):
        return None
    subject = subject_for(change, name, uuid)
    return describe(change, subject, filled_in(subject, exported.display_name, exported.metadata))
