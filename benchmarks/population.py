"""Fit SFace's population, and write it where Facespace reads it.

    python -m benchmarks.population

Run it again whenever the embedding changes. `tests/matching/sets.py` lists the sets of faces.
"""

import json

from benchmarks.harness import print_table, scratch_folder
from facespace.service.embedders.trial import Faces
from facespace.service.evaluation.photos import read_folders
from facespace.service.runtime.extractors import Extractors
from facespace.vision import SFACE_FILE, SFACE_SCALING, core_count
from facespace.vision.networks.sface.embedder import POPULATION_FILE
from tests.matching.sets import FITTED
from tests.support.assets import networks_dir

COLUMNS = "means", "deviations_of_one", "deviations_of_many"


def as_folder(folder, everyone):
    for person, files in enumerate(everyone):
        for file in files:
            copy = folder / f"{person:04}" / file.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())
    return folder


def main():
    # As `embedders add` loads it: without a population, so no face is refused for its length.
    extractors = Extractors(networks_dir(), patient=True)
    sface = extractors.added((networks_dir() / SFACE_FILE.name).read_bytes(), SFACE_SCALING)
    with scratch_folder() as scratch:
        folders = [as_folder(scratch / name, files()) for name, files in FITTED.items()]
        photos = read_folders(folders, extractors.embedding(sface), jobs=core_count())
    record = Faces.of(photos).population().to_record()
    lines = ",\n".join(f' "{name}": {json.dumps(value)}' for name, value in record.items())
    POPULATION_FILE.write_text(f"{{\n{lines}\n}}\n")
    rows = zip(FITTED, *(record[name] for name in COLUMNS), strict=True)
    print_table(["Set", *COLUMNS], rows)


if __name__ == "__main__":
    main()
