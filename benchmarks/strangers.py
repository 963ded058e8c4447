"""How many members and strangers are named, over random galleries of each set of faces.

    python -m benchmarks.strangers [galleries] [chances]

galleries  At the default rate: with the shipped population, with one fitted on other people, with
           one that lacks the whole data set, and at OpenCV's fixed threshold.
chances    Whether `stranger_chance` and `verify` keep their word.

It asks the index that the server asks. A photo in which no face is found is left out.
"""

import functools
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from benchmarks.harness import print_table, run_parts
from facespace.core.arrays import unit_rows
from facespace.core.rows import mean_rows
from tests.matching.faces import draw_mixed, index_of, matches, names, read_folder
from tests.matching.sets import BOTH, CHILDREN, FITTED, TODDLERS, comparator_fitted_on, faces_of
from tests.support.needs import data_set

OPENCV_THRESHOLD = 0.363
STRANGERS_IN_A_ROW = 24_000


@dataclass(frozen=True)
class Row:
    title: str
    parts: dict[str, int]  # people from each set; the last set also gives the strangers
    photos: int = 3
    method: str | None = None

    @property
    def strangers(self):
        return list(self.parts)[-1]


def of_one_set(name, *sizes, **options):
    photos, method = options.get("photos", 3), options.get("method")
    model = f", `{method}`" if method else ""
    return [Row(f"{name}: {size} × {photos}{model}", {name: size}, **options) for size in sizes]


ROWS = [
    *of_one_set("LFW", 1, 5, 50, 250),
    *of_one_set("LFW", 250, photos=1),
    *of_one_set("LFW", 250, method="ifface-regularized"),
    Row("2 adults and a child of 4 to 12", {"LFW": 2, CHILDREN: 1}),
    Row("2 adults and a child under 4", {"LFW": 2, TODDLERS: 1}),
    Row("30 adults and 5 children", {"LFW": 30, CHILDREN: 5}),
    Row("15 children", {CHILDREN: 15}),
    *of_one_set("FG-NET, 13 and over", 4),
    *of_one_set("RMFRD", 4, 20, 60),
    *of_one_set("Bollywood", 4, photos=1),
    Row("60 of LFW and 10 of RMFRD", {"LFW": 60, "RMFRD": 10}),
    *of_one_set("RMFRD, masked", 4),
    *of_one_set("Bollywood", 4, 25),
    *of_one_set("oval sunglasses", 6),
    *of_one_set("wraparound sunglasses", 6),
    *of_one_set(BOTH, 4),
    *of_one_set("Yale B", 4),
    *of_one_set("NUAA", 3),
    *of_one_set("Georgia Tech", 2, 5),
    *of_one_set("ORL", 2, 20),
    *of_one_set("ORL", 20, method="ifface"),
    *of_one_set("ORL", 20, method="random-subspace"),
    *of_one_set("ORL, pixels", 20, photos=5),
]


def faces_for(name):
    return read_folder(data_set("orl"), "pixels") if name == "ORL, pixels" else faces_of(name)


def data_set_of(name):
    return "sunglasses" if name.endswith("sunglasses") else name.partition(",")[0]


@functools.cache
def fitted_without(source, but_for_third=None):
    """The population of the other data sets, and of every third person of this one if asked."""
    sets = []
    for name in FITTED:
        faces = faces_of(name)
        if source not in name:
            sets.append(faces)
        elif but_for_third is not None and data_set_of(name) == source:
            sets.append(faces.only(faces.person % 3 == but_for_third))
    return comparator_fitted_on(sets)


def galleries_of(row, fit="shipped"):
    """Yields the faces, a random split of them, and the comparator that is to judge it."""
    random, source = np.random.default_rng(0), data_set_of(row.strangers)
    count = int(np.clip(3000 // sum(row.parts.values()), 12, 150))
    for number in range(count):
        parts = [(faces_for(name), size) for name, size in row.parts.items()]
        comparator = fitted_without(source) if fit == "left out" else None
        if fit == "other people" and row.strangers in FITTED:
            faces, size = parts.pop()
            parts.append((faces.only(faces.person % 3 != number % 3), size))
            comparator = fitted_without(source, number % 3)
        faces, split = draw_mixed(parts, row.photos, random)
        strangers = random.permutation(split.strangers)[: STRANGERS_IN_A_ROW // count]
        yield faces, replace(split, strangers=strangers), comparator


def at_opencvs_threshold(faces, split, rows):
    means, people = mean_rows(faces.features[split.enrolled], faces.person[split.enrolled])
    scores = faces.features[rows] @ unit_rows(means).T
    return np.where(scores.max(axis=1) >= OPENCV_THRESHOLD, people[scores.argmax(axis=1)], -1)


def shares_named(row, fit):
    members, strangers = [], []
    for faces, split, comparator in galleries_of(row, fit):
        if fit == "fixed":
            name = functools.partial(at_opencvs_threshold, faces, split)
        else:
            index = index_of(faces, split.enrolled, row.method, comparator)
            name = functools.partial(names, index, faces)
        members.extend(name(split.members) == faces.person[split.members])
        strangers.extend(name(split.strangers) >= 0)
    return f"{100 * np.mean(members):.1f} / {100 * np.mean(strangers):.2f}"


def galleries():
    def cells(row):
        faces, source = faces_for(row.strangers), data_set_of(row.strangers)
        applies = {
            "shipped": True,
            "other people": row.strangers in FITTED,
            "left out": source in map(data_set_of, FITTED) and source != "LFW",
            "fixed": faces.kind == "embedding" and not row.method,
        }
        figures = (shares_named(row, fit) if applies[fit] else "" for fit in applies)
        return row.title, f"{len(set(faces.person)):,}", *figures

    columns = "Shipped", "Fitted on others", "Data set left out", f"At {OPENCV_THRESHOLD}"
    print_table(["Gallery", "People", *columns], map(cells, ROWS))


def chances():
    def cells(row):
        chance, verified = [], []
        for faces, split, comparator in islice(galleries_of(row, "other people"), 60):
            index = index_of(faces, split.enrolled, row.method, comparator)
            usable = split.strangers[faces.usable[split.strangers]]
            chance += [match.stranger_chance for match in matches(index, faces, usable)]
            subject = int(faces.person[split.enrolled[-1]])
            verified += [index.verify(probe, subject).match for probe in faces.vectors[usable]]
        shares = [np.mean(np.array(chance) <= rate) for rate in (0.05, 0.01)]
        passed = f"{sum(verified)} of {len(verified):,}"
        return row.title, *(f"{share:.2%}" for share in shares), passed

    columns = "Chance ≤ 5%", "Chance ≤ 1%", "Pass verify"
    sizes = {"LFW": 50, CHILDREN: 10, TODDLERS: 3, "RMFRD": 20, "RMFRD, masked": 4, "Bollywood": 10}
    sizes |= {"oval sunglasses": 6, "Yale B": 4, "NUAA": 3, "ORL": 10}
    rows = [row for name, size in sizes.items() for row in of_one_set(name, size)]
    print_table(["Gallery", *columns], map(cells, rows))


if __name__ == "__main__":
    run_parts(galleries, chances)
