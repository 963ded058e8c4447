"""Erase logged visits and their pictures once they are older than their gallery allows."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from facespace.service.runtime.erasing import Step, Steps, carry_out, even_if_full
from facespace.service.runtime.service import Service
from facespace.store import galleries, hours, pictures, visits

Result = TypeVar("Result")

EVERY_SECONDS = 5.0
# In small transactions, so that new visits and enrollments need not wait.
_AT_ONCE = 500


def expire_all(service: Service) -> None:
    now = time.time()
    with service.read() as connection:
        due = {*visits.galleries_with_expired(connection, now)}
        due.update(pictures.galleries_with_expired(connection, now))
    for gallery_id in due:
        _expire(service, gallery_id)


def expiring_after(service: Service, gallery_id: int, change: Callable[[], Result]) -> Result:
    """Make a change that may shorten what a gallery keeps, and return once the bytes are gone."""
    result = even_if_full(service, change)
    _expire(service, gallery_id)
    service.scrub()
    return result


def _expire(service: Service, gallery_id: int) -> None:
    def expired(connection: Connection) -> Steps:
        if gallery := galleries.lock(connection, gallery_id):
            yield Step(pictures.delete, connection, pictures.expired(connection, gallery, _AT_ONCE))
            since = hours.kept_since(gallery.keep_visits_days)
            old = visits.ended_before(connection, gallery_id, since, _AT_ONCE)
            yield Step(visits.expire, connection, old)

    try:
        begin = partial(service.write, gallery_id=gallery_id)
        carry_out(service, begin, expired, _AT_ONCE)
    finally:
        service.scrub_due.set()
