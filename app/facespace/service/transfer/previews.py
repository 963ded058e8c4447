"""What an import would do. Nothing is stored."""

from pathlib import PurePosixPath

from facespace.errors import InvalidRequest
from facespace.service.runtime.service import Service
from facespace.service.transfer.doubts import doubt_about_names
from facespace.service.transfer.layout import read_layout
from facespace.service.transfer.records import PathsReading

_MEMORY_PER_PATH = 2**10
_MEMORY_PER_BYTE = 16


def read_paths(service: Service, listing: bytes, depth: int | None) -> PathsReading:
    """For a client that holds the photos itself, and lists one path on each line."""
    needed = _MEMORY_PER_PATH * listing.count(b"\n") + _MEMORY_PER_BYTE * len(listing)
    with service.memory.reserve(needed, "This list of paths"):
        try:
            lines = listing.decode("utf-8-sig").removesuffix("\n").split("\n")
        except UnicodeDecodeError:
            raise InvalidRequest("The list of paths is not UTF-8. Send it in UTF-8.") from None
        paths = [PurePosixPath(line.replace("\\", "/").lstrip("/")) for line in lines]
        layout = read_layout(paths, depth)
        return PathsReading(
            depth=layout.depth,
            subjects=[layout.names.get(path) for path in paths],
            unnamed_folders=layout.unnamed_folders,
            doubt=None if depth else doubt_about_names(layout),
        )
