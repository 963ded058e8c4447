"""How well an embedder does in galleries of people whom its population was not fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from facespace.core.arrays import Floats, Integers
from facespace.core.matching.index import DEFAULT_FALSE_MATCH_RATE, GalleryIndex
from facespace.core.threshold import Comparator, EmbeddingComparator, Population, fit_population
from facespace.service.embedders.records import Rates, Trial
from facespace.service.evaluation.photos import Photos

_GALLERY_SIZE, _GALLERIES_IN_HALF = 50, 10
_MOST_ENROLLED, _MOST_PROBES = 3, 1000

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Faces:
    """One row for each photo."""

    embeddings: Floats  # at the length that the network gave them
    people: Integers
    folders: Integers

    @classmethod
    def of(cls, photos: Photos) -> Self:
        return cls(photos.features * photos.lengths[:, None], photos.labels, photos.folders)

    def population(self, rows: Mask | bool = True) -> Population:
        """Fit the population, with each folder as one set of faces."""
        sets = ((self.folders == folder) & rows for folder in np.unique(self.folders))
        return fit_population([(self.embeddings[each], self.people[each]) for each in sets])


@dataclass(frozen=True)
class _TrialGallery:
    enrolled: Integers
    members: Integers
    strangers: Integers


def try_out(faces: Faces, sface: tuple[Floats, Comparator] | None) -> Trial:
    """Each half of the people is searched with a population that was fitted on the other half.

    `sface` is SFace's embeddings of the same photos, and the comparator that it comes with.
    """
    random = np.random.default_rng(0)
    searches, ours, theirs = [], [], []
    first_half = _half(faces, random)
    for half in (first_half, ~first_half):
        comparator = EmbeddingComparator(faces.population(~half))
        for search in _searches(faces.people, half, random):
            searches.append(search)
            ours.append(_rates(faces.embeddings, comparator, faces.people, search))
            if sface:
                theirs.append(_rates(*sface, faces.people, search))
    return Trial(
        false_match_rate=DEFAULT_FALSE_MATCH_RATE,
        gallery_size=min(len(np.unique(faces.people[each.enrolled])) for each in searches),
        member_photos=len({row for each in searches for row in each.members}),
        stranger_photos=len({row for each in searches for row in each.strangers}),
        rates=_mean(ours),
        sface=_mean(theirs) if sface else None,
    )


def _half(faces: Faces, random: np.random.Generator) -> Mask:
    """The rows of half of each folder's people, and of half of those with several photos."""
    people, first_rows, counts = np.unique(faces.people, return_index=True, return_counts=True)
    order = np.lexsort((random.random(len(people)), counts > 1, faces.folders[first_rows]))
    return np.isin(faces.people, people[order[::2]])


def _searches(people: Integers, half: Mask, random: np.random.Generator) -> Iterator[_TrialGallery]:
    present, counts = np.unique(people[half], return_counts=True)
    candidates = present[counts > 1]
    size = min(_GALLERY_SIZE, len(candidates), len(present) // 2)
    for _ in range(_GALLERIES_IN_HALF):
        members = np.sort(random.choice(candidates, size, replace=False))
        enrolled, probes = [], []
        for member in members:
            rows = random.permutation(np.flatnonzero(people == member))
            count = min(_MOST_ENROLLED, len(rows) - 1)
            enrolled.append(rows[:count])
            probes.append(rows[count:])
        strangers = np.flatnonzero(half & ~np.isin(people, members))
        yield _TrialGallery(
            np.concatenate(enrolled),
            random.permutation(np.concatenate(probes))[:_MOST_PROBES],
            random.permutation(strangers)[:_MOST_PROBES],
        )


def _rates(
    embeddings: Floats, comparator: Comparator, people: Integers, search: _TrialGallery
) -> list[float]:
    index = GalleryIndex(comparator, embeddings.shape[1])
    index.put(embeddings[search.enrolled], people[search.enrolled])
    probes = embeddings[np.concatenate([search.members, search.strangers])]
    found = index.search(
        probes, top_k=1, false_match_rate=DEFAULT_FALSE_MATCH_RATE, one_photo=False
    )
    names = np.array([-1 if match.subject is None else match.subject for match in found.matches])
    members, strangers = np.split(names, [len(search.members)])
    right = members == people[search.members]
    return [float(each.mean()) for each in (right, (members >= 0) & ~right, strangers >= 0)]


def _mean(rates: list[list[float]]) -> Rates:
    named, misnamed, strangers = np.mean(rates, axis=0).tolist()
    return Rates(members_named=named, members_misnamed=misnamed, strangers_named=strangers)
