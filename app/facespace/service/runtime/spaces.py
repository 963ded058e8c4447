"""Feature spaces. Two vectors can be compared only if they are of the same one."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from facespace import vision
from facespace.core.threshold import Comparator, EmbeddingComparator, PixelComparator, Population
from facespace.errors import ExceedsMemory, InvalidNetwork, InvalidRequest, Overloaded, Refusal
from facespace.kinds import Kind
from facespace.service.runtime.extractors import Extractors
from facespace.store import embedders, galleries
from facespace.store.embedders import EmbedderRow
from facespace.store.galleries import GalleryRow
from facespace.store.names import same_name

BUILT_IN = "sface"
SFACE = EmbeddingComparator(Population.from_record(vision.SFACE_POPULATION))
# The comparators of the built-in spaces.
COMPARATORS: dict[Kind, Comparator] = {"embedding": SFACE, "pixels": PixelComparator()}
# Loading a network holds its file, two sessions' weights, and onnxruntime's copies on the way.
_MEMORY_PER_NETWORK_BYTE = 6

Read = Callable[[], AbstractContextManager[Connection]]


@dataclass(frozen=True)
class FeatureSpace:
    """One embedder, or one preparation of pixels, at this release's version of the pipeline."""

    embedder: str | None
    """The embedder's name. None for pixels."""
    identity: str
    size: int
    comparator: Comparator
    """The comparator holds the population, and so decides on names."""
    load: Callable[[], vision.Extractor]
    """Loads the networks that it needs, unless they are loaded."""

    @property
    def kind(self) -> Kind:
        return self.comparator.kind

    @property
    def version(self) -> int:
        return vision.PIPELINE_VERSIONS[self.kind]

    @property
    def key(self) -> str:
        """The key under which the store keeps this space's features."""
        return f"{self.identity}/{self.version}"


def scaling_of(row: EmbedderRow) -> vision.Scaling:
    stored = row.scaling
    return vision.Scaling(tuple(stored["mean"]), tuple(stored["std"]), stored["bgr"])


def sface_space(extractors: Extractors) -> FeatureSpace:
    return FeatureSpace(
        BUILT_IN,
        BUILT_IN,
        vision.SFace.size,
        SFACE,
        lambda: extractors.embedding(extractors.sface()),
    )


def pixel_space(extractors: Extractors, preparation: vision.Preparation) -> FeatureSpace:
    """A gallery's preparation never changes, so its features need no mark of it."""
    size = preparation.width * preparation.height
    return FeatureSpace(
        None, "pixels", size, COMPARATORS["pixels"], lambda: extractors.pixels(preparation)
    )


class Spaces:
    """The spaces that a process knows. A user's network is loaded when it is first needed."""

    def __init__(self, extractors: Extractors, read: Read, memory: vision.MemoryBudget) -> None:
        self._extractors = extractors
        self._read = read
        self._memory = memory
        self._added: dict[str, FeatureSpace] = {}
        self._coming: set[str] = set()
        self.sface = sface_space(extractors)

    def of(self, gallery: GalleryRow, connection: Connection | None = None) -> FeatureSpace:
        """The space that the gallery answers in. Pass the connection if one is open."""
        if gallery.preparation is not None:
            return self.pixels(vision.Preparation(**gallery.preparation))
        identity = gallery.space.partition("/")[0]
        if known := self.sface if identity == BUILT_IN else self._added.get(identity):
            return known
        if connection is None:
            with self._read() as own:
                return self.of(gallery, own)
        row = embedders.find(connection, identity)
        if row is None:
            raise Overloaded("The gallery has just switched its embedder. Try again.")
        return self._of_row(row)

    def next_of(self, gallery: GalleryRow, connection: Connection) -> FeatureSpace:
        """The space that the gallery is switching to, or else its own."""
        if gallery.next_embedder is None:
            return self.of(gallery, connection)
        return self.named(gallery.next_embedder, connection)

    def named(self, name: str, connection: Connection) -> FeatureSpace:
        if same_name(BUILT_IN, name):
            return self.sface
        if row := embedders.named(connection, name):
            return self._of_row(row)
        names = ", ".join([BUILT_IN, *(row.name for row in embedders.every(connection))])
        raise InvalidRequest(
            f"There is no embedder of that name. Use one of {names}, or add it with "
            "`facespace embedders add`."
        )

    def pixels(self, preparation: vision.Preparation) -> FeatureSpace:
        return pixel_space(self._extractors, preparation)

    def tidy(self) -> None:
        """Free the networks that no gallery uses, and load those that one is switching to."""
        with self._read() as connection:
            serving, coming = galleries.embedders_in_use(connection)
            upcoming = [self.named(name, connection) for name in coming - self._coming]
        self._coming = coming  # so that a network that fails to load is not tried every second
        for identity, space in list(self._added.items()):
            if space.embedder not in serving | coming:
                del self._added[identity]
        for space in upcoming:
            with suppress(Refusal):  # the switch's job reports it
                space.load()

    def _of_row(self, row: EmbedderRow) -> FeatureSpace:
        if row.uuid in self._added:
            return self._added[row.uuid]
        comparator = EmbeddingComparator(Population.from_record(row.population))
        network = _StoredNetwork(row, self._extractors, self._read, self._memory)
        space = FeatureSpace(row.name, row.uuid, row.size, comparator, network.extractor)
        return self._added.setdefault(row.uuid, space)


class _StoredNetwork:
    """A user's network. The database holds its file, so every replica runs the same one."""

    def __init__(
        self, row: EmbedderRow, extractors: Extractors, read: Read, memory: vision.MemoryBudget
    ) -> None:
        self._row = row
        self._extractors = extractors
        self._read = read
        self._memory = memory
        self._loading = threading.Lock()
        self._embedder: vision.Embedder | None = None

    def extractor(self) -> vision.Extractor:
        with self._loading:
            self._embedder = self._embedder or self._load_within_budget()
        return self._extractors.embedding(self._embedder)

    def _load_within_budget(self) -> vision.Embedder:
        with self._read() as connection:
            needed = _MEMORY_PER_NETWORK_BYTE * embedders.network_bytes(connection, self._row.id)
        try:
            with self._memory.reserve(needed, "The embedder"):
                return self._load()
        except ExceedsMemory:
            # Not a 413, which would blame the caller's photo.
            raise InvalidNetwork(
                f"Loading the embedder {self._row.name} needs about {needed >> 20:,} MB of memory, "
                f"and the budget leaves {self._memory.room() >> 20:,} MB. Give Facespace more "
                "(FACESPACE_MEMORY_MB, or its container's limit), or use another embedder."
            ) from None

    def _load(self) -> vision.Embedder:
        row = self._row
        with self._read() as connection:
            model = embedders.network(connection, row.id)
        if hashlib.sha256(model).hexdigest() != row.sha256:
            raise InvalidNetwork(
                f"The stored network of the embedder {row.name} is not the one that was added: "
                f"its SHA-256 is not {row.sha256}. Add the file again under another name, and "
                "switch to that."
            )
        return self._extractors.added(model, scaling_of(row), row.population)
