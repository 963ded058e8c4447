import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facespace.core.methods import DEFAULT_METHOD, METHODS, create
from facespace.errors import CannotTrain, InvalidParams
from tests.methods.faces import clusters

DEFAULTS = {
    "ifface": {"components": None, "selection_ratio": 1},
    "ifface-regularized": {"shrinkage": None, "components": None},
    "random-subspace": {
        "members": 100,
        "fraction": 0.25,
        "keep": 0.6,
        "drop_first": 0,
        "combine": "mean",
        "subsample": 1,
        "seed": 0,
    },
    "random-sampling-lda": {"members": 20, "fixed": 50, "random": 50, "combine": "mean", "seed": 0},
    "eigenfaces": {"keep": 0.6, "drop_first": 0, "metric": "mahcosine"},
    "fisherfaces": {"pca_components": None, "components": None},
}


def test_the_methods_and_their_defaults_are_the_published_ones():
    assert DEFAULT_METHOD == "ifface-regularized"
    assert {name: create(name, {}).params for name in METHODS} == DEFAULTS
    for name, method in METHODS.items():
        described = json.loads(json.dumps(method.describe()))
        assert {each["name"]: each["default"] for each in described["params"]} == DEFAULTS[name]


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("iface", {}, "no method 'iface'. Use one of ifface"),
        ("ifface", {"members": 3}, "no parameter 'members'. It takes components"),
        ("ifface", {"self": 3}, "no parameter 'self'"),
        ("ifface", {"components": 0}, "whole number from 1"),
        ("ifface", {"components": 2.5}, "whole number"),
        ("ifface", {"components": True}, "not True"),
        ("ifface", {"components": "3"}, "not '3'"),
        ("ifface", {"components": 10**5000}, "that large"),
        ("ifface", {"selection_ratio": float("nan")}, "not nan"),
        ("ifface", {"selection_ratio": float("inf")}, "not inf"),
        ("ifface", {"selection_ratio": None}, "not None"),
        ("random-subspace", {"members": 1001}, "1 to 1000"),
        ("random-subspace", {"fraction": 0}, "fraction"),
        ("random-subspace", {"combine": ["vote"]}, "'mean' or 'vote'"),
        ("random-sampling-lda", {"fixed": 0, "random": 1}, "two directions"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_names_what_is_wrong(name, params, message):
    with pytest.raises(InvalidParams, match=message):
        create(name, params)


@pytest.mark.parametrize("name", METHODS)
def test_every_limit_that_is_described_can_be_used(name):
    features, labels = clusters([4] * 5, n_features=12)
    trained = 0
    for param in METHODS[name].describe()["params"]:
        for value in param["choices"] or (param["minimum"], param["maximum"]):
            method = create(name, {param["name"]: value})
            assert method.memory_needed(20, 5, 12) < 2**28
            with contextlib.suppress(CannotTrain):
                trained += method.fit(features, labels).dimensions > 0
    assert trained >= 3


@given(
    name=st.sampled_from(sorted(METHODS)),
    place=st.integers(0, 6),
    value=st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.none()),
)
def test_any_value_is_refused_or_kept_as_json(name, place, value):
    names = list(DEFAULTS[name])
    param = names[place % len(names)]
    with contextlib.suppress(InvalidParams):
        kept = json.loads(json.dumps(create(name, {param: value}).params, allow_nan=False))
        assert kept[param] == value
