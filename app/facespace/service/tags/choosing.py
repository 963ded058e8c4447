"""Which of a person's tagged faces to enroll."""

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.threshold import Population

MOST_FACES = 36
# Under this standard score against the mean of the person's tags, a tag is probably a mistake.
_PLAUSIBLE_SCORE = 2.5
# The choice is made to cover this many of the faces, which bounds its time and memory.
_FACES_COVERED = 1000


def varied(tagged: Floats, new: Integers, enrolled: Floats, population: Population) -> list[int]:
    """Choose from the rows `new` of `tagged`, until the person has MOST_FACES with `enrolled`.

    Each next face is the one that brings the most others closer to a chosen one. So every age and
    look gets a face, and a long burst gets few.
    """
    faces, room = population.project(tagged), MOST_FACES - len(enrolled)
    if len(faces) > MOST_FACES:  # mistakes are the most varied faces of all
        least = population.extreme_scales.scores(_PLAUSIBLE_SCORE).min()
        new = new[faces[new] @ unit_rows(faces.sum(axis=0)) >= least]
    if len(new) <= room:
        return [int(row) for row in new]
    covered = faces[new[:: 1 + len(new) // _FACES_COVERED]]
    nearest = (population.project(enrolled) @ covered.T).max(axis=0, initial=0)
    scores, chosen = faces[new] @ covered.T, list[int]()
    for _ in range(room):
        gains = np.maximum(scores - nearest, 0).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        nearest = np.maximum(nearest, scores[chosen[-1]])
    return sorted(new[chosen].tolist())
