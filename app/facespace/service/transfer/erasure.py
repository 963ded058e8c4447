"""What an erasure deletes from imports: lines of their reports, and files that still wait."""

from collections.abc import Sequence

from facespace.errors import Interrupted
from facespace.service.galleries.changes import Change
from facespace.service.runtime.erasing import Step, Steps
from facespace.service.transfer.importing import IMPORT
from facespace.service.transfer.staging import refused
from facespace.store import import_files, jobs
from facespace.store.images import ImageRow

_MAYBE_ERASED = Interrupted(
    "A photo was erased before this file was read, and it may be the same one. "
    "If it is not, import it again."
)


def erase_images(change: Change, erased: Sequence[ImageRow]) -> None:
    """An import that is under way must not bring the same bytes back."""
    connection, gallery_id, image = change.connection, change.gallery.id, erased[0]
    filenames, digests = {each.filename for each in erased}, {each.digest for each in erased}
    if image.is_stranger:
        files = import_files.pending_strangers(connection, gallery_id)
    else:
        name = image.subject_name or ""
        files = import_files.of_subject(connection, gallery_id, image.subject_id, name)
    # A file that has not been read yet may be the same photo, so it is refused.
    unread = [file for file in files if file.digest is None and file.outcome is None]
    import_files.update(connection, {file.id: refused(_MAYBE_ERASED) for file in unread})
    # The report must not keep the image's file name either.
    namesakes = [file for file in unread if file.filename in filenames]
    copies = [file for file in files if file.digest in digests]
    import_files.delete(connection, copies + namesakes)


def erase_all(change: Change) -> Steps:
    """Delete every import of the gallery, which also cancels those that are under way."""
    connection, gallery_id = change.connection, change.gallery.id
    yield Step(import_files.delete, connection, import_files.of_gallery(connection, gallery_id))
    jobs.delete_of_kind(connection, gallery_id, IMPORT.name)
