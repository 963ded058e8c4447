"""The sets of faces that the threshold is fitted and checked on, as each person's files."""

import functools
import hashlib

from filelock import FileLock

from facespace.core.threshold import EmbeddingComparator, fit_population
from tests.matching.faces import main_face, read_faces
from tests.matching.sunglasses import STYLES, wearing
from tests.support.assets import CACHE, people
from tests.support.needs import data_set

TODDLERS, CHILDREN = "FG-NET, 0 to 3", "FG-NET, 4 to 12"
BOTH = "FG-NET and RMFRD in sunglasses"


def lfw_files():
    """The files of the people on whom the shipped numbers are fitted, and of all the others."""
    fitting, others = [], []
    for number, files in enumerate(people(data_set("lfw")).values()):
        (fitting if number % 2 == 0 and len(files) < 4 else others).append(files)
    return fitting, others


def _folder(name):
    return list(people(data_set(name)).values())


def _fgnet(youngest, oldest):
    """A file's name, such as age05_2.jpg, gives the age."""
    return [
        [f for f in files if youngest <= int(f.name[3:5]) <= oldest] for files in _folder("fgnet")
    ]


def _masked():
    """Numbered as the bare faces are."""
    masked = people(data_set("rmfrd/masked"))
    return [masked.get(name, []) for name in people(data_set("rmfrd/bare"))]


def _webcam():
    return [sorted(f for take in takes for f in take.iterdir()) for takes in _folder("nuaa/live")]


def _sample(everyone, several, single=0):
    """So many of the people who have the most photos, and so many of those who have one."""
    ranked = sorted(everyone, key=len, reverse=True)
    return [files[:4] for files in ranked[:several] + ranked[::-1][:single]]


def _in_sunglasses(style, chosen):
    key = hashlib.sha256(repr((STYLES[style], chosen)).encode()).hexdigest()[:16]
    folder = CACHE.resolve() / f"sunglasses-{key}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            for person, files in enumerate(chosen):
                (partial / f"{person:04}").mkdir(parents=True, exist_ok=True)
                for file in files:
                    if found := main_face(file):
                        drawn = wearing(file, found[1].landmarks, STYLES[style], person)
                        drawn.save(partial / f"{person:04}" / file.name, quality=92)
            partial.rename(folder)
    return list(people(folder).values())


FITTED = {
    "LFW, fitting half": lambda: lfw_files()[0],
    TODDLERS: lambda: _fgnet(0, 3),
    CHILDREN: lambda: _fgnet(4, 12),
    "FG-NET, 13 and over": lambda: _fgnet(13, 99),
    "RMFRD": lambda: _folder("rmfrd/bare"),
    "RMFRD, masked": _masked,
    "Bollywood": lambda: _folder("bollywood"),
    "Yale B": lambda: _folder("yaleb"),
    "usual sunglasses": lambda: _in_sunglasses("usual", _sample(lfw_files()[0], 200)),
    "large sunglasses": lambda: _in_sunglasses("large", _sample(lfw_files()[0], 200)),
    "round sunglasses": lambda: _in_sunglasses("round", _sample(lfw_files()[0], 200)),
    # Two things in common make strangers more alike than either does.
    BOTH: lambda: _in_sunglasses(
        "usual", _sample(_fgnet(0, 15), 40) + _sample(_folder("rmfrd/bare"), 50)
    ),
}
# Nobody in these takes part in any fit.
NEVER_FITTED = {
    "LFW": lambda: lfw_files()[1],
    "oval sunglasses": lambda: _in_sunglasses("oval", _sample(lfw_files()[1], 60, 200)),
    "wraparound sunglasses": lambda: _in_sunglasses("wraparound", _sample(lfw_files()[1], 60, 200)),
    "NUAA": _webcam,
    "Georgia Tech": lambda: _folder("gt"),
    "ORL": lambda: _folder("orl"),
}


@functools.cache
def faces_of(name):
    return read_faces((FITTED | NEVER_FITTED)[name]())


def comparator_fitted_on(sets):
    enrollable = [faces.only(faces.enrollable) for faces in sets]
    population = fit_population([(f.vectors, f.person) for f in enrollable])
    return EmbeddingComparator(population)
