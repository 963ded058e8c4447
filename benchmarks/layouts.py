"""How often faces make an import refuse a layout that the rule misreads, and one that is right."""

import random
from pathlib import PurePosixPath

import numpy as np

from benchmarks import harness
from facespace.service.runtime.spaces import SFACE
from facespace.service.transfer.face_doubts import doubt_about_faces
from facespace.service.transfer.layout import read_layout
from tests.matching.faces import read_faces
from tests.matching.sets import CHILDREN, FITTED, NEVER_FITTED

SETS = ["LFW", CHILDREN, "Bollywood", "RMFRD"]
DRAWS, MOST_PEOPLE, SHOTS = 200, 80, ["Front", "Side", "Smiling"]
# A path for each person and shot, and how many there are of each, and any files without a face.
LAYOUTS = {
    "Misread: two teams of two": ("Teams/team{team}/p{person}/{shot}.jpg", 4, 3),
    "Misread: one folder of five portraits": ("Staff/p{person}.jpg", 5, 1),
    "Misread: five folders and a logo in one": ("Club/p{person}/{shot}.jpg", 5, 3, "Club/logo.png"),
    "Misread: one person's three loose photos": ("{shot}.jpg", 1, 3),
    "Right: five people with three photos each": ("p{person}/{shot}.jpg", 5, 3),
    "Right: two people with three albums each": ("p{person}/{shot}/1.jpg", 2, 3),
    "Right: five loose portraits": ("p{person}.jpg", 5, 1),
    "Right: one person with three photos": ("Ada/{shot}.jpg", 1, 3),
}


def people_of(name):
    """Each person's enrollable faces, for those who have enough."""
    files = [own[:6] for own in (FITTED | NEVER_FITTED)[name]() if len(own) >= len(SHOTS)]
    faces = read_faces(files[:MOST_PEOPLE])
    faces = faces.only(faces.enrollable)
    each = [list(faces.features[faces.person == person]) for person in np.unique(faces.person)]
    return [own for own in each if len(own) >= len(SHOTS)]


def is_refused(people, draw, pattern, n_people, n_shots, *faceless):
    faces = {
        PurePosixPath(pattern.format(team=person // 2, person=person, shot=shot)): face
        for person, own in enumerate(draw.sample(people, n_people))
        for shot, face in zip(SHOTS, draw.sample(own, n_shots), strict=False)
    }
    return (
        doubt_about_faces(read_layout([*faces, *map(PurePosixPath, faceless)]), faces.get, SFACE)
        is not None
    )


def main():
    draw, everyone = random.Random(0), [people_of(name) for name in SETS]

    def share_refused(people, layout):
        return f"{np.mean([is_refused(people, draw, *layout) for _ in range(DRAWS)]):.1%}"

    rows = [
        [name, *(share_refused(people, layout) for people in everyone)]
        for name, layout in LAYOUTS.items()
    ]
    harness.print_table(["Refused", *SETS], rows)


if __name__ == "__main__":
    main()
