"""Made-up embeddings whose scores are spread much like those of real faces."""

import numpy as np

from facespace.core.arrays import unit_rows
from facespace.core.matching.index import GalleryIndex
from facespace.core.threshold import EmbeddingComparator, PixelComparator, fit_population

WIDTH = 128


class Crowd:
    """Any two photos have a mean cosine of `shared`, and two of one person of `agreement`.

    Crowds of one `look` share the same component.
    """

    def __init__(self, seed=0, shared=0.087, agreement=0.67, look=0, width=WIDTH):
        self.random = np.random.default_rng(seed)
        self._axes = np.sqrt(np.linspace(1, 0.4, width))
        common = np.random.default_rng([99, look]).standard_normal(width)
        self._common = np.sqrt(shared) * unit_rows(common)
        self._own, self._noise = np.sqrt(agreement - shared), np.sqrt(1 - agreement)

    def _directions(self, count):
        # Real embeddings vary more along some axes, which widens the spread of their cosines.
        return unit_rows(self.random.standard_normal((count, len(self._axes))) * self._axes)

    def people(self, count):
        return self._common + self._own * self._directions(count)

    def photos(self, people, each=1):
        faces = np.repeat(np.atleast_2d(people), each, axis=0)
        return unit_rows(faces + self._noise * self._directions(len(faces))).astype(np.float32)

    def labelled(self, size, each=3):
        return self.photos(self.people(size), each), np.repeat(np.arange(size), each)

    def gallery(self, size, each=3, comparator=None):
        """An index of subjects 0, 1, ..., and those people."""
        people, index = self.people(size), GalleryIndex(comparator or EMBEDDINGS, len(self._axes))
        index.put(self.photos(people, each), np.repeat(np.arange(size), each))
        return index, people


EMBEDDINGS = EmbeddingComparator(fit_population([Crowd(seed=1000).labelled(500)]))
COMPARATORS = {"embedding": EMBEDDINGS, "pixels": PixelComparator()}


def search(index, probes, rate=0.003, top_k=3, **options):
    return index.search(probes, top_k=top_k, false_match_rate=rate, **options)


def threshold(index, rate=0.003):
    return search(index, [], rate).threshold


def subjects(index, probes, rate=0.003):
    return [match.subject for match in search(index, probes, rate, 1, one_photo=False).matches]


def share_named(index, probes, rate):
    return np.mean([subject is not None for subject in subjects(index, probes, rate)])
