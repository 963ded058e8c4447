"""A large gallery, which holds its templates as bytes, answers as an exact scan does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facespace.core.arrays import unit_rows
from facespace.core.matching.codes import CodeTable
from facespace.core.matching.index import GalleryIndex
from facespace.core.matching.templates import COMPACT_FROM
from facespace.core.methods import create
from facespace.service.runtime.spaces import SFACE
from facespace.vision import byte_scan

WIDTH = 128


def photos(people, random):
    return unit_rows(people + 0.7 * random.standard_normal(people.shape, np.float32))


def test_the_scan_is_exact_at_the_largest_values():
    matrix = np.tile(np.array([127, -127, 0, 5], np.int8), (512, 300))
    vector = np.full(512, 126, np.uint8)
    assert np.array_equal(byte_scan(vector, matrix), vector.astype(int) @ matrix)


@given(
    seed=st.integers(0, 2**32),
    width=st.sampled_from([2, 17, 128, 512]),
    shared=st.sampled_from([0, 3, 100]),
    count=st.sampled_from([1, 3, 50]),
)
def test_no_template_that_ranks_high_is_missed(seed, width, shared, count):
    random = np.random.default_rng(seed)
    spiky = random.standard_normal((3001, width)) ** 3 + shared * random.standard_normal(width)
    point, *templates = unit_rows(spiky).astype(np.float32)
    table, templates = CodeTable(width, byte_scan), np.array(templates)
    table.append(templates, np.arange(3000))
    for gone in range(0, 300, 7):
        table.erase(gone)
    best = table.owners[np.argsort(-templates[table.owners] @ point)[:count]]
    assert set(best) <= set(table.contenders(point, count))


@pytest.mark.parametrize("method", [None, "ifface-regularized", "ifface"])
def test_a_gallery_that_grows_large_keeps_its_answers(method):
    random, size = np.random.default_rng(0), COMPACT_FROM + 500
    people = random.standard_normal((size, WIDTH), np.float32)
    owners = np.repeat(np.arange(size), 2)
    enrolled = photos(people[owners], random)
    model = method and create(method, {}).fit(enrolled[:2000], owners[:2000], kind="embedding")
    scans = []

    def counted(vector, matrix):
        scans.append(matrix.shape)
        return byte_scan(vector, matrix)

    def searched(held, scan):
        index = GalleryIndex(SFACE, WIDTH, model, scan)
        for part in (slice(6000), slice(6000, None)):
            index.put(held[part], owners[part])
        index.remove(range(10))
        return index.search(probes, top_k=2, false_match_rate=0.003).matches

    strangers = random.standard_normal((20, WIDTH), np.float32)
    probes = photos(np.vstack([people[:20], people[-20:], strangers]), random)
    found, unrounded = searched(enrolled, counted), searched(enrolled, None)
    assert len(scans) == (0 if method == "ifface" else len(probes))
    assert [match.subject for match in found] == [match.subject for match in unrounded]
    assert sum(match.subject is not None for match in found) >= 20
    # Half precision can swap two candidates that all but tie. The scan itself swaps none.
    exact = searched(enrolled.astype(np.float16), None)
    for ours, same, near in zip(found, exact, unrounded, strict=True):
        assert [c.subject for c in ours.candidates] == [c.subject for c in same.candidates]
        assert ours.score == pytest.approx(same.score, abs=1e-6)
        assert ours.score == pytest.approx(near.score, abs=1e-4)
