"""What a test needs beyond Python. Where it is missing the test skips, but in CI it fails."""

import os

import pytest

from tests.support.assets import DATA_SETS


def need(present, reason):
    assert not os.environ.get("QUICK_TESTS"), f"Mark this test `full`, as it {reason}."
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def data_set(name):
    folder = DATA_SETS / name
    need(folder.is_dir(), f"needs the {name} data set; see docs/development.md")
    return folder
