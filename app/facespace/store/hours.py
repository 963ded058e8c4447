"""Finding visits and pictures by time. Exact times are personal, so only the hour is indexed."""

import time
from collections.abc import Sequence

from sqlalchemy import Column, ColumnElement, Connection, Integer, Table, cast, exists, select

from facespace.store.tables import galleries

DAY = 86_400
_HOUR = 3600


def times(started_at: float, ended_at: float) -> dict[str, float]:
    """The values of a row's columns `started_at`, `ended_at` and `hour`."""
    return {"started_at": started_at, "ended_at": ended_at, "hour": int(ended_at // _HOUR)}


def ended_since(table: Table, moment: float) -> ColumnElement[bool]:
    """A filter by end time, for which only the rows of one hour have to be read."""
    hour = int(moment // _HOUR)
    return (table.c.hour >= hour) & ((table.c.hour > hour) | (table.c.ended_at >= moment))


def started_until(table: Table, moment: float) -> ColumnElement[bool]:
    return (table.c.hour < int(moment // _HOUR)) | (table.c.started_at <= moment)


def ended_before(
    connection: Connection,
    table: Table,
    gallery_id: int,
    moment: float,
    limit: int,
    *only: ColumnElement[bool],
) -> list[int]:
    query = select(table.c.id).where(
        table.c.gallery_id == gallery_id,
        table.c.hour <= int(moment // _HOUR),
        ~ended_since(table, moment),
        *only,
    )
    return list(connection.scalars(query.limit(limit)))


def galleries_with_expired(
    connection: Connection,
    table: Table,
    days: Column[float],
    now: float,
    *only: ColumnElement[bool],
) -> Sequence[int]:
    """The ids of the galleries with a row that is older than their column `days` allows."""
    moment = now - days * DAY
    expired = exists().where(
        table.c.gallery_id == galleries.c.id,
        table.c.hour <= cast(moment / _HOUR, Integer),
        table.c.ended_at < moment,
        *only,
    )
    return connection.scalars(select(galleries.c.id).where(expired)).all()


def kept_since(days: float) -> float:
    """What ended before this time has expired. With 0 days that is all, even if clocks differ."""
    return time.time() - days * DAY if days else time.time() + DAY
