"""What an ensemble gains from its members: section 4 of Chawla and Bowyer."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.evaluation.metrics import disagreement, double_fault, mate_ranks, subject_scores
from facespace.core.methods.ensemble import Ensemble, tie_break

_SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700)


@dataclass(frozen=True)
class Study:
    sizes: list[int]
    rank_one_by_size: Floats  # of the first so many members together
    rank_one_by_member: Floats
    disagreement: float | None  # both need a pair of members
    double_fault: float | None


def study(
    ensemble: Ensemble, probes: Floats, mates: Integers, templates: Floats, owners: Integers
) -> Study:
    """Score every member once. `owners` is sorted; it and `mates` number subjects from 0."""
    count = ensemble.params["members"]
    sizes = [*(size for size in _SIZES if size < count), count]
    first_members = (np.arange(count) < np.array(sizes)[:, None]).astype(np.float32)
    averaging = first_members / first_members.sum(axis=1, keepdims=True)
    choices = np.empty((len(probes), count), np.intp)
    hits = np.zeros(len(sizes))
    for who, parts in groupby(ensemble.member_scores(probes, templates), lambda part: part[0]):
        cosines = np.concatenate([part[2] for part in parts], axis=2)
        choices[who] = owners[cosines.argmax(axis=2)]
        scores = subject_scores(averaging @ cosines, owners)
        if ensemble.params["combine"] == "vote":
            ballots = choices[who, :, None] == np.arange(scores.shape[2])
            scores = averaging @ ballots + tie_break(scores, count)
        ranks = mate_ranks(scores.reshape(-1, scores.shape[2]), mates[who].repeat(len(sizes)))
        hits += (ranks == 1).reshape(-1, len(sizes)).sum(axis=0)
    member_hits = choices == mates[:, None]
    return Study(
        sizes,
        hits / len(probes),
        member_hits.mean(axis=0),
        disagreement(choices) if count > 1 else None,
        double_fault(member_hits) if count > 1 else None,
    )
