import os

from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Test processes already fill the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Python's images set this, and each server and command of the tests would then compile Facespace.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

pytest_plugins = ["tests.support.fixtures", "tests.support.embedders", "tests.support.tiers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
