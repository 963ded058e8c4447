"""Erase logged visits and kept faces once they are older than their gallery allows."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from sqlalchemy import Connection

from facespace.service.runtime.erasing import even_if_full, in_pieces
from facespace.service.runtime.service import Service
from facespace.store import galleries, hours, unknown_faces, visits

Result = TypeVar("Result")

EVERY_SECONDS = 5.0
# In small transactions, so that new visits and enrollments need not wait.
_DELETED_AT_ONCE = 500


def expire_all(service: Service) -> None:
    now = time.time()
    with service.read() as connection:
        due = {*visits.galleries_with_expired(connection, now)}
        due.update(unknown_faces.galleries_with_expired(connection, now))
    for gallery_id in due:
        _expire(service, gallery_id)


def expiring_after(service: Service, gallery_id: int, change: Callable[[], Result]) -> Result:
    """For a change that may shorten what a gallery keeps. It returns once the bytes are gone."""
    result = even_if_full(service, change)
    _expire(service, gallery_id)
    service.scrub()
    return result


def _expire(service: Service, gallery_id: int) -> None:
    with service.read() as connection:
        if (gallery := galleries.get(connection, gallery_id)) is None:
            return
        faces = unknown_faces.ended_before(
            connection, gallery_id, hours.kept_since(gallery.keep_unknown_days)
        )
        logged = visits.ended_before(
            connection, gallery_id, hours.kept_since(gallery.keep_visits_days)
        )
    delete_in_pieces(service, gallery_id, faces, unknown_faces.delete)
    delete_in_pieces(service, gallery_id, logged, visits.delete)


def delete_in_pieces(
    service: Service,
    gallery_id: int,
    ids: Sequence[int],
    delete: Callable[[Connection, Sequence[int]], object],
) -> None:
    def in_one_write(some: Sequence[int]) -> None:
        with service.write(gallery_id=gallery_id, quiet=True) as connection:
            galleries.lock(connection, gallery_id)
            delete(connection, some)
        service.scrub_due.set()

    for start in range(0, len(ids), _DELETED_AT_ONCE):
        in_pieces(service, ids[start : start + _DELETED_AT_ONCE], in_one_write)
