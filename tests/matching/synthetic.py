"""Made-up embeddings whose scores are spread much like those of real faces."""

import numpy as np

from facespace.core.arrays import unit_rows
from facespace.core.matching.index import GalleryIndex

WIDTH = 128
# Real embeddings vary more along some axes than others, which widens the spread of their cosines.
_AXES = np.sqrt(np.linspace(1, 0.4, WIDTH))


class Crowd:
    """Any two photos have a mean cosine of `shared`, and two of one person of `agreement`."""

    def __init__(self, seed=0, shared=0.087, agreement=0.67):
        self.random = np.random.default_rng(seed)
        self._common = np.sqrt(shared) * self._directions(1)
        self._own, self._noise = np.sqrt(agreement - shared), np.sqrt(1 - agreement)

    def _directions(self, count):
        return unit_rows(self.random.standard_normal((count, WIDTH)) * _AXES)

    def people(self, count):
        return self._common + self._own * self._directions(count)

    def photos(self, people, each=1):
        faces = np.repeat(np.atleast_2d(people), each, axis=0)
        return unit_rows(faces + self._noise * self._directions(len(faces))).astype(np.float32)

    def gallery(self, size, each=3):
        """An index of subjects 0, 1, ..., and those people."""
        people, index = self.people(size), GalleryIndex("embedding", WIDTH)
        index.put(self.photos(people, each), np.repeat(np.arange(size), each))
        return index, people


def search(index, probes, rate=0.003, top_k=3, **options):
    return index.search(probes, top_k=top_k, false_match_rate=rate, **options)


def threshold(index, rate=0.003):
    return search(index, [], rate).threshold


def subjects(index, probes, rate=0.003):
    return [match.subject for match in search(index, probes, rate, 1, one_photo=False).matches]


def share_named(index, probes, rate):
    return np.mean([subject is not None for subject in subjects(index, probes, rate)])
