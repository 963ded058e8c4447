"""Whether embeddings are being filed under the wrong name. The audit judges by the same rules."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.matching.index import GalleryIndex
from facespace.core.matching.likeness import MeanLikeness
from facespace.core.threshold.comparator import Comparator, Impostors, Odds

Reason = Literal["looks_like_other", "unlike_own"]

# The share of newcomers who are taken for someone already there. It is above the default rate of
# false matches, because a question costs less than a wrong name.
_QUESTIONED_NEWCOMERS = 0.007
# A photo is its subject's own if it scores this share of what their photos do with each other. That
# level is kept between those at which the most and the fewest of other people's photos may pass.
_SHARE_OF_AGREEMENT, _MOST_PASSING, _FEWEST_PASSING = 0.45, 0.015, 0.002
# Known strangers are meant for faces that were wrongly named, so those must not all be questioned.
# They score just above the threshold. A member scores most of what their own photos do, or, if
# those are of one sitting and so agree unusually well, at least so many deviations above it.
_SHARE_OF_OWN, _MEMBERS_MARGIN = 0.7, 1.0
# The index may hold a photo in half precision.
_SAME_PHOTO = 0.999


@dataclass(frozen=True, slots=True)
class Doubt:
    row: int
    reason: Reason
    own_score: float | None  # against the subject's other photos
    other_subject: int | None = None  # or a known stranger
    other_score: float | None = None


def resembling_level(impostors: Impostors, people: int) -> float:
    """The standard score from which a photo may show one of the gallery's other `people`."""
    return Odds(impostors, people).threshold(_QUESTIONED_NEWCOMERS)


def unlike_level(impostors: Impostors) -> float:
    """The standard score against its own subject below which a photo might show anyone."""
    return impostors.level(_MOST_PASSING)


def own_score_at(comparator: Comparator, level: float) -> float:
    """Turn a standard score into a score between one person's own photos.

    It uses the narrowest scale for everyone. Strangers score higher against some people, but those
    people's own photos agree no better for it.
    """
    return float(comparator.extreme_scales.scores(level).min())


def unlike_score(
    photos: Floats, poor: Floats, comparator: Comparator, impostors: Impostors
) -> Floats:
    """The scores below which new photos are not taken for the person in these unit rows.

    The `poor` ones among the new photos agree less with anyone, so less is asked of them.
    """
    count = len(photos)
    agreement = (np.square(photos.sum(axis=0)).sum() - count) / max(count * (count - 1), 1)
    lowest = own_score_at(comparator, unlike_level(impostors))
    highest = own_score_at(comparator, impostors.level(_FEWEST_PASSING))
    if_good = min(max(_SHARE_OF_AGREEMENT * float(agreement), lowest), highest)
    return if_good + poor * (lowest - if_good)


def second_person(
    photos: Floats, poor: Floats, comparator: Comparator, impostors: Impostors
) -> tuple[NDArray[np.bool_], Floats]:
    """Which of one subject's unit rows show someone else, and each row's score against the rest.

    Several photos of a second person agree with each other, so the two most different groups are
    compared, not each photo with all the others. Of two equal groups, the first row's stays.
    """
    odd = photos[np.argmin(photos @ photos.sum(axis=0))]
    opposite = photos[np.argmin(photos @ odd)]
    apart = photos @ odd > photos @ opposite
    if 2 * apart.sum() + apart[0] > len(photos):
        apart = ~apart
    scores = photos @ unit_rows(photos[~apart].sum(axis=0))
    unlike = unlike_score(photos[~apart], poor, comparator, impostors)
    return apart & (apart.any() and (scores - unlike)[apart].mean() < 0), scores


def doubt_enrollment(
    index: GalleryIndex, features: Floats, subject: int, leaving: Floats | None = None
) -> Doubt | None:
    """The strongest doubt about giving (n, d) features to a subject, who need not be held yet.

    `leaving` is the features of another person's photo that is being deleted, and doesn't count.
    """
    comparator, impostors = index.comparator, index.impostors()
    photos, stored = comparator.project(features), index.photos_of(subject)
    poor = comparator.poorness(features)
    own: Floats
    if len(stored):
        own = photos @ comparator.templates(stored, np.zeros(len(stored), np.int64))[0]
        odd = own < unlike_score(comparator.project(stored), poor, comparator, impostors)
    else:
        odd, own = second_person(photos, poor, comparator, impostors)
        own[~odd] = np.nan

    doubts = [Doubt(row, "unlike_own", float(own[row])) for row in np.flatnonzero(odd).tolist()]
    theirs, owners = _without(
        leaving, *index.look_alikes(features, with_strangers=True, but=subject)
    )
    if len(owners):
        others = MeanLikeness(comparator.project(theirs), owners)
        scores, resembling = others.score(photos), _resembling_scores(index, theirs, owners)
        misfiled = (scores >= resembling) & (scores > own[:, None])
        if not len(stored):  # a newcomer's photos are judged together, which errs less both ways
            misfiled[~odd] = scores[~odd].mean(axis=0) >= resembling
        for row in np.flatnonzero(misfiled.any(axis=1)).tolist():
            rival = np.argmax(np.where(misfiled[row], scores[row], -np.inf))
            own_score = None if np.isnan(own[row]) else float(own[row])
            other, score = int(others.ids[rival]), float(scores[row, rival])
            doubts.append(Doubt(row, "looks_like_other", own_score, other, score))
    return max(doubts, key=_strength, default=None)


def doubt_stranger(
    index: GalleryIndex, features: Floats, leaving: Floats | None = None
) -> Doubt | None:
    """Whether a known stranger with these (d,) features is a subject, who would be locked out."""
    comparator = index.comparator
    theirs, owners = _without(leaving, *index.look_alikes(features[None], with_strangers=False))
    if not len(owners):
        return None
    others = MeanLikeness(comparator.project(theirs), owners)
    [scores] = others.score(comparator.project(features[None]))
    own = np.add.reduceat(np.nan_to_num(others.own()), others.starts) / others.counts
    lowest, highest = (_resembling_scores(index, theirs, owners, m) for m in (0, _MEMBERS_MARGIN))
    members = np.flatnonzero(scores >= np.clip(_SHARE_OF_OWN * own, lowest, highest))
    if not len(members):
        return None
    best = members[np.argmax(scores[members])]
    return Doubt(0, "looks_like_other", None, int(others.ids[best]), float(scores[best]))


def _without(photo: Floats | None, photos: Floats, owners: Integers) -> tuple[Floats, Integers]:
    if photo is None:
        return photos, owners
    stays = unit_rows(photos) @ unit_rows(photo) < _SAME_PHOTO
    return photos[stays], owners[stays]


def _resembling_scores(
    index: GalleryIndex, photos: Floats, owners: Integers, margin: float = 0
) -> Floats:
    """For each owner, the score from which a photo may show them, plus `margin` deviations."""
    impostors = index.impostors()
    level = resembling_level(impostors, index.subject_count + index.stranger_count)
    return impostors.scales(photos, owners).scores(level + margin)


def _strength(doubt: Doubt) -> float:
    """Orders doubts. One that names a look-alike comes first, as it helps the user most."""
    return -(doubt.own_score or 0) if doubt.other_score is None else 2 + doubt.other_score
