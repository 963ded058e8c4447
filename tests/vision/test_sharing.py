"""How parallel reads share cores."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from facespace.vision import cores as module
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


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(module, "core_count", lambda: 3)
    return Cores()


@pytest.mark.parametrize("count", [0, 1, 2, 3, 50])
def test_shared_work_is_done_once_and_comes_back_in_order(three_cores, count):
    done = []

    def square(number):
        done.append(number)
        return number**2

    assert three_cores.map(square, range(count)) == [number**2 for number in range(count)]
    assert sorted(done) == list(range(count))


def test_each_idle_core_takes_a_share_and_no_run_takes_a_second_thread(three_cores):
    all_at_once = threading.Barrier(3, timeout=60)

    def work(_):
        all_at_once.wait()
        return three_cores.spare, three_cores.map(lambda _: threading.get_ident(), range(9))

    with three_cores.working():
        spare, inner_threads = zip(*three_cores.map(work, range(3)), strict=True)
        assert three_cores.spare
    assert not any(spare)
    assert [len(set(threads)) for threads in inner_threads] == [1, 1, 1]


def test_a_failure_is_raised_only_once_the_helpers_have_finished(three_cores):
    begun, failed, finished = threading.Event(), threading.Event(), []

    def work(item):
        if item == "slow":
            begun.set()
            failed.wait(60)
            time.sleep(0.05)
            finished.append(item)
        else:
            begun.wait(60)
            failed.set()
            raise KeyError(item)

    with pytest.raises(KeyError):
        three_cores.map(work, ["slow", "bad"])
    assert finished == ["slow"]
    assert three_cores.spare
