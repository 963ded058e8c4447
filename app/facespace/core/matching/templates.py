"""People's photos and templates in memory, searched exactly."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.matching.codes import CodeTable, Scan
from facespace.core.matching.ranking import Ranking, best_owners
from facespace.core.methods import Method
from facespace.core.rows import RowTable, mean_rows, run_starts
from facespace.core.threshold import Comparator

_FLOATS_AT_ONCE = 1 << 20
_SCORES_AT_ONCE = 1 << 24
# A matrix product first repacks the templates, which costs as much as this many plain scans.
_FEW_PROBES = 2
# From about here, scanning codes and scoring the contenders exactly beats one exact scan.
COMPACT_FROM = 20_000


def canonical_order(features: Floats, owners: Integers) -> Integers:
    """Orders rows by owner and then by checksum, so the order that they came in is lost."""
    return np.lexsort((features.view(np.uint32).sum(axis=1, dtype=np.uint32), owners))


class Templates:
    """With no model, a person's template is the one that the comparator makes.

    Given a `scan`, a set that has grown large becomes compact, and stays so: it holds photos in
    half precision, which moves a score by less than 1e-4, and cosine templates only as codes.
    """

    def __init__(
        self,
        n_features: int,
        comparator: Comparator,
        model: Method | None = None,
        scan: Scan | None = None,
    ) -> None:
        self._n_features, self._comparator = n_features, comparator
        self._scan, self._compact = scan, False
        self.photos = RowTable(n_features)
        self.templates = RowTable(n_features)
        self.use_model(model)

    def __len__(self) -> int:
        return self.photos.owner_count

    def add(self, features: Floats, owners: Integers) -> Integers:
        """Add people who are not held yet, from rows in any order. Returns their ids."""
        order = canonical_order(features, owners)
        owners = owners[order]
        starts = run_starts(owners)
        if self._scan and not self._compact and len(self) + len(starts) >= COMPACT_FROM:
            self._compact = True
            self.photos.halve_precision()
            self.use_model(self.model)
        self.photos.reserve(len(self.photos.rows) + len(owners))
        self._reserve_templates(len(owners), len(starts))
        # In batches of whole people, so that a cold start needs no second copy of the gallery.
        cuts = starts[run_starts(starts // max(1, _FLOATS_AT_ONCE // self._n_features))].tolist()
        for start, stop in pairwise([*cuts, len(owners)]):
            held = features[order[start:stop]].astype(self.photos.rows.dtype, copy=False)
            self.photos.append(held, owners[start:stop])
            self._add_templates(held.astype(np.float32, copy=False), owners[start:stop])
        return owners[starts]

    def erase(self, people: Iterable[int]) -> None:
        for person in people:
            if person in self.photos:
                self.photos.erase(person)
                self.templates.erase(person)

    def use_model(self, model: Method | None) -> None:
        blank = np.zeros((1, self._n_features), np.float32)
        width = self._n_features if model is None else model.templates(blank).shape[1]
        self.templates.wipe()
        self.model, self.templates = model, RowTable(width, "F")
        if self._scan and self._compact and (model is None or model.scores_by_dot_product):
            self.templates = CodeTable(width, self._scan)
        self._reserve_templates(len(self.photos.rows), len(self))
        people = self.photos.distinct_owners()
        step = max(1, _FLOATS_AT_ONCE * len(self) // max(1, self.photos.rows.size))
        for start in range(0, len(people), step):
            self._add_templates(*self.photos.gather(people[start : start + step].tolist()))

    def rank(self, probes: Floats, count: int) -> Iterator[Ranking]:
        """Each probe's best `count` people, with the model's scores. Needs at least one person."""
        if isinstance(self.templates, CodeTable):
            for point in self._templates_of(probes, np.arange(len(probes)))[0]:
                contenders = self.templates.contenders(point, count).tolist()
                templates, owners = self._templates_of(*self.photos.gather(contenders))
                yield best_owners(templates @ point, owners, count)
            return
        templates, owners = self.templates.rows, self.templates.owners
        step = max(1, _SCORES_AT_ONCE // len(owners)) if len(probes) > _FEW_PROBES else 1
        for start in range(0, len(probes), step):
            some = probes[start : start + step]
            scores: Floats
            if self.model is None:
                scores = unit_rows(self._comparator.project(some)) @ templates.T
            else:
                scores = self.model.compare(self._comparator.for_model(some), templates, owners)
            for row in scores:
                yield best_owners(row, owners, count)

    @property
    def _per_image(self) -> bool:
        return self.model is not None and self.model.per_image

    def _reserve_templates(self, photos: int, people: int) -> None:
        self.templates.reserve(len(self.templates.rows) + (photos if self._per_image else people))

    def _add_templates(self, features: Floats, owners: Integers) -> None:
        self.templates.append(*self._templates_of(features, owners))

    def _templates_of(self, features: Floats, owners: Integers) -> tuple[Floats, Integers]:
        if self.model is None:
            return self._comparator.templates(features, owners), owners[run_starts(owners)]
        features = self._comparator.for_model(features)
        if not self._per_image:
            features, owners = mean_rows(features, owners)
        return self.model.templates(features), owners
