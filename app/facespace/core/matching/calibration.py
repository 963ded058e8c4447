"""Keeps the estimate of a gallery's impostor scores current as its subjects change."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from facespace.core.arrays import Floats, Integers
from facespace.core.matching.sample import SubjectSample
from facespace.core.matching.templates import Templates
from facespace.core.threshold.comparator import Comparator, Distribution, Impostors, Odds

_Against = dict[Hashable, Callable[[Floats], Distribution]]
_MOST_KEPT = 1024


@dataclass(frozen=True)
class Attempts:
    """The impostors' distribution, and how many comparisons a stranger gets in one search."""

    impostors: Impostors
    tries: float
    _against: _Against

    def odds(self, probe: Floats, who: Hashable, photos: Floats, widening: float) -> Odds:
        """A stranger's odds at this probe's quality, if every subject were like `photos`.

        The part that doesn't depend on the probe is cached until the gallery changes.
        """
        if not (against := self._against.get((who, widening))):
            if len(self._against) >= _MOST_KEPT:
                self._against.clear()
            against = self._against[who, widening] = self.impostors.against(photos, widening)
        return Odds(against(probe), self.tries)


@dataclass(frozen=True)
class _Estimate:
    impostors: Impostors | None
    sampled_each: float


class Calibration:
    """A gallery's impostor distribution, estimated on first use after a change.

    It needs no lock, since threads that race get the same numbers.
    """

    def __init__(self, comparator: Comparator, templates: Templates) -> None:
        self._comparator, self._templates = comparator, templates
        self._sample = SubjectSample(comparator.sample_subjects)
        self._estimate: _Estimate | None = None
        self._against: _Against = {}

    def follow(self, gone: Integers, new: Integers) -> None:
        """Call after every change. A subject whose photos were replaced is both gone and new."""
        self._against.clear()
        if self._sample.update(gone, new, self._templates.photos.distinct_owners):
            self._estimate = None

    def for_one(self, photos: float, subjects: int = 1) -> Attempts | None:
        """A stranger's attempts at subjects with this many photos. None if uncalibrated."""
        estimate = self._current()
        if estimate.impostors is None:
            return None
        tries = subjects * self._comparator.tries(photos, estimate.sampled_each)
        return Attempts(estimate.impostors, tries, self._against)

    def for_search(self) -> Attempts | None:
        subjects = max(1, len(self._templates))
        return self.for_one(len(self._templates.photos.rows) / subjects, subjects)

    def _current(self) -> _Estimate:
        estimate = self._estimate
        if estimate is None:
            held, at_most = self._templates.photos, self._comparator.sample_photos
            photos, owners = held.gather(self._sample.chosen, at_most)
            sampled_each = len(owners) / len(self._sample.chosen) if len(owners) else 1
            estimate = _Estimate(self._comparator.calibrate(photos, owners), sampled_each)
            self._estimate = estimate
        return estimate
