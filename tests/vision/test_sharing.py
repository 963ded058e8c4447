"""How parallel reads share memory and cores."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image, ImageFile

from facespace.vision.cores import Cores
from facespace.vision.memory import MemoryBudget
from tests.vision.pictures import saved


def test_small_reservations_run_together():
    budget, both_inside = MemoryBudget(10), threading.Barrier(2, timeout=10)

    def work(_):
        with budget.reserve(5):
            return both_inside.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(work, range(2))) == [0, 1]


def test_large_images_are_decoded_one_at_a_time(pixels, monkeypatch):
    data = saved(Image.new("L", (5000, 5000)))
    load, inside, most = ImageFile.ImageFile.load, set(), []

    def watched(image):
        if image.tile:
            inside.add(id(image))
            most.append(len(inside))
            time.sleep(0.05)
            inside.remove(id(image))
        return load(image)

    monkeypatch.setattr(ImageFile.ImageFile, "load", watched)
    with ThreadPoolExecutor(3) as pool:
        assert [reading.width for reading in pool.map(pixels.read, [data] * 3)] == [5000] * 3
    assert most == [1, 1, 1]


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
