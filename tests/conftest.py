import gc
import os

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Test processes already fill the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Python's images set this, and each server and command of the tests would then compile Facespace.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

pytest_plugins = ["tests.support.fixtures", "tests.support.embedders", "tests.support.tiers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item, nextitem):
    """A test that turns warnings into errors must not fail for what an earlier one left open."""
    outcome = yield
    if nextitem and _is_strict(nextitem) and not _is_strict(item):
        gc.collect()
    return outcome


def _is_strict(item):
    return any("error" in mark.args for mark in item.iter_markers("filterwarnings"))
