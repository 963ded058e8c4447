"""A gallery's recent history, which tells its database from a copy that went another way."""

from sqlalchemy import Connection, bindparam, select

from facespace.store.tables import past_revisions

# An index that is further behind than this is loaded afresh.
_KEPT = 1000
_INSERT = past_revisions.insert()
_OF_GALLERY = past_revisions.c.gallery_id == bindparam("gallery_id")
_STAMP = select(past_revisions.c.stamp).where(
    _OF_GALLERY, past_revisions.c.revision == bindparam("revision")
)
_PRUNE = past_revisions.delete().where(_OF_GALLERY, past_revisions.c.revision < bindparam("oldest"))


def add(connection: Connection, gallery_id: int, revision: int, stamp: int) -> None:
    connection.execute(_INSERT, {"gallery_id": gallery_id, "revision": revision, "stamp": stamp})
    if revision % _KEPT == 0:
        connection.execute(_PRUNE, {"gallery_id": gallery_id, "oldest": revision - _KEPT})


def include(connection: Connection, gallery_id: int, revision: int, stamp: int) -> bool:
    found = connection.scalar(_STAMP, {"gallery_id": gallery_id, "revision": revision})
    return bool(found == stamp)
