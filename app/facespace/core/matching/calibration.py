"""Keeps the estimate of a gallery's impostor scores current as its subjects change."""

from dataclasses import dataclass, field

from facespace.core.arrays import Integers
from facespace.core.matching.roster import Roster
from facespace.core.matching.sample import Sample
from facespace.core.rows import mean_rows
from facespace.core.threshold.comparator import Impostors, Judge, Odds
from facespace.core.threshold.rank_one import rank_one_share

# Strangers who pass a threshold pass it by about this much.
_USUAL_EXCESS = 0.025


@dataclass(frozen=True)
class _Estimate:
    impostors: Impostors | None
    sampled_each: float
    rank_one_shares: dict[float, float] = field(default_factory=dict)


class Calibration:
    """Estimates on first use after a change. Threads that race all arrive at the same numbers."""

    def __init__(self, judge: Judge, roster: Roster) -> None:
        self._judge, self._roster = judge, roster
        self._sample = Sample(judge.sample_subjects)
        self._estimate: _Estimate | None = None

    def follow(self, gone: Integers, new: Integers) -> None:
        """Call after every change. A subject whose photos were replaced is both gone and new."""
        if self._sample.update(gone, new, self._roster.photos.distinct_owners):
            self.forget()

    def forget(self) -> None:
        self._estimate = None

    def for_one(self, photos: int) -> Odds | None:
        """Against one subject who has so many photos. None if the gallery cannot tell."""
        estimate = self._current()
        if estimate.impostors is None:
            return None
        return Odds(estimate.impostors, self._judge.tries(photos, estimate.sampled_each))

    def for_search(self, rate: float) -> Odds | None:
        """Against the rank-one subject, for scores near this rate's threshold."""
        estimate, photos = self._current(), self._roster.photos
        if estimate.impostors is None:
            return None
        subjects = max(1, photos.owner_count)
        each = self._judge.tries(len(photos.rows) / subjects, estimate.sampled_each)
        odds = Odds(estimate.impostors, subjects * each)
        if rate == 1 or subjects == 1 or not self._judge.scores_by_cosine:
            return odds
        return Odds(odds.impostors, odds.tries * self._rank_one(estimate, odds.threshold(rate)))

    def _current(self) -> _Estimate:
        estimate = self._estimate
        if estimate is None:
            chosen = self._sample.chosen
            photos, owners = self._roster.photos.gather(chosen, self._judge.sample_photos)
            sampled_each = len(owners) / len(chosen) if chosen else 1
            estimate = _Estimate(self._judge.calibrate(photos, owners), sampled_each)
            self._estimate = estimate
        return estimate

    def _rank_one(self, estimate: _Estimate, threshold: float) -> float:
        model = self._roster.model
        if model is None:
            return 1.0
        # In steps, or each enrollment in a large gallery would need a new trial.
        cosine = min(1.0, round(threshold + _USUAL_EXCESS, 2))
        if cosine not in estimate.rank_one_shares:
            chosen, most = self._sample.chosen, self._judge.sample_photos
            templates = self._roster.templates.gather(chosen, most)
            means = mean_rows(*self._roster.photos.gather(chosen, most))
            estimate.rank_one_shares[cosine] = rank_one_share(model, *templates, *means, cosine)
        return estimate.rank_one_shares[cosine]
