"""Queries on the files of import jobs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from sqlalchemy import Connection, bindparam, func, select

from facespace.store.database import close_if_large
from facespace.store.names import name_bucket, same_name
from facespace.store.rows import Rows
from facespace.store.tables import images, import_files, jobs

Outcome = Literal["enrolled", "duplicate", "refused"]
# Rows with these in place of an outcome are no files, but notes on whom a roster didn't match.
Note = Literal["no_photos", "no_row"]
NO_PHOTOS, NO_ROW = get_args(Note)


@dataclass(frozen=True, slots=True)
class FileRow:
    id: int
    subject_id: int | None
    image_id: int | None
    is_stranger: bool
    outcome: Outcome | Note | None
    code: str | None
    name: str | None
    path: str
    filename: str
    digest: bytes | None
    box: dict[str, int] | None
    detail: str | None


_rows = Rows(import_files, FileRow)
_BLANK = {"is_stranger": False, "filename": "", "box": None}
_NO_OUTCOME = dict.fromkeys(["outcome", "code", "detail"])
_PENDING = import_files.c.outcome.is_(None)
_UPDATE = import_files.update().where(import_files.c.id == bindparam("file_id"))


def add(connection: Connection, job_id: int, files: Sequence[dict[str, Any]]) -> list[int]:
    """Each file needs a `name` and a `path`. Gives the rows' ids, in order."""
    values = [{**_BLANK, **_NO_OUTCOME, **file, "job_id": job_id} for file in files]
    for row in values:
        is_subjects = row["name"] is not None and not row["is_stranger"]
        row["name_bucket"] = name_bucket(row["name"]) if is_subjects else None
    statement = import_files.insert().returning(import_files.c.id, sort_by_parameter_order=True)
    return list(connection.scalars(statement, values)) if values else []


def pending(
    connection: Connection, job_id: int, after_id: int, most_files: int
) -> list[tuple[FileRow, int]]:
    """The next files, each with the size of its staged content."""
    query = (
        _rows.query.add_columns(func.length(import_files.c.content))
        .where(import_files.c.job_id == job_id, import_files.c.id > after_id, _PENDING)
        .order_by(import_files.c.id)
        .limit(most_files)
    )
    return [(FileRow(*values), size or 0) for *values, size in connection.execute(query)]


def content(connection: Connection, file_id: int) -> bytes | None:
    query = select(import_files.c.content).where(import_files.c.id == file_id)
    data: bytes | None = connection.scalar(query)
    close_if_large(connection, data)
    return data


def count_outcomes(connection: Connection, job_id: int) -> dict[str, int]:
    query = select(import_files.c.outcome, func.count()).where(import_files.c.job_id == job_id)
    found = dict(connection.execute(query.group_by(import_files.c.outcome)).all())
    return {outcome: found.get(outcome, 0) for outcome in get_args(Outcome)}


def still_pending(connection: Connection, ids: Collection[int]) -> dict[int, FileRow]:
    query = _rows.query.where(import_files.c.id.in_(ids), _PENDING)
    return {row.id: row for row in _rows.all(connection, query)}


def finished(connection: Connection, job_id: int) -> list[tuple[FileRow, str | None]]:
    """Each row that has an outcome or is a note, with the uuid of its image."""
    query = (
        _rows.query.add_columns(images.c.uuid)
        .outerjoin(images, images.c.id == import_files.c.image_id)
        .where(import_files.c.job_id == job_id, ~_PENDING)
        .order_by(import_files.c.id)
    )
    return [(FileRow(*row[:-1]), row[-1]) for row in connection.execute(query)]


def image_ids(connection: Connection, job_id: int) -> list[int]:
    image_id = import_files.c.image_id
    query = select(image_id).where(import_files.c.job_id == job_id, image_id.is_not(None))
    return list(connection.scalars(query))


def update(connection: Connection, changes: Mapping[int, Mapping[str, object]]) -> None:
    """Set new values by file id. Rows that set the same columns go in one statement."""
    alike = defaultdict(list)
    for file_id, values in changes.items():
        close_if_large(connection, values.get("content"))
        alike[tuple(values)].append({"file_id": file_id, **values})
    for rows in alike.values():
        connection.execute(_UPDATE, rows)


def relink(connection: Connection, image_id: int, other_id: int) -> None:
    statement = import_files.update().where(import_files.c.image_id == image_id)
    connection.execute(statement.values(image_id=other_id))


def of_subject(
    connection: Connection, gallery_id: int, subject_id: int, name: str
) -> list[FileRow]:
    """The files that are the subject's, or will be because they have the subject's name."""
    linked = _rows.query.where(import_files.c.subject_id == subject_id)
    return _rows.all(connection, linked) + with_name(connection, gallery_id, name)


def with_name(connection: Connection, gallery_id: int, name: str) -> list[FileRow]:
    """Files that have that name, and are not linked to a subject yet."""
    by_name = _rows.query.join(jobs).where(
        import_files.c.name_bucket == name_bucket(name),
        func.coalesce(import_files.c.subject_id, 0) == 0,
        jobs.c.gallery_id == gallery_id,
    )
    return [row for row in _rows.all(connection, by_name) if same_name(row.name, name)]


def of_gallery(connection: Connection, gallery_id: int) -> list[FileRow]:
    return _rows.all(connection, _rows.query.join(jobs).where(jobs.c.gallery_id == gallery_id))


def of_job(connection: Connection, job_id: int) -> list[FileRow]:
    return _rows.all(connection, _rows.query.where(import_files.c.job_id == job_id))


def pending_strangers(connection: Connection, gallery_id: int) -> list[FileRow]:
    query = _rows.query.join(jobs).where(
        jobs.c.gallery_id == gallery_id,
        jobs.c.status.in_(["queued", "running"]),
        import_files.c.is_stranger,
        _PENDING,
    )
    return _rows.all(connection, query)


def delete(connection: Connection, files: Sequence[FileRow]) -> None:
    if files:
        statement = import_files.delete().where(import_files.c.id == bindparam("file_id"))
        connection.execute(statement, [{"file_id": file.id} for file in files])


def delete_pending(connection: Connection, job_id: int) -> None:
    connection.execute(import_files.delete().where(import_files.c.job_id == job_id, _PENDING))
