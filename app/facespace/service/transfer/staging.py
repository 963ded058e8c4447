"""Store a plan as an import's rows, one for each file, and read each file once.

The rows are how an erasure reaches an import that is under way: it deletes the subject's rows, and
a file without a row is never enrolled.
"""

from dataclasses import asdict, dataclass
from typing import Any

from facespace.errors import Refusal
from facespace.service.galleries.changes import Change
from facespace.service.galleries.deletions import Deletions
from facespace.service.jobs.lease import Lease
from facespace.service.runtime.service import Service
from facespace.service.subjects.catalog import describe
from facespace.service.subjects.details import filled_in
from facespace.service.subjects.enrollment import digest_of, subject_for
from facespace.service.subjects.finding import ById, look_up
from facespace.service.text.names import checked_name, clean_filename
from facespace.service.transfer.manifest import ExportedSubject
from facespace.service.transfer.planning import Plan, PlannedFile
from facespace.service.transfer.reports import roster_notes
from facespace.service.transfer.rosters.applying import give_details
from facespace.service.transfer.sources import Files, read_file
from facespace.store import galleries, import_files
from facespace.store.names import fold
from facespace.vision import patiently

BATCH_FILES = 128
_BATCH_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Unread:
    """The files of an import that has its rows, but has not read them yet."""

    by_row_id: dict[int, PlannedFile]
    listed: Files
    deletions: Deletions
    """The deletions that came before the import had rows, and so could not delete them."""


def bytes_in_hand(service: Service) -> int:
    """How much of its files an import may hold at each step, leaving room for a large decode."""
    return service.memory.room() // 64


def batch_bytes(service: Service) -> int:
    return min(_BATCH_BYTES, bytes_in_hand(service))


def refused(refusal: Refusal) -> dict[str, Any]:
    return {"outcome": "refused", "code": refusal.code, "detail": refusal.detail}


def file_row(file: PlannedFile) -> dict[str, Any]:
    return {
        "name": file.name,
        "is_stranger": file.known_stranger,
        "path": file.shown_path,
        "filename": clean_filename(file.filename),
        "box": file.box and asdict(file.box),
        **(refused(file.refusal) if file.refusal else {}),
    }


def store_plan(
    change: Change, job_id: int, plan: Plan, rows: list[dict[str, Any]], deletions: Deletions
) -> Unread:
    """Store the plan's subjects, details and `rows`, which are made before the lock is taken."""
    exported = plan.contents.manifest.subjects if plan.contents.manifest else []
    restored = {fold(each.name): _restore(change, each, deletions) for each in exported}

    def present_name(name: str) -> str | None:
        """What the gallery calls the person now. None if they were erased meanwhile."""
        return restored.get(fold(name), None if deletions.include_name(name) else name)

    def store(new_rows: list[dict[str, Any]]) -> dict[int, int]:
        """Store the rows, except erased people's. Gives each stored row's position, by its id."""
        kept = {}
        for position, row in enumerate(new_rows):
            if row.get("is_stranger") or not row["name"]:
                kept[position] = row
            elif name := present_name(row["name"]):
                kept[position] = row | {"name": name}
        ids = import_files.add(change.connection, job_id, list(kept.values()))
        return dict(zip(ids, kept, strict=True))

    stored = {row_id: plan.files[position] for row_id, position in store(rows).items()}
    # Subjects get their details at once, so that the job has no copy of them to keep.
    if matches := plan.match_roster(change.connection, change.gallery):
        details = matches.details.items()
        give_details(change, {name: own for old, own in details if (name := present_name(old))})
        store(roster_notes(matches.report))
    waiting = {row_id: file for row_id, file in stored.items() if not file.refusal}
    return Unread(waiting, plan.contents.files, deletions)


def _restore(change: Change, exported: ExportedSubject, deletions: Deletions) -> str | None:
    """Bring back an export's subject, and give their present name. None if they were erased."""
    name, uuid = checked_name(exported.name, "subject's name"), str(exported.id)
    # What the gallery says about the same person is newer than the export, even another name.
    if subject := look_up(change.connection, change.gallery.id, ById(uuid)):
        return subject.name
    if deletions.include_name(name) or deletions.include_id(uuid):
        return None
    subject = subject_for(change, name, uuid)
    describe(change, subject, filled_in(subject, exported.display_name, exported.metadata))
    return subject.name


def hash_files(service: Service, lease: Lease, unread: Unread, *, keep_content: bool) -> None:
    """Read every file once, to learn its digest or why it can't be read."""
    batch: dict[int, dict[str, Any]] = {}
    held, erased = 0, set()
    enough = batch_bytes(service)
    for done, (row_id, file) in enumerate(unread.by_row_id.items(), start=1):
        try:
            content = read_file(service.memory, unread.listed[file.path])
        except Refusal as refusal:
            batch[row_id] = refused(refusal)
        else:
            batch[row_id] = {"digest": (digest := digest_of(content))}
            if unread.deletions.include_photo(None if file.known_stranger else file.name, digest):
                erased.add(row_id)
            elif keep_content:
                batch[row_id]["content"] = content
                held += len(content)
            del content  # or it would stay in memory while the next file is read
        if held >= enough or len(batch) >= 4 * BATCH_FILES or done == len(unread.by_row_id):
            with patiently(), service.memory.for_copying(held), service.write() as connection:
                galleries.lock(connection, lease.job.gallery_id)
                lease.confirm(connection)
                wanted = import_files.still_pending(connection, batch)
                import_files.delete(connection, [wanted.pop(each) for each in erased & set(wanted)])
                import_files.update(connection, {each: batch[each] for each in wanted})
            batch, held = {}, 0
            lease.report(0)
