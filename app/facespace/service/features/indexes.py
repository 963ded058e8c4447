"""Galleries in memory. Each use checks the stored revision and catches up by the changes alone."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from facespace import vision
from facespace.core import methods
from facespace.core.matching.index import GalleryIndex
from facespace.errors import NotFound, Overloaded
from facespace.service.features.stored import load_samples, require_current
from facespace.service.galleries.changes import existing
from facespace.service.runtime.query_cache import QueryCache
from facespace.service.runtime.rwlock import ReadWriteLock
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.store import galleries, models, past_revisions, removals, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import Identity

NOTHING_LOADED = -1


def load_model(connection: Connection, model: models.ModelRow) -> methods.Method:
    return methods.create(model.method, model.params).restore(models.arrays(connection, model.id))


class LoadedGallery:
    def __init__(self, gallery: GalleryRow, space: FeatureSpace) -> None:
        self.lock = ReadWriteLock()
        self._start_afresh(gallery, space)

    def _start_afresh(self, gallery: GalleryRow, space: FeatureSpace) -> None:
        self.index = GalleryIndex(space.comparator, space.size, scan=vision.byte_scan)
        self.space = gallery.space
        self.identities: dict[int, Identity] = {}
        self.model_version: int | None = None
        self.false_match_rate = gallery.false_match_rate
        self._stamp = gallery.stamp
        self._revision = NOTHING_LOADED

    @property
    def state(self) -> tuple[int, int]:
        return self._revision, self._stamp

    def is_at(self, gallery: GalleryRow) -> bool:
        return self.state == (gallery.revision, gallery.stamp)

    def catch_up(self, connection: Connection, gallery: GalleryRow, space: FeatureSpace) -> None:
        """Safe to repeat after a failure, because the loaded revision is updated last."""
        # In another database, such as a restored one, the ids in memory may be other people's.
        same = past_revisions.include(connection, gallery.id, self._revision, self._stamp)
        if not same or gallery.space != self.space:
            self._start_afresh(gallery, space)
        if self.model_version != gallery.serving_model:
            self.index.use_model(None)
            self.model_version = None
        self._follow_subjects(connection, gallery, space)
        if gallery.serving_model and self.model_version is None:
            model = models.get(connection, gallery.id, gallery.serving_model)
            assert model is not None
            self.index.use_model(load_model(connection, model))
            self.model_version = model.version
        self.false_match_rate = gallery.false_match_rate
        self._revision, self._stamp = gallery.revision, gallery.stamp

    def _follow_subjects(
        self, connection: Connection, gallery: GalleryRow, space: FeatureSpace
    ) -> None:
        gone = removals.subjects_since(connection, gallery.id, self._revision)
        for subject_id in gone:
            self.identities.pop(subject_id, None)
        changed, kinds = set(), set()
        for subject_id, identity in subjects.changed_since(connection, gallery.id, self._revision):
            changed.add(subject_id)
            kinds.add(identity is None)
            if identity:
                self.identities[subject_id] = identity
        for strangers in kinds:
            samples = load_samples(
                connection, gallery, space, strangers=strangers, changed_since=self._revision
            )
            if len(samples.features):
                self.index.put(samples.features, samples.subject_ids, strangers=strangers)
            changed.difference_update(samples.subject_ids.tolist())
        # Subjects still in `changed` had no features to load, so they can no longer match.
        self.index.remove([*gone, *changed])


class Indexes:
    def __init__(self, service: Service) -> None:
        self._read = service.read
        self._spaces = service.spaces
        self._rows = QueryCache[GalleryRow | None](service)
        self._states = QueryCache[dict[int, tuple[int, int]]](service)
        self._loaded: dict[int, LoadedGallery] = {}

    @contextmanager
    def current(self, gallery_id: int) -> Iterator[LoadedGallery]:
        """The gallery with every change committed before this call, by any process."""
        gallery = self.stored(gallery_id)
        require_current(gallery)
        loaded = self._loaded.get(gallery_id) or self._loaded.setdefault(
            gallery_id, LoadedGallery(gallery, self._spaces.of(gallery))
        )
        self._catch_up(loaded, gallery)
        with loaded.lock.reading():
            yield loaded

    def tidy(self) -> None:
        """Forget what was erased, also in galleries that nobody is asking about."""
        for gallery_id, loaded in self._behind():
            try:
                require_current(gallery := self.stored(gallery_id))
                self._catch_up(loaded, gallery)
            except (NotFound, Overloaded):
                self._loaded.pop(gallery_id, None)

    def stored(self, gallery_id: int) -> GalleryRow:
        """The gallery's row as it is now."""

        def read() -> GalleryRow | None:
            with self._read() as connection:
                return galleries.get(connection, gallery_id)

        return existing(self._rows.get(gallery_id, read))

    def states(self) -> dict[int, tuple[int, int]]:
        """Every gallery's revision and stamp, in one query, since an idle server asks too."""

        def read() -> dict[int, tuple[int, int]]:
            with self._read() as connection:
                return galleries.states(connection)

        return self._states.get(None, read)

    def _behind(self) -> list[tuple[int, LoadedGallery]]:
        loaded = list(self._loaded.items())
        states = self.states() if loaded else {}
        return [(key, each) for key, each in loaded if each.state != states.get(key)]

    def _catch_up(self, loaded: LoadedGallery, gallery: GalleryRow) -> None:
        if loaded.is_at(gallery):
            return
        with loaded.lock.writing(), self._read() as connection:
            gallery = existing(galleries.get(connection, gallery.id))
            if not loaded.is_at(gallery):
                loaded.catch_up(connection, gallery, self._spaces.of(gallery, connection))
