"""Galleries in memory. Each use checks the stored revision and catches up by the changes alone."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection

from facespace import vision
from facespace.core import methods
from facespace.core.matching.index import GalleryIndex
from facespace.errors import NotFound, Overloaded
from facespace.service.features.stored import load_samples, require_current
from facespace.service.galleries.changes import existing
from facespace.service.galleries.history import History
from facespace.service.runtime.query_cache import QueryCache
from facespace.service.runtime.rwlock import ReadWriteLock
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.store import galleries, models, subjects
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import Identity

NOTHING_LOADED = -1


def is_at(loaded: GalleryRow | None, state: tuple[int, int] | None) -> bool:
    return loaded is not None and loaded.state == state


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
        self.successors: dict[str, int] = {}
        """For each subject who was merged away, their uuid and their successor's id."""
        self.model_version: int | None = None
        self.false_match_rate = gallery.false_match_rate
        self.row: GalleryRow | None = None
        """The state of the gallery that is loaded."""

    def catch_up(self, connection: Connection, gallery: GalleryRow, space: FeatureSpace) -> None:
        """Load what has changed. This can be repeated after a failure, as `row` is set last."""
        history = self.row and History(connection, self.row, gallery)
        if history and history.is_unbroken and gallery.space == self.space:
            departures = history.departures()
        else:
            self._start_afresh(gallery, space)
            departures = {}
        if self.model_version != gallery.serving_model:
            self.index.use_model(None)
            self.model_version = None
        self._follow_departures(departures)
        self.index.remove([*departures, *self._load_changed(connection, gallery, space)])
        if gallery.serving_model and self.model_version is None:
            model = models.get(connection, gallery.id, gallery.serving_model)
            assert model is not None
            self.index.use_model(load_model(connection, model))
            self.model_version = model.version
        self.false_match_rate = gallery.false_match_rate
        self.row = gallery

    def _follow_departures(self, departures: dict[int, int | None]) -> None:
        for subject_id in departures:
            if identity := self.identities.pop(subject_id, None):
                self.successors[identity.uuid] = subject_id
        for uuid, last in list(self.successors.items()) if departures else []:
            present: int | None = last
            while present is not None and present in departures:
                present = departures[present]
            if present is None:
                del self.successors[uuid]
            else:
                self.successors[uuid] = present

    def _load_changed(
        self, connection: Connection, gallery: GalleryRow, space: FeatureSpace
    ) -> set[int]:
        """Returns the changed subjects who had no features to load, and so can no longer match."""
        revision = self.row.revision if self.row else NOTHING_LOADED
        changed, kinds = set(), set()
        for subject_id, identity in subjects.changed_since(connection, gallery.id, revision):
            changed.add(subject_id)
            kinds.add(identity is None)
            if identity:
                self.identities[subject_id] = identity
        for strangers in kinds:
            samples = load_samples(
                connection,
                gallery,
                space,
                strangers=strangers,
                changed_since=revision,
                with_lengths=True,
            )
            if len(samples.features):
                self.index.put(samples.features, samples.subject_ids, strangers=strangers)
            changed.difference_update(samples.subject_ids.tolist())
        return changed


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

    def successor_of(self, gallery_id: int, uuid: str) -> int | None:
        """The id of the subject that this one was merged into. None if there is none any more.

        The log holds row numbers only, so it takes a loaded index to tell whose they were.
        """
        if gallery_id in self._loaded:
            with suppress(NotFound, Overloaded), self.current(gallery_id) as loaded:
                return loaded.successors.get(uuid)
        return None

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
        return [(key, each) for key, each in loaded if not is_at(each.row, states.get(key))]

    def _catch_up(self, loaded: LoadedGallery, gallery: GalleryRow) -> None:
        if is_at(loaded.row, gallery.state):
            return
        with loaded.lock.writing(), self._read() as connection:
            gallery = existing(galleries.get(connection, gallery.id))
            if not is_at(loaded.row, gallery.state):
                loaded.catch_up(connection, gallery, self._spaces.of(gallery, connection))
