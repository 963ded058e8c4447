"""How many planted mistakes an enrollment catches, and how many honest ones it questions.

    python -m benchmarks.mistakes

It asks the functions that the server asks, with the shipped population. Only faces that are good
enough to enroll take part.
"""

from benchmarks.harness import print_table
from tests.matching.planted import shares_questioned
from tests.matching.sets import CHILDREN, TODDLERS, faces_of

# The set, and the gallery's people and photos of each.
ROWS = [
    ("LFW", 5, 3),
    ("LFW", 50, 3),
    ("LFW", 250, 3),
    ("LFW", 50, 1),
    ("LFW", 250, 1),
    ("FG-NET, 13 and over", 10, 3),
    (CHILDREN, 15, 3),
    (CHILDREN, 15, 1),
    (TODDLERS, 5, 3),
    ("RMFRD", 20, 3),
    ("RMFRD, masked", 10, 3),
    ("Bollywood", 20, 3),
    ("Yale B", 6, 3),
    ("ORL", 20, 3),
]
TABLES = [
    ["second name", "second person", "member as stranger", "newcomer", "further photo", "stranger"],
    ["wrongly named", "audit, misfiled", "audit, honest"],
]


def main():
    results = {}
    for name, size, photos in ROWS:
        galleries = 100 if size < 50 else 25
        title = f"{name}: {size} × {photos}"
        results[title] = shares_questioned(faces_of(name), size, photos, galleries)

    def share(questioned, tries):
        return f"{100 * questioned / tries:.1f}" if tries >= 100 else f"{questioned} of {tries}"

    for kinds in TABLES:
        rows = [[title, *(share(*row[kind]) for kind in kinds)] for title, row in results.items()]
        print_table(["Questioned, in %", *map(str.capitalize, kinds)], rows)


if __name__ == "__main__":
    main()
