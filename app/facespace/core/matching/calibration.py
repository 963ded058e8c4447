"""Keeps the estimate of a gallery's impostor scores current as its subjects change."""

from dataclasses import dataclass, field

from facespace.core.arrays import Floats, Integers
from facespace.core.matching.rank_one import rank_one_share
from facespace.core.matching.sample import SubjectSample
from facespace.core.matching.templates import Templates
from facespace.core.threshold.comparator import Comparator, Impostors, Odds


@dataclass(frozen=True)
class _Estimate:
    impostors: Impostors | None
    sampled_each: float
    rank_one_shares: dict[float, float] = field(default_factory=dict)


class Calibration:
    """It is estimated on first use after a change. Threads that race get the same numbers."""

    def __init__(self, comparator: Comparator, templates: Templates) -> None:
        self._comparator, self._templates = comparator, templates
        self._sample = SubjectSample(comparator.sample_subjects)
        self._estimate: _Estimate | None = None

    def follow(self, gone: Integers, new: Integers) -> None:
        """Call after every change. A subject whose photos were replaced is both gone and new."""
        if self._sample.update(gone, new, self._templates.photos.distinct_owners):
            self.forget()

    def forget(self) -> None:
        self._estimate = None

    def for_one(self, photos: float) -> Odds | None:
        """A stranger's odds against one subject with that many photos, if the gallery can tell."""
        estimate = self._current()
        if estimate.impostors is None:
            return None
        return Odds(estimate.impostors, self._comparator.tries(photos, estimate.sampled_each))

    def for_search(self, rate: float) -> Odds | None:
        """A stranger's odds against the rank-one subject, near this rate's threshold."""
        subjects, model = max(1, len(self._templates)), self._templates.model
        each = self.for_one(len(self._templates.photos.rows) / subjects)
        if each is None:
            return None
        odds = Odds(each.impostors, subjects * each.tries)
        # Made-up strangers can stand in for embeddings, but not for pictures of faces.
        if model is None or rate == 1 or subjects == 1 or self._comparator.kind == "pixels":
            return odds
        # In steps, or each enrollment in a large gallery would need a new trial.
        standard, shares = round(odds.threshold(rate), 1), self._current().rank_one_shares
        if standard not in shares:
            photos, owners = self._sampled()
            scores = odds.impostors.scales(photos, owners).scores(standard)
            shares[standard] = rank_one_share(model, self._comparator, photos, owners, scores)
        return Odds(odds.impostors, odds.tries * shares[standard])

    def _current(self) -> _Estimate:
        estimate = self._estimate
        if estimate is None:
            photos, owners = self._sampled()
            sampled_each = len(owners) / len(self._sample.chosen) if len(owners) else 1
            estimate = _Estimate(self._comparator.calibrate(photos, owners), sampled_each)
            self._estimate = estimate
        return estimate

    def _sampled(self) -> tuple[Floats, Integers]:
        return self._templates.photos.gather(self._sample.chosen, self._comparator.sample_photos)
