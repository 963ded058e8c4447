"""Ways to split labelled images into training, gallery and probe sets."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from facespace.core.arrays import Integers

Protocol = Literal["closed-set", "open-set", "separate-subjects", "separate-images"]


@dataclass(frozen=True)
class Split:
    """Row numbers. No probe or stranger is in the training set or the gallery."""

    training: Integers
    gallery: Integers
    probes: Integers  # of subjects in the gallery
    strangers: Integers  # probes of subjects who are not


def images_needed(protocol: Protocol, per_subject: int) -> int:
    """The fewest images with which a subject can be enrolled and still have a probe."""
    return per_subject * (2 if protocol == "separate-images" else 1) + 1


def subjects_needed(protocol: Protocol) -> int:
    """Two to tell apart, and those who are held out."""
    return {"open-set": 3, "separate-subjects": 4}.get(protocol, 2)


def draw_split(
    labels: Integers,
    protocol: Protocol,
    per_subject: int,
    random: np.random.Generator,
    held_out_share: float = 0.5,
) -> Split:
    """Enroll `per_subject` random images of each subject, and probe with the rest.

    closed-set trains on the gallery. open-set does too, but holds a share of the subjects out
    as strangers, along with all who have too few images. separate-subjects trains on the
    held-out share alone. separate-images trains on further images of the enrolled subjects.
    """
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    shuffled = np.lexsort((random.random(len(labels)), classes))
    turn = np.empty(len(labels), np.intp)  # each image's place among those of its subject
    turn[shuffled] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)

    eligible = random.permutation(np.flatnonzero(counts >= images_needed(protocol, per_subject)))
    fewest_held_out = subjects_needed(protocol) - 2
    n_held_out = 0
    if fewest_held_out:
        wanted = round(held_out_share * len(eligible))
        n_held_out = min(max(wanted, fewest_held_out), len(eligible) - 2)
    enrolled = np.isin(classes, eligible[n_held_out:])

    training = gallery = enrolled & (turn < per_subject)
    if protocol == "separate-subjects":
        training = np.isin(classes, eligible[:n_held_out])
    elif protocol == "separate-images":
        training = enrolled & ~gallery & (turn < 2 * per_subject)
    probes = enrolled & ~gallery & ~training
    strangers = ~enrolled & (protocol == "open-set")
    return Split(*map(np.flatnonzero, (training, gallery, probes, strangers)))


def at_most(rows: Integers, limit: int, random: np.random.Generator) -> Integers:
    """The rows themselves, or a random sample if they are too many."""
    return rows if len(rows) <= limit else np.sort(random.choice(rows, limit, replace=False))
