import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from facespace import estimators
from facespace.core.methods import METHODS
from facespace.core.methods.ensemble import Ensemble
from facespace.errors import CannotTrain
from tests.methods.faces import clusters, first_of_each, orl
from tests.support.assets import ROOT


@pytest.fixture(params=METHODS.values())
def estimator(request):
    return getattr(estimators, f"{request.param.__name__}Classifier")()


@pytest.mark.filterwarnings("ignore:The paper's rule", "ignore:Skipping check check_array_api")
def test_passes_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("kind", ["pixels", "embedding"])
def test_answers_as_its_method_does(estimator, kind):
    features, labels = clusters([6] * 12, spread=1.5, kind=kind)
    known = first_of_each(labels, 3)
    gallery = features[known], labels[known]
    model = estimator.method().fit(*gallery, kind=kind)
    estimator.set_params(kind=kind).fit(*gallery)
    assert estimator.model_.params == model.params
    expected = model.predict(features, *model.enroll(*gallery))
    np.testing.assert_array_equal(estimator.predict(features), expected)
    assert hasattr(estimator, "transform") != isinstance(model, Ensemble)
    if hasattr(estimator, "transform"):
        np.testing.assert_array_equal(estimator.transform(features), model.transform(features))


def test_cross_validates_on_real_faces_with_names(estimator):
    features, labels = orl()
    names = pd.Series([f"person {label}" for label in labels])
    assert cross_val_score(estimator, pd.DataFrame(features), names, cv=2).mean() > 0.7


def test_a_grid_search_in_a_pipeline_finds_the_better_setting():
    pipeline = make_pipeline(StandardScaler(), estimators.IFFaceClassifier())
    grid = {"iffaceclassifier__components": np.array([1, 10])}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*clusters([6] * 12))
    assert search.best_estimator_[-1].model_.dimensions == 10


def test_a_transformer_names_its_columns():
    eigenfaces = estimators.EigenfacesClassifier(keep=0.001).set_output(transform="pandas")
    columns = eigenfaces.fit_transform(*clusters([3] * 4)).columns
    assert list(columns) == ["eigenfacesclassifier0", "eigenfacesclassifier1"]


def test_a_bad_parameter_is_refused_by_the_fit():
    with pytest.raises(ValueError, match="members must be"):
        clone(estimators.RandomSubspaceClassifier(members=0)).fit(*clusters([3] * 4))


def test_ifface_leaves_the_papers_rule_only_by_default_and_with_a_warning():
    noise = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    with pytest.warns(UserWarning, match="selects no axis"):
        assert estimators.IFFaceClassifier().fit(*noise).model_.params["selection_ratio"] == 0
    with pytest.raises(CannotTrain, match="selects none"):
        estimators.IFFaceClassifier(selection_ratio=1).fit(*noise)


def test_the_manuals_examples_run():
    features, labels = orl()
    held_out = np.arange(len(labels)) % 5 == 0
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/evaluation.md").read_text("utf-8"), re.S
    )
    assert len(blocks) == 2
    for block in blocks:
        names = {"features": features[~held_out], "labels": labels[~held_out]}
        names["probes"] = features[held_out]
        exec(block, names)
        assert np.mean(names["names"] == labels[held_out]) > 0.8
