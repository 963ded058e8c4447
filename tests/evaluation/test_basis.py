import io

import numpy as np
import pytest
from PIL import Image

from facespace.core.methods import METHODS, create
from facespace.errors import InvalidRequest
from facespace.service.models.basis import basis_png
from tests.methods.faces import clusters, orl


@pytest.mark.parametrize("name", METHODS)
def test_tiles_are_the_directions_in_reading_order(name):
    model = create(name, {}).fit(*orl())
    sheet = np.asarray(Image.open(io.BytesIO(basis_png(model, 46, 56, 5))))
    assert sheet.shape == (2 * 58 - 2, 3 * 48 - 2)
    fifth = sheet[58:, 48 : 48 + 46]
    assert abs(np.corrcoef(fifth.ravel(), model.basis(5)[4])[0, 1]) > 0.99


def test_a_small_model_shows_what_it_has():
    model = create("ifface", {}).fit(*clusters([3, 3]))
    assert Image.open(io.BytesIO(basis_png(model, 6, 10, 16))).size == (6, 10)


def test_a_model_that_learned_nothing_says_so():
    model = create("ifface-regularized", {}).fit(*clusters([1, 1]))
    with pytest.raises(InvalidRequest, match="no basis"):
        basis_png(model, 6, 10, 16)
