"""Each command from its start to its exit, on small and large inputs. Every answer is checked.

The peer is a fresh Python process too, which does the same with OpenCV on one thread and keeps its
gallery in an npz file.
"""

import compileall
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import facespace
from benchmarks import harness
from facespace.cli.main import COMMANDS
from facespace.vision import NetworkSource
from tests.support import films
from tests.support.assets import DATA_SETS, networks_dir, people
from tests.support.photos import face, write_folder
from tests.support.server import Server

LARGE_PEOPLE = 100
ENROLLED = 3
# Some of LFW's photos are refused for a second face, and a few people are not recognised.
LEAST_SHARE = 0.8


@dataclass
class Photos:
    """A folder to enroll and one to identify, each with a subfolder for each person."""

    name: str
    known: Path
    probes: Path
    people: int
    rounds: int

    @classmethod
    def of(cls, name, files_by_person, folder, rounds):
        def written(part, chosen):
            files = {
                f"{person}/{file.name}": file.read_bytes()
                for person, own in files_by_person.items()
                for file in own[chosen]
            }
            return write_folder(folder / name / part, files)

        known = written("known", slice(ENROLLED))
        probes = written("probes", slice(ENROLLED, ENROLLED + 1))
        return cls(name, known, probes, len(files_by_person), rounds)

    @property
    def count(self):
        return ENROLLED * self.people


class Stopwatch:
    def __init__(self, folder):
        self.folder = folder
        self.commands = Server(folder / "data")

    def ours(self, *arguments):
        return self.commands.run_json(*arguments)

    def text(self, *arguments):
        done = self.commands.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def peer(self, command, gallery, place):
        program = [sys.executable, "-m", "benchmarks.peer_command", networks_dir()]
        return json.loads(
            subprocess.check_output([*program, command, self.folder / f"{gallery}.npz", place])
        )

    def row(self, title, ours, is_right, peer=None, rounds=3):
        """`ours` and `peer` take turns. Each is given the round's number, for a new name."""

        def timed(work, number):
            started = time.perf_counter()
            answer = work(number)
            spent = time.perf_counter() - started
            assert is_right(answer), (title, answer)
            return spent

        sides = [ours, peer] if peer else [ours]
        turns = [[timed(side, number) for side in sides] for number in range(rounds)]
        medians = [median(each) for each in zip(*turns, strict=True)]
        cells = [f"{each:.2f} s" for each in medians]
        return [title, *cells, *([f"{medians[1] / medians[0]:.1f} ×"] if peer else ["", ""])]

    def identifying(self, title, gallery, place, count, rounds=3):
        def is_right(answer):
            right = sum(
                Path(each["image"]).parent.name in [found["subject"] for found in each["faces"]]
                for each in answer["results"]
            )
            return len(answer["results"]) == count and right >= LEAST_SHARE * count

        return self.row(
            f"`identify`, {title}",
            lambda _: self.ours("identify", gallery, place),
            is_right,
            lambda _: self.peer("identify", gallery, place),
            rounds,
        )


def without_photos(clock):
    yield clock.row(
        "`--help`", lambda _: clock.text("--help"), lambda said: all(n in said for n in COMMANDS)
    )
    yield clock.row("`keys create`", lambda _: clock.ours("keys", "create"), lambda key: key["key"])
    yield clock.row(
        "`keys list`", lambda _: clock.ours("keys", "list"), lambda keys: keys["total"] == 3
    )


def with_a_folder(clock, photos):
    gallery, count, folder = f"{photos.name}0", photos.count, clock.folder

    def row(command, ours, is_right, peer=None):
        return clock.row(f"`{command}`, {count} photos", ours, is_right, peer, photos.rounds)

    def most(found):
        return LEAST_SHARE * count <= found <= count

    yield row(
        "import",
        lambda n: clock.ours("import", f"{photos.name}{n}", photos.known),
        lambda result: most(result["enrolled"]),
        lambda n: clock.peer("import", f"{photos.name}{n}", photos.known),
    )
    yield row("train", lambda _: clock.ours("train", gallery), lambda m: most(m["image_count"]))
    yield clock.identifying(
        f"{photos.people} photos", gallery, photos.probes, photos.people, photos.rounds
    )
    yield row(
        "export",
        lambda n: clock.ours("export", gallery, folder / f"{photos.name}{n}.zip"),
        lambda result: most(result["images"]),
    )
    yield row(
        "group",
        lambda n: clock.ours("group", photos.known, folder / f"{photos.name}{n}-groups"),
        lambda result: most(sum(len(each["faces"]) for each in result["groups"] if is_pure(each))),
    )
    method = "--method", "ifface-regularized", "--train-per-subject", 2
    yield row(
        "evaluate",
        lambda _: clock.ours("evaluate", photos.known, *method),
        lambda result: result["results"][0]["rank_one"] >= LEAST_SHARE,
    )


def is_pure(group):
    return len({Path(each["file"]).parent for each in group["faces"]}) == 1


def with_one_photo(clock, photos):
    gallery, probes = f"{photos.name}0", sorted(photos.probes.glob("*/*"))
    first = probes[0]
    enlarged = {f"{first.parent.name}/large.jpg": harness.enlarged(first.read_bytes())}
    (large,) = write_folder(clock.folder / "enlarged", enlarged).glob("*/*")
    yield clock.identifying("one photo of 640×480", gallery, first, 1)
    yield clock.identifying("one of 12 megapixels", gallery, large, 1)
    yield clock.row(
        "`enroll`, one photo",
        lambda n: clock.ours("enroll", gallery, probes[n].parent.name, probes[n]),
        lambda result: [image["duplicate"] for image in result["images"]] == [False],
    )


def with_a_clip(clock):
    faces = {f"p{person}/{shot}.pgm": face(person, shot) for person in (0, 1) for shot in range(3)}
    clock.ours("import", "door", write_folder(clock.folder / "door", faces))
    file = clock.folder / "door.mp4"
    file.write_bytes(films.clip(films.standing(0, 40) + films.empty(20) + films.standing(1, 40)))
    yield clock.row(
        "`watch`, a clip of 100 frames",
        lambda _: clock.text("watch", "door", file).splitlines(),
        lambda lines: [json.loads(line)["subject"] for line in lines] == ["p0", "p1"],
    )


def with_the_database(clock):
    """The keys stand for the rest: the tests compare whole databases."""
    folder, keys = clock.folder, clock.ours("keys", "list")
    megabytes = (folder / "data/facespace.db").stat().st_size / 1e6

    def restore(number):
        restored = Server(folder / f"restored{number}")
        restored.run_json("restore", folder / f"{number}.db")
        return restored

    yield clock.row(
        f"`backup`, {megabytes:.0f} MB",
        lambda n: clock.ours("backup", folder / f"{n}.db"),
        lambda result: result["bytes"] > megabytes * 1e6 / 2,
    )
    yield clock.row(
        f"`restore`, {megabytes:.0f} MB",
        restore,
        lambda restored: restored.run_json("keys", "list") == keys,
    )


def rows(folder):
    lfw = dict(list(people(DATA_SETS / "lfw", ENROLLED + 1).items())[:LARGE_PEOPLE])
    small = Photos.of("small", people(DATA_SETS / "gt"), folder, rounds=3)
    large = Photos.of("large", lfw, folder, rounds=1)
    clock = Stopwatch(folder)
    yield from without_photos(clock)
    yield from with_a_folder(clock, small)
    yield from with_one_photo(clock, small)
    yield from with_a_folder(clock, large)
    yield from with_a_clip(clock)
    yield from with_the_database(clock)


def main():
    # As after an install and a first use: the code is compiled, and the networks are rewritten.
    compileall.compile_dir(Path(facespace.__file__).parent, quiet=2)
    NetworkSource(networks_dir()).load()
    with harness.scratch_folder() as folder:
        harness.print_table(["Command", "Facespace", "OpenCV", "Speed ratio"], rows(folder))


if __name__ == "__main__":
    main()
