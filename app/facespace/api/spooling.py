"""Where an upload or a download waits that is too large for memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from facespace.errors import DatabaseUnavailable
from facespace.service.runtime.storage import Storage


@contextmanager
def spool(storage: Storage) -> Iterator[IO[bytes]]:
    """A file in the data folder. It has no name, so not even a crash leaves it behind."""
    try:
        with tempfile.TemporaryFile(dir=storage.settings.data_dir) as file:
            yield file
    except OSError as error:
        raise DatabaseUnavailable(
            f"The data folder can't take the files: {error.strerror}. Make room, and try again."
        ) from error
