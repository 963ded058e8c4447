"""Keeps each rewritten graph on disk, since importing onnx to make it takes about a second."""

import contextlib
import hashlib
import uuid
from pathlib import Path

from facespace.vision.networks.download import NetworkFile

_DIGEST_BYTES = 32


def rewritten_graph(file: NetworkFile, published: Path, folder: Path) -> bytes:
    """The folder's copy of the graph, which is made anew unless it is intact and current."""
    path = folder / f"{published.stem}.graph"
    with contextlib.suppress(OSError), path.open("rb") as cached:
        digest, graph = cached.read(_DIGEST_BYTES), cached.read()
        if digest == _digest(file, graph):
            return graph

    graph = file.rewrite(published)
    # Renamed once it is whole, since other processes may be reading or writing it too.
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(_digest(file, graph) + graph)
        partial.replace(path)
    except OSError:
        # A folder that is full or read-only only makes the next start slower.
        with contextlib.suppress(OSError):
            partial.unlink()
    return graph


def _digest(file: NetworkFile, graph: bytes) -> bytes:
    """The hash covers the rewriting code too, so that another release's graph is never used."""
    digest = hashlib.sha256(file.sha256.encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    digest.update(graph)
    return digest.digest()
