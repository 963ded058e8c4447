"""`facespace evaluate`, as a real process on real faces."""

import json
import os
import shutil
import subprocess

import pytest
from PIL import Image

from tests.support.assets import faces_dir, networks_dir, people
from tests.support.needs import data_set
from tests.support.server import FACESPACE

QUICK = "--features=pixels", "--method=ifface", "--jobs=1"
AWKWARD_NAME = "[bold]<img src=x> :smile: \x1b[2J"


@pytest.fixture
def command(tmp_path):
    """Runs in an empty folder, where evaluation must leave no database."""
    (workdir := tmp_path / "workdir").mkdir()
    environment = os.environ | {"FACESPACE_NETWORKS_DIR": str(networks_dir())}

    def run(*arguments):
        line = [*FACESPACE, "evaluate", *map(str, arguments)]
        return subprocess.run(line, cwd=workdir, env=environment, capture_output=True, text=True)

    yield run
    assert not list(workdir.iterdir())


def result_of(process):
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def copy_faces(root, subjects=slice(5), images=slice(6)):
    for name, files in list(people(faces_dir(), 6).items())[subjects]:
        (root / name).mkdir(parents=True)
        for file in files[images]:
            shutil.copy(file, root / name)
    return root


@pytest.mark.full
def test_a_folder_as_people_keep_it_gives_the_figures_of_a_clean_one(command, tmp_path):
    clean = copy_faces(tmp_path / "clean")
    for file in clean.glob("*/*"):
        folder = tmp_path / "messy" / "My photos" / file.parent.name / "album"
        folder.mkdir(parents=True, exist_ok=True)
        Image.open(file).save(folder / file.stem, "GIF")
        for litter in (folder / "Thumbs.db", folder / f"._{file.stem}", folder.parent / "README"):
            litter.write_text("litter")

    results = [result_of(command(tmp_path / name, *QUICK, "--json")) for name in ("clean", "messy")]

    for result in results:
        del result["results"][0]["train_seconds"], result["results"][0]["search_seconds"]
    assert results[0] == results[1]
    assert results[0]["results"][0]["rank_one"] > 0.8
    assert (results[0]["image_count"], results[0]["failed_to_enroll"]) == (30, [])


def test_a_depth_chooses_the_level_that_names_the_subjects(command, tmp_path):
    copy_faces(tmp_path / "teams" / "Red", slice(2))
    copy_faces(tmp_path / "teams" / "Blue", slice(2, 5))
    result = result_of(command(tmp_path / "teams", *QUICK, "--depth=2", "--json"))
    assert result["subject_count"] == 5
    assert "lies above level 4" in command(tmp_path / "teams", *QUICK, "--depth=4").stderr


@pytest.mark.full
def test_what_was_left_out_is_named_as_plain_text(command, tmp_path):
    root = copy_faces(tmp_path / "people")
    (root / AWKWARD_NAME).mkdir()
    shutil.copy(next(root.glob("s*/*")), root / AWKWARD_NAME)
    (root / "Broken").mkdir()
    (root / "Broken" / os.fsdecode(b"caf\xe9.jpg")).write_text("not a photo")

    process = command(root, *QUICK, "--train-per-subject=1-2,4", "--report", tmp_path / "r.html")

    assert process.returncode == 0, process.stderr
    assert "Broken (0)\n  [bold]<img src=x> :smile: \ufffd[2J (1)" in process.stdout
    assert "Broken/caf\ufffd.jpg (unsupported_image)" in process.stdout
    assert "1 duplicate photo" in process.stdout
    rows = [line.split() for line in process.stdout.splitlines() if line.startswith("ifface")]
    assert [row[1] for row in rows[:3]] == ["1", "2", "4"]
    assert "Evaluating" in process.stderr
    assert "[bold]&lt;img src=x&gt;" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_embeddings_are_the_default_and_a_photo_with_no_face_fails_to_enroll(command, tmp_path):
    root = copy_faces(tmp_path / "people", slice(6), slice(4))
    Image.new("RGB", (200, 200), "grey").save(next(root.iterdir()) / "wall.png")
    options = "--method=nearest-mean", "--protocol=open-set", "--jobs=1"
    result = result_of(command(root, *options, "--json"))
    [entry] = result["results"]
    assert result["features"] == "embedding"
    assert "no_face" in [failure["code"] for failure in result["failed_to_enroll"]]
    assert entry["rank_one"] > 0.95
    assert max(entry["service"]["fnir"], entry["service"]["fpir"]) < 0.25


def test_training_gallery_and_probes_may_be_three_folders(command, tmp_path):
    gallery = copy_faces(tmp_path / "gallery", slice(4), slice(2))
    probes = copy_faces(tmp_path / "probes", slice(1, 6), slice(2, 5))
    training = copy_faces(tmp_path / "training", slice(6, 16))
    for folder in probes.iterdir():
        folder.rename(folder.with_name(folder.name.upper()))
    sets = gallery, "--probes", probes, "--training", training
    method = "--features=pixels", "--method=eigenfaces", "--param=keep=1", "--param=metric=l2"
    [entry] = result_of(command(*sets, *method, "--json"))["results"]
    assert (entry["subjects"], entry["probes"], entry["open_set"]["stranger_probes"]) == (4, 9, 6)
    assert entry["dimensions"] == 59
    assert entry["rank_one"] > 0.7


@pytest.mark.full
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method=iface"], "There is no method 'iface'"),
        (["--method=ifface", "--param=members=3"], "None of the chosen methods"),
        (["--repeats=0"], "--repeats: Input should be greater than or equal to 1"),
        (["--train-per-subject=0"], "--train-per-subject: Input should be greater"),
        (["--train-per-subject=3-1"], "takes 5, or 1,3,5"),
        (["--equalize"], "--equalize needs --features pixels"),
        (["--report=missing/r.html"], "No report can be written"),
        (["--probes", "."], "probes would be trained on"),
        (["--probes=other", "--repeats=3"], "Leave out --repeats"),
        (["--features=pixels"], "holds no photos"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_mistake_ends_with_one_line_that_names_it(command, arguments, message):
    process = command(".", *arguments)
    assert process.returncode == 1
    assert message in process.stderr.splitlines()[-1]
    assert "Traceback" not in process.stderr


@pytest.mark.full
def test_orl_gives_the_reference_figures(command):
    reference = {
        "ifface": 0.917,
        "ifface-regularized": 0.960,
        "random-subspace": 0.904,
        "random-sampling-lda": 0.964,
        "eigenfaces": 0.907,
        "fisherfaces": 0.921,
    }
    options = "--features=pixels", "--train-per-subject=5", "--repeats=10", "--json"
    quick = "--no-ensemble-study", "--false-match-rate=1", "--jobs=1"
    results = result_of(command(data_set("orl"), *options, *quick))["results"]
    found = {entry["method"]: entry["rank_one"] for entry in results[1:]}
    assert found == pytest.approx(reference, abs=0.02)


@pytest.mark.full
def test_yales_identical_files_are_found_and_defeat_fisherfaces(command):
    options = "--method=fisherfaces", "--train-per-subject=8", "--repeats=5", "--json"
    result = result_of(command(data_set("yale"), *QUICK, *options))
    assert (result["image_count"], result["duplicate_images"]) == (165, 9)
    assert [entry["failed_repeats"] for entry in result["results"]] == [0, 5]


@pytest.mark.full
def test_each_group_gets_its_rates_and_the_tries_behind_them(command, tmp_path):
    folder = copy_faces(tmp_path / "faces", slice(8))
    first, *rest = sorted(person.name for person in folder.iterdir())
    rows = [f"{first},{AWKWARD_NAME}", *(f"{name},Rest" for name in rest), "nobody,Rest"]
    (groups := tmp_path / "groups.csv").write_text("\n".join(["subject,group", *rows]))
    options = folder, "--method=nearest-mean", "--jobs=1", "--groups", groups

    result = result_of(command(*options, "--json"))
    shown = command(*options, "--report", tmp_path / "report.html").stdout

    (entry,) = result["results"]
    one, others = entry["groups"]
    assert (result["protocol"], result["unmatched_in_groups"]) == ("open-set", ["nobody"])
    assert (one["members"], one["strangers"], others["members"], others["strangers"]) == (
        1,
        1,
        7,
        7,
    )
    assert one["member_tries"] + others["member_tries"] == entry["probes"] == 10 * 4 * 3
    assert one["stranger_tries"] + others["stranger_tries"] == 10 * 4 * 6
    assert f"{others['member_tries']} by 7" in shown
    assert "\x1b" not in shown
    assert "<img src=x>" not in (tmp_path / "report.html").read_text()
