"""An import's rows, one for each file.

The rows are how an erasure reaches an import that is under way: it deletes the subject's rows, and
a file without a row is never enrolled.
"""

from dataclasses import asdict
from typing import Any

from facespace.errors import InvalidRequest, Refusal
from facespace.service.features.enrollable import check_file_size
from facespace.service.galleries.deletions import Deletions
from facespace.service.jobs.lease import Lease
from facespace.service.runtime.names import MAX_NAME_LENGTH, checked_name, clean_filename, printable
from facespace.service.runtime.service import Service
from facespace.service.subjects.enrollment import digest_of
from facespace.service.transfer.sources import Entry
from facespace.store import galleries, import_files

BATCH_FILES = 128
_BATCH_BYTES = 32 * 2**20
_MAX_PATH_LENGTH = 1000


def bytes_in_hand(service: Service) -> int:
    """How much of its files an import may hold at each step, leaving room for a large decode."""
    return service.memory.room() // 64


def batch_bytes(service: Service) -> int:
    return min(_BATCH_BYTES, bytes_in_hand(service))


def read_entry(service: Service, entry: Entry) -> bytes:
    check_file_size(entry.file.size)
    with service.memory.for_copying(entry.file.size, patient=True):
        return entry.read()


def hash_files(
    service: Service,
    lease: Lease,
    entries: dict[int, Entry],
    deletions: Deletions,
    *,
    keep_content: bool,
) -> None:
    """Read every file once, to learn its digest or why it can't be read.

    `deletions` came before the import had rows, so they could not reach its files themselves.
    """
    batch: dict[int, dict[str, Any]] = {}
    held, erased = 0, set()
    enough = batch_bytes(service)
    for done, (file_id, entry) in enumerate(entries.items(), start=1):
        try:
            content = read_entry(service, entry)
        except Refusal as refusal:
            batch[file_id] = refused(refusal)
        else:
            batch[file_id] = {"digest": (digest := digest_of(content))}
            if deletions.include_photo(None if entry.known_stranger else entry.name, digest):
                erased.add(file_id)
            elif keep_content:
                batch[file_id]["content"] = content
                held += len(content)
            del content  # or it would stay in memory while the next file is read
        if held >= enough or len(batch) >= 4 * BATCH_FILES or done == len(entries):
            with service.memory.for_copying(held, patient=True), service.write() as connection:
                galleries.lock(connection, lease.job.gallery_id)
                lease.confirm(connection)
                wanted = import_files.still_pending(connection, batch)
                import_files.delete(connection, [wanted.pop(each) for each in erased & set(wanted)])
                import_files.update(connection, {each: batch[each] for each in wanted})
            batch, held = {}, 0
            lease.report(0)


def refused(refusal: Refusal) -> dict[str, Any]:
    return {"outcome": "refused", "code": refusal.code, "detail": refusal.detail}


def file_row(entry: Entry) -> dict[str, Any]:
    row: dict[str, Any] = {
        "name": None,
        "is_stranger": entry.known_stranger,
        "path": printable(str(entry.path)[-_MAX_PATH_LENGTH:]),
        "filename": clean_filename(entry.filename),
        "box": entry.box and asdict(entry.box) | {"turned_by_xmp": entry.turned_by_xmp},
        **dict.fromkeys(["outcome", "code", "detail"]),
    }
    try:
        if entry.fault:
            raise InvalidRequest(entry.fault)
        if entry.name or not entry.known_stranger:
            row["name"] = checked_name(entry.name or "", "subject's name")
    except Refusal as refusal:
        row |= {**refused(refusal), "name": entry.name and printable(entry.name[:MAX_NAME_LENGTH])}
    return row
