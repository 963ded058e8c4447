"""A deletion wins over all work that began before it, in any process.

Work knows the gallery's row as it was when it began. A deletion leaves a tombstone, and before work
stores anything it looks at those of later revisions. Tombstones lapse within seconds, unless a
process with earlier work under way keeps renewing them.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import SQLAlchemyError

from facespace.errors import DatabaseUnavailable, ErasedMeanwhile
from facespace.service.galleries.changes import Change
from facespace.service.galleries.history import History
from facespace.service.runtime.erasing import even_if_full
from facespace.service.runtime.service import Service
from facespace.store import change_log, galleries, tombstones
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.names import fold
from facespace.store.subjects import SubjectRow

_RENEW_SECONDS = tombstones.KEEP_SECONDS / 5
_NOTHING_STORED = "after this request began, so nothing was stored. Repeat it only on purpose."


def _name(name: str) -> bytes:
    return b"name " + fold(name).encode(errors="replace")


def _photo(owner: str | None, digest: bytes) -> bytes:
    return b"photo " + digest + (b"" if owner is None else _name(owner))


def _id(uuid: str) -> bytes:
    return b"id " + uuid.encode()


def record_name(change: Change, name: str) -> None:
    tombstones.add(change.connection, change.gallery.id, change.revision, [_name(name)])


def record_subject(change: Change, subject: SubjectRow) -> None:
    """An export that is being imported may know the subject by id, under an older name."""
    known_by = [_name(subject.name), _id(subject.uuid)]
    tombstones.add(change.connection, change.gallery.id, change.revision, known_by)


def record_former_name(change: Change, subject: SubjectRow, successor_id: int) -> None:
    """Make deleting the subject under its new name also stop work that began under the old one."""
    connection, names = change.connection, [_name(subject.name)]
    tombstones.move_all(connection, subject.id, successor_id)
    tombstones.add(connection, change.gallery.id, change.revision, names, subject_id=successor_id)


def record_images(change: Change, erased: Iterable[ImageRow]) -> None:
    photos = [_photo(None if one.is_stranger else one.subject_name, one.digest) for one in erased]
    tombstones.add(change.connection, change.gallery.id, change.revision, photos)


def record_everyone(change: Change) -> None:
    tombstones.delete_all(change.connection, change.gallery.id)
    change.log("emptied")


class Deletions:
    """What was erased since some work began. `began` is the gallery as that work first saw it."""

    def __init__(self, change: Change, began: GalleryRow) -> None:
        if not History(change.connection, began, change.gallery).has_every_tombstone:
            raise ErasedMeanwhile(f"People were erased from the gallery {_NOTHING_STORED}")
        self._tombstones = tombstones.Hashes(change.connection, began.id, began.revision)

    def include_name(self, name: str) -> bool:
        return _name(name) in self._tombstones

    def include_id(self, uuid: str) -> bool:
        return _id(uuid) in self._tombstones

    def include_photo(self, owner: str | None, digest: bytes) -> bool:
        """Whether that owner's photo was erased. `owner` is None for a known stranger's."""
        return _photo(owner, digest) in self._tombstones

    def refuse(self, name: str | None, digests: Iterable[bytes] = ()) -> None:
        if name is not None and self.include_name(name):
            raise ErasedMeanwhile(f"The subject was erased {_NOTHING_STORED}")
        if any(self.include_photo(name, digest) for digest in digests):
            raise ErasedMeanwhile(f"The photo was erased {_NOTHING_STORED}")


class _WorkUnderWay:
    """One thread renews the tombstones for all of a process's work, while there is any."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._lock = threading.Lock()
        self._starts: Counter[tuple[int, int]] = Counter()
        self._renewing = False

    def tidy(self) -> None:
        """There is nothing to drop, as only revisions are counted here."""

    def count(self, gallery: GalleryRow, step: int) -> None:
        with self._lock:
            self._starts += Counter({(gallery.id, gallery.revision): step})
            if not self._renewing:
                threading.Thread(target=self._renew, name="tombstones", daemon=True).start()
                self._renewing = True

    def _renew(self) -> None:
        while True:
            time.sleep(_RENEW_SECONDS)
            with self._lock:
                earliest = dict(sorted(self._starts, reverse=True))
                if not earliest:
                    self._renewing = False
                    return
            for gallery_id, revision in earliest.items():
                with suppress(DatabaseUnavailable, SQLAlchemyError):
                    self._keep(gallery_id, revision)

    def _keep(self, gallery_id: int, revision: int) -> None:
        with self._service.read() as connection:
            if not tombstones.any_since(connection, gallery_id, revision):
                return
        with self._service.write() as connection:
            galleries.lock(connection, gallery_id)
            tombstones.keep(connection, gallery_id, revision)


@contextmanager
def under_way(service: Service, began: GalleryRow) -> Iterator[None]:
    """Keep tombstones for work that may add people. It never blocks the event loop."""
    work = service.cache(_WorkUnderWay)
    work.count(began, 1)
    try:
        yield
    finally:
        work.count(began, -1)


def drop_lapsed(service: Service) -> None:
    with service.read() as connection:
        gallery_ids = tombstones.galleries_with_lapsed(connection)

    def drop() -> None:
        for gallery_id in gallery_ids:
            with service.write() as connection:
                galleries.lock(connection, gallery_id)
                # The log takes their place, in case some work has only stalled.
                if newest := tombstones.drop_lapsed(connection, gallery_id):
                    change_log.add_lapse(connection, gallery_id, newest)
            service.scrub_due.set()

    even_if_full(service, drop)
