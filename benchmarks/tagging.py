"""`facespace tag` beside `identify --csv` at the same search, and on photos that it has searched.
`import --tags` beside an import of the same photos by their folders.

Times are CPU seconds of the whole command, its start included.
"""

import io
import os
import resource

from PIL import Image

from benchmarks import harness
from tests.support.assets import DATA_SETS, people
from tests.support.photos import encoded, write_folder
from tests.support.server import Server, altered

PEOPLE, UNCHANGED, IN_A_FOLDER = 100, 50_000, 200
# It finds no face, so that 50,000 photos are remembered in a minute rather than an hour.
BLIND = altered("from facespace.service.tags.tagging import Tagger\nTagger._faces = lambda *_: []")


def cpu_seconds(commands, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    answer = commands.run_json(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), answer


def side_by_side(commands, folder):
    search = "family", folder, "--min-face-size", 18
    tagging, tagged = cpu_seconds(commands, "tag", *search)
    listing, listed = cpu_seconds(
        commands, "identify", *search, "--csv", folder.with_suffix(".csv")
    )
    names = [face["subject"] for each in listed["results"] for face in each["faces"]]
    assert sum(len(each["added"]) for each in tagged["sidecars"]) == sum(map(bool, names)) > 0
    return [
        [f"`identify --csv` on {len(listed['results'])} photos", f"{listing:.1f} s"],
        ["`tag` on the same", f"{tagging:.1f} s, or {listing / tagging:.0%} of the speed"],
    ]


def imports(commands, folder):
    """The folder's sidecars hold the names that `tag` wrote, which are made a person's own here."""
    for sidecar in folder.rglob("*.xmp"):
        sidecar.write_text(sidecar.read_text().replace("Named by Facespace", "Named"))
    rows = []
    for gallery, options in [("by folders", []), ("by tags", ["--tags"])]:
        spent, answer = cpu_seconds(commands, "import", gallery, folder, *options)
        rows.append([f"`import` {gallery}, enrolling {answer['enrolled']} faces", f"{spent:.1f} s"])
    return rows


def unchanged(commands, folder, photo):
    for number in range(UNCHANGED):
        file = folder / str(number // IN_A_FOLDER) / f"{number}.jpg"
        if number % IN_A_FOLDER == 0:
            first = write_folder(file.parent, {file.name: photo}) / file.name
        else:
            os.link(first, file)
    Server(commands.data_dir, command=BLIND).run_json("tag", "family", folder)
    for file in list(folder.glob("*/*.jpg")):
        file.with_suffix(".jpg.xmp").touch()
    spent, answer = cpu_seconds(commands, "tag", "family", folder)
    assert (answer["searched"], answer["unchanged"]) == (0, UNCHANGED)
    return [f"`tag` on {UNCHANGED:,} unchanged photos with sidecars", f"{spent:.1f} s"]


def main():
    chosen = list(people(DATA_SETS / "lfw", 4).items())[:PEOPLE]
    known = {f"{name}/{own[0].name}": own[0].read_bytes() for name, own in chosen}
    later = {f"{name}/{file.name}": file.read_bytes() for name, own in chosen for file in own[1:]}
    small = encoded(Image.open(io.BytesIO(next(iter(later.values())))).reduce(8), "JPEG")
    with harness.scratch_folder() as scratch:
        commands = Server(scratch / "data")
        commands.run_json("import", "family", write_folder(scratch / "known", known))
        rows = side_by_side(commands, write_folder(scratch / "later", later))
        rows += imports(commands, scratch / "later")
        rows.append(unchanged(commands, scratch / "many", small))
    harness.print_table(["Work", "CPU time"], rows)


if __name__ == "__main__":
    main()
