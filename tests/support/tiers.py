"""`--quick` runs every feature on SQLite. It leaves out what is slow, or needs more than Python."""

from pathlib import Path

import pytest

# Their modules import packages that only `make test-all` installs.
_FULL_FOLDERS = {Path(__file__).parents[1] / name for name in ("clients", "console")}


def full(*values):
    """One case of a parametrized test that the quick tier leaves out."""
    return pytest.param(*values, marks=pytest.mark.full)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests marked `full`")


def pytest_ignore_collect(collection_path, config):
    return (config.option.quick and collection_path in _FULL_FOLDERS) or None


def pytest_collection_modifyitems(config, items):
    if config.option.quick:
        config.hook.pytest_deselected(items=[each for each in items if _is_full(each)])
        items[:] = [each for each in items if not _is_full(each)]


@pytest.fixture(scope="session", autouse=True)
def _tier(request):
    """Keeps the quick tier from coming to need something that only some machines have."""
    with pytest.MonkeyPatch.context() as patch:
        if request.config.option.quick:
            patch.setenv("QUICK_TESTS", "true")
        yield


def _is_full(item):
    on_postgres = hasattr(item, "callspec") and item.callspec.params.get("backend") == "postgres"
    return on_postgres or "postgres_cluster" in item.fixturenames or item.get_closest_marker("full")
