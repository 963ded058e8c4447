"""The headline figures, through a real server, on the public data sets."""

import random

import pytest

from tests.support.api import Gallery
from tests.support.assets import people
from tests.support.needs import data_set
from tests.support.server import Server

pytestmark = pytest.mark.full

SPLITS = 4


def test_the_papers_methods_reach_their_figures_on_orl(sqlite_server):
    orl = people(data_set("orl"))
    right = {"ifface": 0, "random-subspace": 0}
    for seed in range(SPLITS):
        draw = random.Random(seed)
        photos = {
            name: [f.read_bytes() for f in draw.sample(files, 10)] for name, files in orl.items()
        }
        gallery = Gallery.create(sqlite_server.client, features="pixels", false_match_rate=1)
        for name, own in photos.items():
            gallery.add(name, *own[:5])
        for method in right:
            gallery.train(method)
            right[method] += sum(
                gallery.who(each) == name for name in photos for each in photos[name][5:]
            )
        gallery.delete()
    rank_one = {method: count / (200 * SPLITS) for method, count in right.items()}
    print(rank_one)
    # One split's figure varies by about 2 points, so the mean of four by 1.
    assert rank_one == pytest.approx({"ifface": 0.92, "random-subspace": 0.90}, abs=0.025)


def test_georgia_tech_is_named_before_training_after_it_and_after_a_kill(tmp_path):
    photos = {
        name: [f.read_bytes() for f in files] for name, files in people(data_set("gt")).items()
    }

    def named(gallery):
        answers = [(name, gallery.identify(each)) for name in photos for each in photos[name][3:]]
        right = sum(answer["faces"][0]["subject"] == name for name, answer in answers)
        print(right, "of", len(answers))
        return right >= 19, {answer["model"] for _, answer in answers}

    with Server(tmp_path / "data") as server:
        gallery = Gallery.create(server.client)
        for name, own in photos.items():
            gallery.add(name, *own[:3])
        assert named(gallery) == (True, {None})
        gallery.train()
        assert named(gallery) == (True, {1})
        server.kill()
    with server:
        assert named(gallery.through(server.client)) == (True, {1})
