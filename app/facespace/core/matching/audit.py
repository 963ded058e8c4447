"""Find photos that may be filed under the wrong name, and subjects that are too much alike."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.matching.index import DEFAULT_FALSE_MATCH_RATE
from facespace.core.matching.likeness import Likeness, MeanLikeness, NearestLikeness
from facespace.core.matching.mistakes import (
    Doubt,
    own_score_at,
    resembling_level,
    second_person,
    unlike_level,
)
from facespace.core.matching.sample import SubjectSample
from facespace.core.matching.templates import canonical_order
from facespace.core.rows import run_positions, run_starts
from facespace.core.threshold.comparator import Comparator, Impostors, Odds, Scales
from facespace.core.threshold.embeddings import SAME_PERSON
from facespace.core.threshold.pixels import phases

MAX_FINDINGS = 200
# Two subjects are confusable when one would be named as the other at this rate.
_RATE = DEFAULT_FALSE_MATCH_RATE
SCORES_AT_ONCE = 1 << 23
_LEAST_SHARE_LEFT = 0.25


@dataclass(frozen=True, slots=True)
class SimilarPair:
    first: int
    second: int
    score: float
    verdict: Literal["confusable", "same_person"]


@dataclass(frozen=True, slots=True)
class Findings:
    images: list[Doubt]
    pairs: list[SimilarPair]


@dataclass(frozen=True)
class _Levels:
    """The audit's thresholds. They are standard scores, so they hold for every subject."""

    unlike: float  # a photo below this with its own subject might be anyone
    secure: float  # a photo above this with its own subject belongs there
    resembles: float  # a photo above this with another subject may be theirs
    confusable: float
    same_person: float


def audit(
    features: Floats,
    subjects: Integers,
    comparator: Comparator,
    among: NDArray[np.bool_] | None = None,
    most: int = MAX_FINDINGS,
) -> Findings:
    """Check (n, d) features filed under (n,) subjects. Each list has the worst first.

    `among` limits the findings to those rows and their subjects, and the work shrinks with it.
    """
    wanted = np.ones(len(subjects), bool) if among is None else among
    if not wanted.any():
        return Findings([], [])
    features = np.ascontiguousarray(features, np.float32)
    order = canonical_order(features, subjects)
    involved = np.unique(subjects[wanted])
    # The subjects of the wanted rows come first, so the search for pairs can stop after them.
    order = order[np.argsort(~np.isin(subjects[order], involved), kind="stable")]
    photos, owners = features[order], subjects[order]
    embedded = comparator.kind == "embedding"
    compare = MeanLikeness if embedded else NearestLikeness
    everyone = compare((comparator.project if embedded else phases)(photos), owners)
    own = everyone.own()
    sampled = _sampled_rows(owners, comparator)
    impostors = comparator.calibrate(photos[sampled], owners[sampled])
    levels = (_embedding_levels if embedded else _pixel_levels)(impostors, len(everyone.ids), own)
    scales = impostors.scales(photos, owners) if impostors else Scales.identity(len(everyone.ids))
    poor = comparator.poorness(photos)
    del photos
    unlike = own_score_at(comparator, levels.unlike)
    secure = scales.scores(levels.secure)[everyone.subject_of]
    resembles = scales.scores(levels.resembles)

    intruding = np.zeros(len(own), bool)
    if embedded and impostors:
        checked = np.flatnonzero(np.isin(everyone.ids, involved) & (everyone.counts > 2))
        for subject in checked.tolist():
            theirs = everyone.rows_of(subject)
            apart, _ = second_person(everyone.photos[theirs], poor[theirs], comparator, impostors)
            if apart.any():
                rows, own_scores = _intruder(everyone, subject, apart, resembles)
                intruding[rows], own[rows] = True, own_scores

    rival, rival_score = _rivals(
        everyone, np.flatnonzero((own < secure) & np.isin(owners, involved))
    )
    misfiled = (rival_score >= resembles[rival]) & (rival_score > own)
    for row in np.flatnonzero(misfiled & ~intruding):
        # When most of a subject's photos are like the rival, the finding is the pair.
        scores = everyone.between(everyone.subject_of[row], rival[row])
        misfiled[row] = np.mean(scores >= resembles[rival[row]]) <= 0.5
    # One wrong photo makes its subject's good ones look doubtful, so judge those without it.
    unexplained = ~np.isin(owners, owners[intruding])
    worst = _worst_of_three_or_more(everyone, own) & (own < unlike) & unexplained
    suspect = misfiled | intruding | worst
    rest = everyone
    if suspect.any() and not suspect.all():
        rest = compare(everyone.photos[~suspect], owners[~suspect])
        own[~suspect] = rest.own()

    doubtful = np.flatnonzero((suspect | (own < unlike)) & wanted[order])
    badness = np.where(misfiled, 2 + rival_score - own, -own)[doubtful]
    images = [
        Doubt(
            int(order[row]),
            "looks_like_other" if misfiled[row] else "unlike_own",
            float(own[row]),
            int(everyone.ids[rival[row]]) if misfiled[row] else None,
            float(rival_score[row]) if misfiled[row] else None,
        )
        for row in doubtful[np.argsort(-badness, kind="stable")[:most]]
    ]
    kept = np.isin(everyone.ids, rest.ids)
    scales = Scales(scales.means[kept], scales.deviations[kept])
    same_person = own_score_at(comparator, levels.same_person)
    confusable, firsts = scales.scores(levels.confusable), int(np.isin(rest.ids, involved).sum())
    return Findings(images, _similar_pairs(rest, firsts, confusable, same_person, most))


def _sampled_rows(owners: Integers, comparator: Comparator) -> Integers:
    """The rows on which an index of this gallery is calibrated."""
    subjects = owners[run_starts(owners)]
    sample = SubjectSample(comparator.sample_subjects)
    sample.update(subjects[:0], subjects, lambda: subjects)
    early = run_positions(owners) < comparator.sample_photos
    return np.flatnonzero(np.isin(owners, sample.chosen) & early)


def _embedding_levels(impostors: Impostors | None, subjects: int, own: Floats) -> _Levels:
    assert impostors is not None  # the population serves even a gallery of one
    named = Odds(impostors, subjects).threshold(_RATE)
    same_person = max(named, SAME_PERSON)
    resembles = resembling_level(impostors, subjects)
    return _Levels(unlike_level(impostors), same_person, resembles, named, same_person)


def _pixel_levels(impostors: Impostors | None, subjects: int, own: Floats) -> _Levels:
    """Pixels overlap so much that the levels also lean on how this gallery's own photos agree."""
    genuine = own[~np.isnan(own)]
    # With one image each, only a near copy is known to be the same person.
    rare, low, usual = np.quantile(genuine, [0.05, 0.25, 0.5]) if len(genuine) else (0, 0.9, 0.9)
    if impostors is None:
        return _Levels(min(rare, usual / 4), low, low, usual, usual)
    odds = Odds(impostors, subjects)
    unlike, same_person = min(rare, impostors.level(0.3)), max(odds.threshold(_RATE), low)
    secure = impostors.level(0.05)
    return _Levels(unlike, secure, odds.threshold(0.1), odds.threshold(0.05), same_person)


def _rivals(likeness: Likeness, rows: Integers) -> tuple[Integers, Floats]:
    """The other subject whom each photo is most like, and the score. Outside `rows` it is −inf."""
    rival = np.zeros(len(likeness.photos), np.int64)
    score = np.full(len(likeness.photos), -np.inf)
    step = max(1, SCORES_AT_ONCE // len(likeness.photos))
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        scores = likeness.against_all(some)
        scores[np.arange(len(some)), likeness.subject_of[some]] = -np.inf
        rival[some], score[some] = scores.argmax(axis=1), scores.max(axis=1)
    return rival, score


def _intruder(
    likeness: Likeness, subject: int, apart: NDArray[np.bool_], resembles: Floats
) -> tuple[Integers, Floats]:
    """Of two people under one name, the misfiled one's rows and their scores against the other."""
    photos = likeness.photos_of(subject)
    rows = likeness.rows_of(subject)

    def photos_elsewhere(group: Integers) -> int:
        """The number of photos that this group's person has under another name."""
        scores = likeness.against_all(group).mean(axis=0)
        scores[subject] = -np.inf
        return int(likeness.counts[scores >= resembles].max(initial=0))

    # Someone who has a name of their own is the intruder even with most of the photos. But if that
    # name has fewer of them, or very few photos would be left, one person has two names.
    if (
        apart.mean() >= _LEAST_SHARE_LEFT
        and photos_elsewhere(rows[~apart]) >= np.sum(~apart)
        and not photos_elsewhere(rows[apart])
    ):
        apart = ~apart
    return rows[apart], photos[apart] @ unit_rows(photos[~apart].sum(axis=0))


def _worst_of_three_or_more(likeness: Likeness, own: Floats) -> NDArray[np.bool_]:
    """Mark each subject's least fitting photo, unless they have only two: either could be wrong."""
    worst = np.zeros(len(own), bool)
    worst[np.lexsort((own, likeness.subject_of))[likeness.starts[likeness.counts > 2]]] = True
    return worst


def _similar_pairs(
    likeness: Likeness, firsts: int, confusable: Floats, same_person: float, most: int
) -> list[SimilarPair]:
    """The pairs that are too much alike, and include one of the first `firsts` subjects.

    `confusable` has each subject's threshold. A pair is listed if it reaches either one's.
    """
    found: list[SimilarPair] = []
    floor = float(confusable.min())
    for start, end in likeness.blocks(SCORES_AT_ONCE):
        if (stop := min(end, firsts)) <= start:
            break
        block = likeness.pairs(start, stop)
        block[np.tril_indices(stop - start)] = -np.inf
        places = np.argwhere(block >= floor)
        scores, pairs = block[places[:, 0], places[:, 1]], start + places
        close = np.flatnonzero(scores >= confusable[pairs].min(axis=1))
        for at in close[np.argsort(-scores[close], kind="stable")[:most]]:
            first, second = likeness.ids[pairs[at]].tolist()
            score = min(1.0, float(scores[at]))
            same = score >= max(same_person, confusable[pairs[at]].max())
            found.append(SimilarPair(first, second, score, "same_person" if same else "confusable"))
        found = sorted(found, key=lambda pair: -pair.score)[:most]
        if len(found) == most:
            floor = found[-1].score
    return found
