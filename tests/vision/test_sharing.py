"""How parallel reads share cores."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from facespace.vision.cores import Cores


def test_a_second_core_is_spare_only_while_photos_come_alone():
    cores = Cores()

    def spare_for_another_photo():
        with cores.working():
            return cores.spare

    with cores.working(), ThreadPoolExecutor(1) as pool:
        assert cores.spare
        with cores.working():  # a step within the same photo
            assert cores.spare
        assert not pool.submit(spare_for_another_photo).result()
    assert not cores.spare


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_count_of_cores_follows_affinity():
    script = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from facespace.vision import core_count
print(core_count())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "1"


def test_a_second_core_is_given_up_when_the_system_does_not_grant_it():
    cores = Cores()
    cores.record(cpu_seconds=0.19, wall_seconds=0.1)
    assert cores.spare
    cores.record(cpu_seconds=0.1, wall_seconds=0.1)
    assert not cores.spare
