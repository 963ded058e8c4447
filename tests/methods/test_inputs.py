"""What people pass from a notebook, to every method and each of its entry points."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from facespace.core.methods import METHODS
from facespace.core.methods.nearest_mean import NearestMean
from tests.methods.faces import clusters

pytestmark = pytest.mark.filterwarnings("error")

FEATURES, NUMBERS = clusters([4] * 6, n_features=12)
NAMES = [f"person {number}" for number in NUMBERS]


@pytest.fixture(scope="module", params=[*METHODS.values(), NearestMean])
def model(request):
    return request.param().fit(FEATURES, NAMES)


def with_value(value):
    rows = FEATURES.tolist()
    rows[5][3] = value
    return rows


def calls(model):
    gallery = model.enroll(FEATURES, NAMES)
    return [
        model.transform,
        model.templates,
        lambda rows: model.enroll(rows, NAMES),
        lambda rows: model.compare(rows, *gallery),
        lambda rows: model.predict(rows, *gallery),
    ]


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (FEATURES.tolist(), tuple(NAMES)),
        (list(FEATURES), np.array(NAMES)),
        (np.asfortranarray(FEATURES, np.float64), pd.Categorical(NAMES)),
        (pd.DataFrame(FEATURES, index=range(99, 75, -1)), pd.Series(NAMES, range(99, 75, -1))),
        (pd.DataFrame(FEATURES).astype("Float32"), pd.Series(NAMES, dtype="string")),
    ],
)
def test_lists_and_data_frames_give_what_arrays_do(model, rows, labels):
    other = type(model)().fit(rows, labels)
    templates, owners = other.enroll(rows, labels)
    expected = model.compare(FEATURES, *model.enroll(FEATURES, NAMES))
    np.testing.assert_allclose(
        other.compare(rows, templates, owners), expected, atol=0.1, rtol=1e-3
    )
    assert other.predict(rows, templates.tolist(), list(owners)).tolist() == NAMES


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        *((with_value(each), "Row 5 .* NaN") for each in [np.nan, None, -np.inf, 1e30, 1e300]),
        (FEATURES[0], r"2-D.*\(12,\).*reshape"),
        (FEATURES.reshape(24, 3, 4), "2-D"),
        (3.0, "2-D"),
        (with_value("tall"), "real numbers"),
        (with_value(1j), "real numbers"),
        (with_value(pd.NA), "real numbers"),
        (with_value([1, 2]), "real numbers"),
        (csr_array(FEATURES), "dense"),
    ],
)
def test_bad_features_are_refused_with_the_cause(model, rows, cause):
    for call in [*calls(model), lambda rows: type(model)().fit(rows, NAMES)]:
        with pytest.raises(ValueError, match=cause):
            call(rows)


@pytest.mark.parametrize("width", [1, 11])
def test_another_number_of_columns_is_refused_and_not_broadcast(model, width):
    for call in calls(model):
        with pytest.raises(ValueError, match=f"{width} columns.* 12"):
            call(FEATURES[:, :width])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (NAMES[1:], "24 rows"),
        (pd.DataFrame(NAMES), "1-D"),
        ([None, *NAMES[1:]], "missing"),
        ([np.nan, *NAMES[1:]], "missing"),
        ([np.nan, *NUMBERS[1:]], "missing"),
        ([None] * 24, "missing"),
        (pd.Series([None, *NAMES[1:]], dtype="string"), "missing"),
        ([7, *NAMES[1:]], "mixed"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(model, labels, cause):
    for call in [model.enroll, type(model)().fit]:
        with pytest.raises(ValueError, match=cause):
            call(FEATURES, labels)


def test_a_broken_gallery_names_nobody(model):
    templates, owners = model.enroll(FEATURES, NAMES)
    for gallery, cause in [
        ((templates, owners[1:]), "owners"),
        ((templates[0], owners), "2-D"),
        ((templates * np.nan, owners), "finite"),
        (model.enroll(FEATURES[:0], []), "no templates"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict(FEATURES, *gallery)


def test_a_misspelt_kind_is_refused(model):
    with pytest.raises(ValueError, match="'embeddings'"):
        type(model)().fit(FEATURES, NAMES, kind="embeddings")
