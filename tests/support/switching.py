"""Identify without a pause while a gallery switches its embedder."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


def outcome(gallery, name, photo):
    """What the gallery says to a photo of that member or, given None, of a stranger."""
    response = gallery.send("identify", photo)
    if not response.is_success:
        return f"failed with {response.status_code}"
    faces = response.json()["faces"]
    said = faces[0]["subject"] if faces else None
    if name is None:
        return "stranger named" if said else "stranger unknown"
    return {name: "member named", None: "member unknown"}.get(said, "wrong name")


@contextmanager
def identifying(galleries, probes):
    """One client for each of `galleries`. Yields the outcomes' counts, whole once it has ended."""
    stop, counts = threading.Event(), Counter()

    def ask(gallery):
        asked = itertools.takewhile(lambda _: not stop.is_set(), itertools.cycle(probes))
        return Counter(outcome(gallery, *probe) for probe in asked)

    with ThreadPoolExecutor(len(galleries)) as pool:
        clients = [pool.submit(ask, gallery) for gallery in galleries]
        try:
            yield counts
        finally:
            stop.set()
        for client in clients:
            counts.update(client.result())
