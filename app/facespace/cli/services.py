"""Opening the service or a feature space, for the commands that look at faces."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from facespace.cli.access_logging import logged
from facespace.cli.common import checked_settings
from facespace.service.runtime.extractors import Extractors
from facespace.service.runtime.memory import open_budget
from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from facespace.service.runtime.spaces import BUILT_IN, FeatureSpace, pixel_space, sface_space
from facespace.vision import Extractor, Preparation


def open_service(*, create: bool = False) -> AbstractContextManager[Service]:
    return logged(Service(checked_settings(create=create)))


def loaded_space(
    preparation: Preparation | None, embedder: str | None
) -> tuple[FeatureSpace, Extractor]:
    """A feature space and its extractor. The database is opened only for an added embedder."""
    if embedder is None or embedder == BUILT_IN:
        settings = Settings()
        memory = open_budget(settings)
        extractors = Extractors(settings.networks_dir, memory, patient=True)
        space = pixel_space(extractors, preparation) if preparation else sface_space(extractors)
        return space, space.load()
    with open_service() as service:
        with service.read() as connection:
            space = service.spaces.named(embedder, connection)
        return space, space.load()


@contextmanager
def scratch_service() -> Iterator[Service]:
    """A service on an empty database, which is deleted after the block."""
    with TemporaryDirectory() as folder, Service(Settings(data_dir=Path(folder))) as service:
        yield service
