"""One gallery in memory: who a probe is, or that it is nobody the gallery knows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.matching.answers import Match, OneToOne, RankedSubject, Reason, Search
from facespace.core.matching.calibration import Calibration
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
        self._subjects = Templates(n_features, comparator.project, model, scan)
        self._strangers = Templates(n_features, comparator.project)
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
        self._calibration.forget()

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
        odds = self._calibration.for_search(false_match_rate)
        closed = false_match_rate == 1

        matches = []
        for place, ranking in enumerate(self._rankings(probes, max(1, top_k))):
            fit = closed or usable is None or usable[place]
            if not ranking:
                stranger = None
                if self._strangers and odds and fit and not closed:
                    # Strict, since each of the known strangers is another try.
                    level = widening * odds.threshold(min(false_match_rate, VERIFY_RATE))
                    stranger = self._stranger_above(probes[place], odds.impostors, level)
                matches.append(Match(None, None, None, None, [], "empty_gallery", stranger))
                continue
            candidates = self._candidates(probes[place], ranking)
            best = candidates[0]
            verdict = self._verdict(
                probes[place], best.subject, best.score, odds, false_match_rate, widening
            )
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
        if odds is None:
            return Search(_OUT_OF_REACH, _TOO_FEW, matches)
        possible = self._comparator.extreme_scales.scores(odds.threshold(false_match_rate))
        given = [match.threshold for match in matches if match.threshold is not None]
        return Search(min([*possible.tolist(), *given]), None, matches)  # rounding may undercut

    def verify(self, probe: Floats, subject: int) -> OneToOne:
        """Compare a (d,) probe with one subject. Raises KeyError if the subject is not held."""
        [probe] = self._checked(np.reshape(probe, (1, -1)))
        photos, owners = self._subjects.photos.gather([subject])
        [score] = self._comparator.scores(probe, photos, owners)
        odds = self._calibration.for_one(len(photos))
        return self._verdict(probe, subject, score, odds, VERIFY_RATE)

    def impostors(self) -> Impostors:
        """How strangers score here. Only a gallery of embeddings knows that at any size."""
        odds = self._calibration.for_one(1)
        assert odds is not None
        return odds.impostors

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

    def _candidates(self, probe: Floats, ranking: Ranking) -> list[RankedSubject]:
        scores = self._scores(self._subjects, probe, ranking)
        return [
            RankedSubject(subject, score, model_score)
            for (subject, model_score), score in zip(ranking, scores, strict=True)
        ]

    def _verdict(
        self,
        probe: Floats,
        subject: int,
        score: float,
        odds: Odds | None,
        rate: float,
        widening: float = 1,
    ) -> OneToOne:
        """Whether a probe with this score against the subject gets the subject's name."""
        if odds is None:
            return OneToOne(False, score, _OUT_OF_REACH, None, "uncalibrated")
        photos, owners = self._subjects.photos.gather([subject])
        scale = odds.impostors.scales(photos, owners)
        chance = odds.chance(scale.standard(score).item() / widening)
        if rate == 1:
            return OneToOne(True, score, -math.inf, chance, None)
        threshold = scale.scores(widening * odds.threshold(rate)).item()
        reason: Reason | None = None if score >= threshold else "below_threshold"
        if self._strangers:
            stranger, rival = self._nearest_stranger(probe)
            if rival >= (threshold if reason else self._comparator.rival_score(score, photos)):
                return OneToOne(False, score, threshold, chance, "known_stranger", stranger)
        return OneToOne(reason is None, score, threshold, chance, reason)

    def _nearest_stranger(self, probe: Floats) -> tuple[int, float]:
        """The known stranger whom the probe is most like, and its score against them."""
        [nearest] = self._strangers.rank(probe[None], _NEAREST)
        scores = self._scores(self._strangers, probe, nearest)
        score, (stranger, _) = max(zip(scores, nearest, strict=True))
        return stranger, score

    def _stranger_above(self, probe: Floats, impostors: Impostors, level: float) -> int | None:
        """The known stranger who matches above this level, in a gallery that has no subjects."""
        stranger, score = self._nearest_stranger(probe)
        scale = impostors.scales(*self._strangers.photos.gather([stranger]))
        return stranger if score >= scale.scores(level).item() else None


def _name_each_subject_once(matches: list[Match]) -> None:
    named = [(-m.score, place) for place, m in enumerate(matches) if m.score is not None]
    taken = set()
    for _, place in sorted(named):
        subject = matches[place].subject
        if subject is not None and subject in taken:
            matches[place] = replace(matches[place], subject=None, reason="better_face")
        taken.add(subject)
