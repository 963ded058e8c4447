"""Measures a population on sets of labelled faces."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.rows import mean_rows, run_lengths, run_positions, run_starts
from facespace.core.threshold.population import Population, directions_of, without
from facespace.errors import CannotTrain

FEWEST_PEOPLE = 6
# The people of a set are dealt into so many folds, of two or more, so many times.
_FOLDS, _DEALS = 5, 30
# These bound the time that a very large set takes.
_MOST_PEOPLE_IN_FOLD, _MOST_PHOTOS_EACH = 300, 16
# Only the highest scores name strangers, so the deviation is fitted to them: to as small a share
# as still holds about so many pairs of people, and to this share at most.
_TAIL_PAIRS, _WIDEST_TAIL = 50, 0.02


def fit_population(sets: Sequence[tuple[Floats, Integers]]) -> Population:
    """Each set is (n, d) embeddings, at the length the network gave them, and (n,) people.

    A set should hold faces that have something in common, and at least `FEWEST_PEOPLE` people.
    """
    random = np.random.default_rng(0)
    faces = [_shuffled(unit_rows(embeddings), people, random) for embeddings, people in sets]
    counts = [len(run_lengths(people)) for _, people in faces]
    if min(counts) < FEWEST_PEOPLE:
        raise CannotTrain(
            f"A set of faces shows {min(counts)} people, and each needs at least {FEWEST_PEOPLE}."
        )
    centres = np.array([photos.mean(axis=0, dtype=float) for photos, _ in faces])
    directions = directions_of(centres)
    genuine = [_genuine_scores(without(photos, directions), people) for photos, people in faces]
    if not any(map(len, genuine)):
        raise CannotTrain("Nobody has two photos, so there is no telling how one person's agree.")
    scales = [_scale(*each, centres, place, random) for place, each in enumerate(faces)]
    means, deviations_of_one, deviations_of_many = np.transpose(scales)
    lengths = [float(np.median(np.linalg.norm(rows, axis=1))) for rows, _ in sets]
    return Population(
        centres=centres,
        means=means,
        deviations_of_one=deviations_of_one,
        deviations_of_many=deviations_of_many,
        scatter=float(np.mean([(photos @ directions).var(axis=0) for photos, _ in faces])),
        agreement=max(float(np.median(scores)) for scores in genuine if len(scores)),
        length=float(np.median(lengths)),
        good_length=lengths[deviations_of_one.argmin()],
        people=sum(counts),
    )


def _shuffled(
    photos: Floats, people: Integers, random: np.random.Generator
) -> tuple[Floats, Integers]:
    """Each person's photos side by side in random order, and no more than so many of them."""
    order = np.lexsort((random.random(len(people)), people))
    order = order[run_positions(people[order]) < _MOST_PHOTOS_EACH]
    return photos[order], people[order]


def _genuine_scores(photos: Floats, people: Integers) -> Floats:
    scores: Floats = (photos[1:] * photos[:-1]).sum(axis=1)[people[1:] == people[:-1]]
    return scores


def _scale(
    photos: Floats, people: Integers, centres: Floats, place: int, random: np.random.Generator
) -> tuple[float, float, float]:
    """The mean impostor score of the set at `centres[place]`, and its two deviations."""
    counts = run_lengths(people)
    # Only people with several photos show what averaging does, so both deviations use them alone.
    fewest = 2 if np.sum(counts > 1) >= FEWEST_PEOPLE else 1
    against_one, against_mean = [], []
    for probes, owners in _held_out_folds(photos, people, centres, place, random):
        means, subjects = mean_rows(probes, owners)
        tried = (owners[:, None] != subjects) & (run_lengths(owners) >= fewest)
        one_each = probes[run_starts(owners) + random.integers(run_lengths(owners))]
        against_one.append((probes @ one_each.T)[tried])
        against_mean.append((probes @ unit_rows(means).T)[tried])
    one, averaged = np.concatenate(against_one), np.concatenate(against_mean)
    mean = float(averaged.mean(dtype=float))
    pairs = len(counts) * int(np.sum(counts >= fewest)) / 2
    share = min(_TAIL_PAIRS / pairs, _WIDEST_TAIL)
    of_one, of_mean = _tail_deviation(one, mean, share), _tail_deviation(averaged, mean, share)
    # A tail that is lighter than normal must not let more strangers in at lax rates.
    of_one = max(of_one, float(one.std()))
    if fewest == 1:
        return mean, of_one, of_one
    # The deviation is close to linear in 1 / photos, and averaging doesn't lower it.
    gain = max(0, of_mean - of_one) / (1 - float(np.mean(1 / counts[counts > 1])))
    return mean, of_one, of_one + gain


def _held_out_folds(
    photos: Floats, people: Integers, centres: Floats, place: int, random: np.random.Generator
) -> Iterator[tuple[Floats, Integers]]:
    """Folds of the set at `centres[place]`, projected as if they had not been in the fit.

    A centre suits the people whom it was averaged from better than it will suit anyone else.
    """
    centres, everyone = centres.copy(), np.unique(people)
    for _ in range(_DEALS):
        for fold in np.array_split(random.permutation(everyone), min(_FOLDS, len(everyone) // 2)):
            held_out = np.isin(people, fold[:_MOST_PEOPLE_IN_FOLD])
            centres[place] = photos[~held_out].mean(axis=0)
            yield without(photos[held_out], directions_of(centres)), people[held_out]


def _tail_deviation(scores: Floats, mean: float, share: float) -> float:
    """The deviation of the normal distribution with this mean and as high an upper tail."""
    tail = scores[scores >= np.quantile(scores, 1 - share)]
    standard_tail_mean = NormalDist().pdf(NormalDist().inv_cdf(share)) / share
    return (float(tail.mean(dtype=float)) - mean) / standard_tail_mean
