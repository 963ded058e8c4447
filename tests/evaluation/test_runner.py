import json
import socket
from typing import get_args

import numpy as np
import pytest
from pydantic import ValidationError

from facespace.core.evaluation.protocols import Protocol, Split
from facespace.core.matching.index import GalleryIndex
from facespace.core.methods import METHODS, Method, create
from facespace.core.threshold import PixelComparator
from facespace.errors import CannotTrain, InvalidRequest
from facespace.service.evaluation import EvaluationOptions, evaluate, workers
from facespace.vision import MemoryBudget
from tests.methods.faces import clusters, first_of_each, orl

FEATURES, LABELS = clusters([6] * 12, spread=1.6)


def run(features=FEATURES, labels=LABELS, how=None, **options):
    options = EvaluationOptions(**{"repeats": 2} | options)
    return evaluate(features, labels, PixelComparator(), options, **how or {}).model_dump()


def figures(result):
    return [
        {name: value for name, value in entry.items() if not name.endswith("_seconds")}
        for entry in result["results"]
    ]


@pytest.fixture
def fits(monkeypatch):
    """The method and the features of every fit."""
    seen, fit = [], Method.fit

    def recording(self, features, *args, **kwargs):
        seen.append((self.name, features))
        return fit(self, features, *args, **kwargs)

    monkeypatch.setattr(Method, "fit", recording)
    return seen


def test_by_default_every_method_runs_and_the_result_is_json():
    done = []
    result = run(how={"progress": done.append})
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert [entry["method"] for entry in result["results"]] == ["nearest-mean", *METHODS]
    assert done == [step / 14 for step in range(1, 15)]
    for entry in result["results"]:
        low, high = entry["rank_one_interval"]
        assert (entry["train_per_subject"], entry["subjects"], entry["probes"]) == (3, 12, 72)
        assert 0.3 < low < entry["rank_one"] == entry["cmc"][0] <= high <= entry["cmc"][-1] == 1
        assert entry["train_seconds"] > 0 < entry["search_seconds"]


def test_figures_on_real_faces_are_those_of_the_method_and_of_the_real_index():
    features, labels = orl()
    member, first = labels < 16, first_of_each(labels, 4)
    gallery, probes, strangers = member & first, member & ~first, ~member
    split = Split(*map(np.flatnonzero, (gallery, gallery, probes, strangers)))
    [entry] = run(features, labels, {"split": split}, method="ifface", false_match_rate=0.05)[
        "results"
    ]

    model = create("ifface", {}).fit(features[gallery], labels[gallery])
    ranked = model.predict(features[probes], *model.enroll(features[gallery], labels[gallery]))
    assert entry["rank_one"] == pytest.approx(np.mean(ranked == labels[probes]), abs=1e-6)
    index = GalleryIndex(PixelComparator(), features.shape[1], model)
    index.put(features[gallery], labels[gallery])
    searches = [index.search(row[None], top_k=1, false_match_rate=0.05) for row in features]
    names = np.array([search.matches[0].subject for search in searches])
    named = np.array([name is not None for name in names])
    assert named[probes].sum() > 0
    assert entry["service"] == {
        "threshold": pytest.approx(searches[0].threshold, abs=1e-4),
        "fnir": pytest.approx(np.mean((names != labels)[probes]), abs=1e-6),
        "misnamed": pytest.approx(np.mean((named & (names != labels))[probes]), abs=1e-6),
        "fpir": pytest.approx(np.mean(named[strangers]), abs=1e-6),
        "reason": None,
    }


def test_a_closed_set_gallery_names_every_stranger():
    [entry] = run(method="eigenfaces", protocol="open-set", false_match_rate=1)["results"]
    curve = entry["open_set"]
    assert (entry["service"]["fpir"], entry["service"]["threshold"]) == (1, None)
    assert curve["stranger_probes"] == 72
    assert curve["fpir"][0] == 0.03  # of 36 strangers' images, a lower share is none
    assert curve["fnir"] == sorted(curve["fnir"], reverse=True)
    for missed in (curve["fnir"][-1], entry["service"]["fnir"]):
        assert missed == pytest.approx(1 - entry["rank_one"], abs=1e-5)


@pytest.mark.parametrize("protocol", get_args(Protocol))
def test_labels_that_mean_nothing_score_as_chance(protocol):
    features, labels = clusters([6] * 20, n_features=200, spread=1000)
    result = run(features, labels, protocol=protocol, ensemble_study=False)
    assert max(entry["rank_one"] or 0 for entry in result["results"]) < 0.25


def test_every_method_sees_the_same_splits_and_each_repeat_another(fits):
    run(method=["ifface", "eigenfaces"], protocol="open-set")
    first, second, first_again, second_again = (features.tobytes() for _, features in fits)
    assert first == first_again != second == second_again


def test_a_figure_depends_on_the_seed_and_not_on_what_else_runs():
    alone = figures(run(method="ifface", train_per_subject=2))
    assert figures(run(methods=["eigenfaces", "ifface"], train_per_subject=[2, 1]))[3:] == alone
    assert figures(run(method="ifface", train_per_subject=2, seed=1)) != alone


def test_subjects_with_too_few_images_and_duplicates_are_reported():
    features, labels = clusters([5, 5, 5, 3, 1])
    features[1] = features[0]
    result = run(features, labels, method="nearest-mean", train_per_subject=[1, 3])
    assert [entry["subjects"] for entry in result["results"]] == [4, 3]
    skipped = {each["subject"]: each["image_count"] for each in result["skipped_subjects"]}
    assert skipped == {str(labels[15]): 3, str(labels[18]): 1}
    assert (result["duplicate_images"], result["image_count"]) == (1, 19)


def test_splits_that_a_method_cannot_train_on_are_counted():
    features = FEATURES.copy()
    features[1] = features[0]
    never, sometimes = run(features, method="fisherfaces", train_per_subject=[1, 4], repeats=12)[
        "results"
    ]
    assert never.keys() == sometimes.keys()
    assert (never["rank_one"], never["failed_repeats"]) == (None, 12)
    assert 0 < sometimes["failed_repeats"] < 12
    assert sometimes["probes"] == 24 * (12 - sometimes["failed_repeats"])
    assert "singular" in sometimes["error"]


def test_smaller_fractions_give_weaker_and_more_diverse_members():
    [entry] = run(method="random-subspace", fractions=[0.9, 0.1])["results"]
    small, chosen, large = entry["ensemble"]["by_fraction"]
    assert [small["fraction"], chosen["fraction"], large["fraction"]] == [0.1, 0.25, 0.9]
    assert chosen["rank_one"][-1] == pytest.approx(entry["rank_one"], abs=1e-5)
    assert small["member_spread"]["median"] < large["member_spread"]["median"]
    assert small["diversity"]["disagreement"] > large["diversity"]["disagreement"]


def test_probes_are_sampled_down_to_the_limit():
    [entry] = run(method="ifface", protocol="open-set", max_probes=5)["results"]
    assert (entry["probes"], entry["open_set"]["stranger_probes"]) == (10, 10)


@pytest.mark.parametrize("count", [0, 7, 72])
def test_too_few_images_are_refused_with_the_numbers(count):
    with pytest.raises(InvalidRequest, match="2 people with at least 7 photos, and 0 of"):
        run(FEATURES[:count], LABELS[:count], train_per_subject=6)


def test_what_cannot_fit_in_memory_is_refused_before_any_fit(monkeypatch, fits):
    monkeypatch.setattr(MemoryBudget, "room", lambda _: 10**6)
    with pytest.raises(CannotTrain, match=r"Evaluating .* GB of memory"):
        run()
    assert not fits


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"method": "iface"}, "no method 'iface'"),
        ({"method": []}, "at least 1"),
        ({"method": "ifface", "methods": ["ifface"]}, "not both"),
        ({"method": "ifface", "params": {"members": 3}}, "None of the chosen"),
        ({"params": {"members": 0}}, "from 1 to 1000"),
        ({"train_per_subject": [0]}, "greater than or equal to 1"),
        ({"repeats": True}, "valid integer"),
        ({"repeats": 1001}, "less than or equal to 1000"),
        ({"false_match_rate": float("nan")}, "finite"),
        ({"cluster": "anywhere"}, "Extra inputs"),
    ],
)
def test_bad_options_are_refused(body, message):
    with pytest.raises(ValidationError, match=message):
        EvaluationOptions.model_validate(body)


def test_a_param_goes_to_the_methods_that_have_it():
    options = EvaluationOptions(method=["ifface", "eigenfaces"], params={"keep": 1})
    stored = EvaluationOptions.model_validate(options.model_dump(mode="json"))
    assert [method.params.get("keep") for method in stored.create_methods()] == [None, 1]


SPREAD_REPEATS = {"method": ["ifface", "random-sampling-lda"], "protocol": "open-set"}
SPREAD_MEMBERS = {
    "method": "random-subspace",
    "params": {"subsample": 0.7, "members": 12},
    "repeats": 1,
    "fractions": [],
}


@pytest.mark.parametrize("options", [SPREAD_REPEATS, SPREAD_MEMBERS], ids=["repeats", "members"])
def test_two_processes_give_the_figures_of_one(options):
    assert figures(run(how={"jobs": 2}, **options)) == figures(run(**options))


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster:
        yield cluster


@pytest.mark.full
@pytest.mark.parametrize("options", [SPREAD_REPEATS, SPREAD_MEMBERS], ids=["repeats", "members"])
def test_a_two_worker_cluster_gives_the_figures_of_one_process(cluster, options):
    def tasks_run():
        with cluster.get_client() as client:
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_run()
    spread = run(how={"cluster": cluster.scheduler_address}, **options)
    assert tasks_run() >= before + 2
    assert figures(spread) == figures(run(**options))


@pytest.mark.full
def test_a_cluster_that_does_not_answer_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and never listens
        with pytest.raises(InvalidRequest, match="No Dask scheduler answered"):
            run(how={"cluster": f"tcp://127.0.0.1:{ours.getsockname()[1]}"})


def test_the_rates_of_groups_differ_and_add_up_to_those_of_everyone():
    features, labels = orl()
    noisy = labels % 2 == 0
    features = features + noisy[:, None] * np.random.default_rng(0).normal(0, 40, features.shape)
    groups = {"noisy": np.flatnonzero(noisy), "clean": np.flatnonzero(~noisy), "empty": []}
    options = {"method": "nearest-mean", "protocol": "open-set", "false_match_rate": 0.2}
    [entry] = run(features.astype(np.float32), labels, {"groups": groups}, **options)["results"]

    noisy, clean, empty = entry["groups"]
    assert noisy["fnir"] > clean["fnir"] + 0.2
    assert (empty["fnir"], empty["fpir"], empty["member_tries"]) == (None, None, 0)
    for rate, tries in (("fnir", "member_tries"), ("fpir", "stranger_tries")):
        pooled = np.average([noisy[rate], clean[rate]], weights=[noisy[tries], clean[tries]])
        assert pooled == pytest.approx(entry["service"][rate], abs=1e-5)
