"""How many members and strangers a poor camera names, before and after it is taught.

    python -m benchmarks.teaching [taught] [other_cameras]

taught         Four members have three good photos each, and so many of the camera's own frames.
other_cameras  What 30 frames of one camera cost the members in good photos and at other cameras.

It asks the index that the server asks, at the default rate, with single frames as probes.
`tests/matching/poor_cameras.py` has the cameras. A frame in which no face is found is left out.
"""

from itertools import product

from benchmarks.harness import print_table, run_parts
from tests.matching.poor_cameras import CAMERAS, shares_named

SETS = "Georgia Tech", "LFW"
TAUGHT = 0, 1, 3, 5, 30


def cell(*gallery, **options):
    members, strangers = shares_named(*gallery, **options)
    return f"{100 * members:.1f} / {100 * strangers:.2f}"


def taught():
    def cells(name, camera):
        learned = [cell(name, camera, count) for count in TAUGHT]
        return name, camera, *learned, cell(name, camera, 3, good=0)

    columns = *(f"{count} taught" for count in TAUGHT), "3, and no good photo"
    print_table(["People", "Camera", *columns], (cells(*row) for row in product(SETS, CAMERAS)))


def other_cameras():
    def cells(name, probes):
        return name, probes, *(cell(name, "dim", count, probed_by=probes) for count in (0, 30))

    others = ["good" if camera == "dim" else camera for camera in CAMERAS]
    rows = (cells(*row) for row in product(SETS, others))
    print_table(["People", "Probes", "Untaught", "30 dim frames taught"], rows)


if __name__ == "__main__":
    run_parts(taught, other_cameras)
