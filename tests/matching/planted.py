"""Honest enrollments and planted mistakes, tried on random galleries of real faces."""

from collections import defaultdict

import numpy as np

from facespace.core.matching.audit import audit
from facespace.core.matching.likeness import MeanLikeness
from facespace.core.matching.mistakes import doubt_enrollment, doubt_stranger
from tests.matching.faces import draw_split, index_of, names

NEWCOMER = 10**6
# Far more than a gallery names wrongly. Searching for all strangers would take most of the time.
_NEAREST_STRANGERS = 30


def shares_questioned(faces, size, photos, galleries, tries=50):
    """For each kind of enrollment, how many of its tries were questioned, and how many there were.

    Each sends one photo, which is the hardest case. A gallery gets so many `tries` of each kind.
    """
    random, outcomes = np.random.default_rng(0), defaultdict(list)
    faces = faces.only(faces.enrollable)
    for _ in range(galleries):
        split = draw_split(faces, size, photos, random)
        for kind, questioned in _try_each_kind(faces, split, random, tries).items():
            outcomes[kind] += questioned
    return {kind: (sum(each), len(each)) for kind, each in outcomes.items()}


def _try_each_kind(faces, split, random, tries):
    index = index_of(faces, split.enrolled)
    owners = faces.person[split.enrolled]

    def one_of_each_person(rows):
        """Or the few people with very many photos would decide the figures."""
        rows = random.permutation(rows)
        return random.permutation(rows[np.unique(faces.person[rows], return_index=True)[1]])[:tries]

    def enrolling(rows, subjects):
        pairs = zip(rows, np.broadcast_to(subjects, len(rows)).tolist(), strict=True)
        return [bool(doubt_enrollment(index, faces.vectors[[row]], who)) for row, who in pairs]

    def as_strangers(rows):
        return [bool(doubt_stranger(index, faces.vectors[row])) for row in rows]

    members, others = one_of_each_person(split.members), one_of_each_person(split.strangers)
    project = index.comparator.project
    enrolled = MeanLikeness(project(faces.vectors[split.enrolled]), owners)
    best = enrolled.score(project(faces.vectors[split.strangers])).max(axis=1)
    nearest = split.strangers[np.argsort(-best)[:_NEAREST_STRANGERS]]
    hosts = random.choice(owners, len(others))
    listed = audit(faces.vectors[split.enrolled], owners, index.comparator).images
    planted = [*split.enrolled, others[0]], np.append(owners, hosts[0])
    found = audit(faces.vectors[planted[0]], planted[1], index.comparator).images
    return {
        "second name": enrolling(members, NEWCOMER),
        "second person": enrolling(others, hosts),
        "member as stranger": as_strangers(members),
        "newcomer": enrolling(others, NEWCOMER),
        "further photo": enrolling(members, faces.person[members]),
        "stranger": as_strangers(others),
        "wrongly named": as_strangers(nearest[names(index, faces, nearest) >= 0]),
        "audit, misfiled": [any(each.row == len(owners) for each in found)],
        "audit, honest": [True] * len(listed) + [False] * (len(owners) - len(listed)),
    }
