"""What a lab needs beyond the tables: embedders side by side, raw scores, and arrays."""

import numpy as np
import pytest
from PIL import Image

from facespace.cli.services import loaded_space
from facespace.datasets import load_folder
from facespace.service.evaluation.photos import read_with_each
from facespace.vision import Preparation
from tests.support.assets import networks_dir
from tests.support.embedders import linked_folder
from tests.support.photos import blank, face, write_folder
from tests.support.server import Server


def test_a_folder_becomes_x_and_y(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESPACE_NETWORKS_DIR", str(networks_dir()))
    write_folder(tmp_path, {"Ada/1.pgm": face(0), "Ada/2.pgm": face(0, 1), "Bo/1.pgm": face(1)})
    pixels, names = load_folder(str(tmp_path))
    assert names.tolist() == ["Ada", "Ada", "Bo"]
    assert np.array_equal(pixels[2].reshape(112, 92), Image.open(tmp_path / "Bo/1.pgm"))
    assert load_folder(tmp_path, width=23, height=28)[0].shape == (3, 23 * 28)

    write_folder(tmp_path, {"Bo/wall.png": blank()})
    with pytest.warns(UserWarning, match=r"1 failed to enroll, such as .*wall.png"):
        (ada, again, bo), _ = load_folder(tmp_path, "embedding")
    assert ada @ ada == pytest.approx(1)
    assert ada @ again > ada @ bo
    with pytest.raises(ValueError, match="are for pixels"):
        load_folder(tmp_path, "embedding", width=23)


def test_a_photo_that_one_embedder_refuses_is_left_out_for_all(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESPACE_NETWORKS_DIR", str(networks_dir()))
    files = {"Ada/1.pgm": face(0), "Ada/2.png": blank(), "Bo/1.jpg": b"no", "Bo/2.pgm": face(1)}
    extractors = [loaded_space(preparation, None)[1] for preparation in (Preparation(), None)]
    both = read_with_each([write_folder(tmp_path, files)], extractors, lambda _: None, 1, None)
    for photos, width in zip(both, (92 * 112, 128), strict=True):
        assert (photos.features.shape, photos.paths) == ((2, width), ["Ada/1.pgm", "Bo/2.pgm"])
        assert [each.file[-5:] for each in photos.failures] == ["2.png", "1.jpg"]
    assert np.array_equal(both[0].features[1].reshape(112, 92), Image.open(tmp_path / "Bo/2.pgm"))


@pytest.mark.full
def test_embedders_are_compared_on_the_same_photos_and_their_scores_written(wide, tmp_path):
    commands = Server(tmp_path / "data")
    commands.run_json("restore", wide.backup)
    folder = linked_folder(tmp_path / "faces", dict(list(wide.members.items())[:12]))
    files = "--scores", tmp_path / "scores.npz", "--report", tmp_path / "report.html"
    common = "evaluate", folder, "--protocol=open-set", "--jobs=1", "--embedder=wide"
    result = commands.run_json(*common, "--embedder=sface", "--embedder=Wide", *files)

    assert [each["embedder"] for each in result["results"]] == ["wide", "sface"]
    assert result["results"][0]["probes"] == result["results"][1]["probes"]
    with np.load(tmp_path / "scores.npz") as saved:
        assert set(saved) == {"files", "labels", "wide", "sface"}
        assert [each.split("/")[-2] for each in saved["files"]] == saved["labels"].tolist()
        pairs = np.triu_indices(result["image_count"], 1)
        same = (saved["labels"][:, None] == saved["labels"])[pairs]
        for each in result["verification"]:
            scores, rate = saved[each["embedder"]][pairs], each["equal_error_rate"]
            missed = np.mean(scores[same] <= np.quantile(scores[~same], 1 - rate))
            assert (each["genuine_pairs"], missed) == (same.sum(), pytest.approx(rate, abs=0.01))
    report = (tmp_path / "report.html").read_text()
    assert report.count("<img") == 3  # CMC, the open set and DET, each with both embedders
    assert "wide: nearest-mean" in report
