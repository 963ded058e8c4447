"""One gallery in memory: who a probe is, or that it is nobody the gallery knows."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.matching.answers import Match, OneToOne, RankedSubject, Reason, Search
from facespace.core.matching.calibration import Attempts, Calibration
from facespace.core.matching.codes import Scan
from facespace.core.matching.ranking import Ranking
from facespace.core.matching.templates import Templates
from facespace.core.methods import Method
from facespace.core.threshold.comparator import Comparator, Impostors, Odds
from facespace.core.threshold.pixels import FEWEST_SUBJECTS

DEFAULT_FALSE_MATCH_RATE = 0.003
VERIFY_RATE = 1e-4

# Scores end at 1, and a copy of an enrolled image reaches that.
_OUT_OF_REACH = 2.0
_TOO_FEW = (
    f"Nobody is named, because a pixels gallery needs at least {FEWEST_SUBJECTS} different "
    "subjects to learn how alike strangers can look. Enroll more people, use an embedding "
    "gallery, or set false_match_rate to 1 to always name the best candidate."
)
_NEAREST = 8
# So many of a model's candidates are scored. One of them is named before the model's first if that
# one falls short of its threshold, or scores this much less.
_SHORTLIST, _PLAINLY_BETTER = 32, 0.1
_NOBODY: Integers = np.zeros(0, np.int64)


class GalleryIndex:
    """The model ranks the subjects; a score that no training can inflate decides on the name.

    Answers depend on what is held, not on the order of the changes that led there. `search` and
    `verify` may run in many threads at once; the other methods must run alone.
    """

    def __init__(
        self,
        comparator: Comparator,
        n_features: int,
        model: Method | None = None,
        scan: Scan | None = None,
    ) -> None:
        """With a `scan`, a large gallery of embeddings takes half the memory, and is faster."""
        scan = scan if comparator.kind == "embedding" else None
        self._comparator = comparator
        self._n_features = n_features
        self._subjects = Templates(n_features, comparator, model, scan)
        self._strangers = Templates(n_features, comparator)
        self._calibration = Calibration(comparator, self._subjects)

    @property
    def subject_count(self) -> int:
        """Known strangers are not counted."""
        return len(self._subjects)

    @property
    def stranger_count(self) -> int:
        return len(self._strangers)

    @property
    def comparator(self) -> Comparator:
        return self._comparator

    def put(self, features: Floats, subjects: Integers, *, strangers: bool = False) -> None:
        """Replace all that is held for these (n,) ids by their (n, d) features."""
        features, subjects = self._checked(features), np.asarray(subjects, np.int64)
        if subjects.shape != features.shape[:1]:
            raise ValueError(f"Expected {len(features)} ids, one a row, not {subjects.shape}.")
        gone = self._erase(subjects.tolist())
        new = (self._strangers if strangers else self._subjects).add(features, subjects)
        self._calibration.follow(gone, _NOBODY if strangers else new)

    def remove(self, subjects: Iterable[int]) -> None:
        """Overwrite these subjects or known strangers. Unknown ids are ignored."""
        self._calibration.follow(self._erase(subjects), _NOBODY)

    def use_model(self, model: Method | None) -> None:
        self._subjects.use_model(model)

    def search(
        self,
        probes: Floats,
        *,
        top_k: int,
        false_match_rate: float,
        one_photo: bool = True,
        usable: Sequence[bool] | None = None,
        widening: float = 1,
    ) -> Search:
        """Identify (P, d) probes. At a rate of 1, every probe is given its rank-one subject.

        Otherwise a probe that is not `usable` gets no name and, if the probes are the faces of
        `one_photo`, each subject is named at most once. Strangers' scores are taken to spread
        `widening` times as far as for one photo, as they do for an average of several.
        """
        if not 0 < false_match_rate <= 1:
            raise ValueError(f"false_match_rate must be in (0, 1], not {false_match_rate}.")
        probes = self._checked(probes)
        attempts, closed = self._calibration.for_search(), false_match_rate == 1
        overrule = self._subjects.model is not None and not closed
        count = max(top_k, _SHORTLIST if overrule else 1)

        matches = []
        for place, ranking in enumerate(self._rankings(probes, count)):
            probe, fit = probes[place], closed or usable is None or usable[place]
            if not ranking:
                stranger = None
                if self._strangers and attempts and fit and not closed:
                    # Strict, since each of the known strangers is another try.
                    rate = min(false_match_rate, VERIFY_RATE)
                    stranger = self._known_stranger(probe, attempts, rate, widening)
                matches.append(Match(None, None, None, None, [], "empty_gallery", stranger))
                continue
            judge = partial(self._verdict, probe, attempts, false_match_rate, widening)
            candidates, verdict = self._decide(probe, ranking, judge, overrule)
            best = candidates[0]
            threshold, reason = (None, None) if closed else (verdict.threshold, verdict.reason)
            if not fit:
                reason = "poor_quality"
            named, chance = None if reason else best.subject, verdict.stranger_chance
            stranger = verdict.stranger if reason == "known_stranger" else None
            matches.append(
                Match(named, best.score, threshold, chance, candidates[:top_k], reason, stranger)
            )

        if closed:
            return Search(None, None, matches)
        if one_photo:
            _name_each_subject_once(matches)
        if attempts is None:
            return Search(_OUT_OF_REACH, _TOO_FEW, matches)
        level = Odds(attempts.impostors, attempts.tries).threshold(false_match_rate)
        possible = self._comparator.extreme_scales.scores(level)
        given = [match.threshold for match in matches if match.threshold is not None]
        return Search(min([*possible.tolist(), *given]), None, matches)

    def verify(self, probe: Floats, subject: int) -> OneToOne:
        """Compare a (d,) probe with one subject. Raises KeyError if the subject is not held."""
        [probe] = self._checked(np.reshape(probe, (1, -1)))
        photos, owners = self._subjects.photos.gather([subject])
        [score] = self._comparator.scores(probe, photos, owners)
        attempts = self._calibration.for_one(len(photos))
        return self._verdict(probe, attempts, VERIFY_RATE, 1, subject, score)

    def impostors(self) -> Impostors:
        """How strangers score here. Only a gallery of embeddings knows that at any size."""
        attempts = self._calibration.for_one(1)
        assert attempts is not None
        return attempts.impostors

    def photos_of(self, subject: int) -> Floats:
        """The subject's features, or no rows if the subject is not held."""
        held = self._subjects.photos
        return held.gather([subject] if subject in held else [])[0]

    def look_alikes(
        self, probes: Floats, *, with_strangers: bool, but: int | None = None
    ) -> tuple[Floats, Integers]:
        """The photos of the few people who rank first for any of the probes, and their owners."""
        found = []
        for templates in (self._subjects, self._strangers) if with_strangers else (self._subjects,):
            rankings = templates.rank(self._checked(probes), _NEAREST) if templates else []
            people = {person for ranking in rankings for person, _ in ranking}
            found.append(templates.photos.gather(sorted(people - {but})))
        photos, owners = zip(*found, strict=True)
        return np.concatenate(photos), np.concatenate(owners)

    def _checked(self, rows: Floats) -> Floats:
        rows = np.ascontiguousarray(rows, np.float32)
        if not len(rows):
            return rows.reshape(0, self._n_features)
        if rows.shape[1:] != (self._n_features,):
            raise ValueError(f"Expected rows of {self._n_features} features, not {rows.shape}.")
        if not math.isfinite(rows.sum()):
            raise ValueError("The features hold NaN or infinity.")
        return rows

    def _erase(self, people: Iterable[int]) -> Integers:
        """Returns the ids that were subjects', and not known strangers'."""
        people = set(people)
        gone = [person for person in people if person in self._subjects.photos]
        self._subjects.erase(gone)
        if self._strangers:
            self._strangers.erase(people)
        return np.array(gone, np.int64)

    def _rankings(self, probes: Floats, count: int) -> Iterable[Ranking]:
        return self._subjects.rank(probes, count) if self._subjects else [[] for _ in probes]

    def _scores(self, templates: Templates, probe: Floats, ranking: Ranking) -> list[float]:
        return self._comparator.scores(
            probe, *templates.photos.gather(person for person, _ in ranking)
        )

    def _decide(
        self,
        probe: Floats,
        ranking: Ranking,
        judge: Callable[[int, float], OneToOne],
        overrule: bool,
    ) -> tuple[list[RankedSubject], OneToOne]:
        """The candidates, and the verdict on the first.

        With `overrule`, a candidate with a better score may displace the model's first choice.
        """
        scores = self._scores(self._subjects, probe, ranking)
        candidates = [
            RankedSubject(subject, score, model_score)
            for (subject, model_score), score in zip(ranking, scores, strict=True)
        ]
        first, best = candidates[0], max(candidates[:_SHORTLIST], key=lambda each: each.score)
        verdict = judge(first.subject, first.score)
        stands = verdict.match and first.score + _PLAINLY_BETTER >= best.score
        if stands or best is first or not overrule:
            return candidates, verdict
        better = judge(best.subject, best.score)
        if not better.match:
            return candidates, verdict
        return sorted(candidates, key=lambda each: each is not best), better

    def _verdict(
        self,
        probe: Floats,
        attempts: Attempts | None,
        rate: float,
        widening: float,
        subject: int,
        score: float,
    ) -> OneToOne:
        """Whether a probe with this score against the subject gets the subject's name."""
        if attempts is None:
            return OneToOne(False, score, _OUT_OF_REACH, None, "uncalibrated")
        photos = self.photos_of(subject)
        odds = attempts.odds(probe, subject, photos, widening)
        if rate == 1:
            return OneToOne(True, score, -math.inf, odds.chance(score), None)
        threshold, stranger = odds.threshold(rate), None
        reason: Reason | None = None if score >= threshold else "below_threshold"
        if self._strangers:
            to_beat = None if reason else self._comparator.rival_score(score, photos)
            stranger = self._known_stranger(probe, attempts, rate, widening, to_beat)
        reason = reason if stranger is None else "known_stranger"
        return OneToOne(reason is None, score, threshold, odds.chance(score), reason, stranger)

    def _known_stranger(
        self,
        probe: Floats,
        attempts: Attempts,
        rate: float,
        widening: float,
        to_beat: float | None = None,
    ) -> int | None:
        """The nearest known stranger, if they score `to_beat`: by default, their own threshold."""
        [nearest] = self._strangers.rank(probe[None], _NEAREST)
        scores = self._scores(self._strangers, probe, nearest)
        score, (stranger, _) = max(zip(scores, nearest, strict=True))
        if to_beat is None:
            photos, _ = self._strangers.photos.gather([stranger])
            to_beat = attempts.odds(probe, ("stranger", stranger), photos, widening).threshold(rate)
        return stranger if score >= to_beat else None


def _name_each_subject_once(matches: list[Match]) -> None:
    named = [(-m.score, place) for place, m in enumerate(matches) if m.score is not None]
    taken = set()
    for _, place in sorted(named):
        subject = matches[place].subject
        if subject is not None and subject in taken:
            matches[place] = replace(matches[place], subject=None, reason="better_face")
        taken.add(subject)
