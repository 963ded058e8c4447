"""The memory budget. `benchmarks.memory` checks its estimates against measured peaks."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image, ImageFile

from facespace.errors import ExceedsMemory, MemoryBusy, NoFace
from facespace.service.runtime.memory import require_memory
from facespace.vision import MemoryBudget, PixelExtractor, Preparation, map_in_threads, patiently
from facespace.vision.budget import MB, Reservation
from facespace.vision.containers import cpu_quota, find_container
from facespace.vision.images.decode import DecodedPhoto
from facespace.vision.memory import private_bytes, release_freed_memory
from tests.vision.pictures import deep, saved, scene
from tests.vision.test_bad_files import claiming


def leaving(megabytes, container=None, *, serving=True):
    """A budget with about so much room, whatever this process holds already."""
    release_freed_memory()
    total = private_bytes() + (megabytes + 44) * MB
    budget = MemoryBudget(total, container, serving=serving, patience=0.2)
    budget.body_bytes = 0
    budget.settle()
    return budget


def lay_out(root, group, files):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": group, **named}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("group", "files", "limit"),
    [
        ("0::/", {"memory.max": "5000"}, 5000),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "7000"}, 7000),
        ("4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": "9000"}, 9000),
        ("0::/", {"memory.max": "max"}, psutil.virtual_memory().total),
    ],
)
def test_the_limit_follows_the_container_or_the_machine(tmp_path, group, files, limit):
    lay_out(tmp_path, group, files)
    assert MemoryBudget(None, find_container(tmp_path)).total_bytes == limit


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/a.slice/b.service", {"a.slice/b.service/cpu.max": "50000 100000"}, 0.5),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "30000 10000"}, 3),
        ("1:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": 200, "cpu/a/cpu.cfs_period_us": 100}, 2),
        ("1:cpu:/a", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, float("inf")),
        ("0::/", {}, float("inf")),
    ],
)
def test_the_cpu_quota_is_that_of_a_container_or_of_a_unit(tmp_path, group, files, cores):
    lay_out(tmp_path, group, files)
    assert cpu_quota(tmp_path) == cores


@pytest.mark.parametrize(
    ("group", "limit", "stat"),
    [
        ("0::/", "memory.max", "anon 600\nfile 9100\nshmem 100\nslab_reclaimable 50"),
        (
            "4:memory:/",
            "memory/memory.limit_in_bytes",
            "rss 5\ntotal_rss 600\ntotal_cache 9100\ntotal_shmem 100",
        ),
    ],
)
def test_page_cache_is_not_counted_as_use(tmp_path, group, limit, stat):
    lay_out(tmp_path, group, {limit: 10_000, Path(limit).with_name("memory.stat"): stat})
    assert find_container(tmp_path).used_bytes() == 700


@pytest.fixture
def neighbours_use(tmp_path):
    """Lays out a container with 300 MB of room, less the megabytes that it is called with."""
    if sys.platform != "linux":
        pytest.skip("needs Linux, which alone has control groups")
    release_freed_memory()
    own = private_bytes()
    lay_out(tmp_path, "0::/", {"memory.max": own + 344 * MB})

    def use(megabytes):
        (tmp_path / "stat").write_text(f"anon {own + megabytes * MB}")
        (tmp_path / "stat").replace(tmp_path / "sys/fs/cgroup/memory.stat")

    use(0)
    return use


def test_what_other_processes_use_makes_a_server_busy_and_never_a_photo_too_large(
    tmp_path, neighbours_use
):
    budget = leaving(300, find_container(tmp_path))
    neighbours_use(200)
    for _ in range(3):
        with pytest.raises(MemoryBusy), budget.reserve(200 * MB, "Work"):
            pytest.fail("admitted")
    require_memory(budget, 200 * MB, "A fit")
    neighbours_use(0)
    with budget.reserve(200 * MB, "Work"):
        pass


def test_a_command_does_not_wait_for_ever_beside_an_idle_server(tmp_path, neighbours_use):
    neighbours_use(200)
    budget = leaving(300, find_container(tmp_path), serving=False)
    with pytest.raises(ExceedsMemory, match="beside other"), budget.reserve(200 * MB, "Work"):
        pytest.fail("admitted")


def test_another_process_keeps_what_it_has_reserved_but_not_used_until_it_dies(
    tmp_path, neighbours_use
):
    program = (
        "import pathlib, sys\n"
        "from facespace.vision.containers import find_container\n"
        "from facespace.vision import MemoryBudget\n"
        "budget = MemoryBudget(None, find_container(pathlib.Path(sys.argv[1])))\n"
        "with budget.reserve(200 << 20, 'Work'):\n"
        "    print(flush=True)\n"
        "    input()"
    )
    (tmp_path / "sys/fs/cgroup/memory.stat").unlink()
    command = [sys.executable, "-c", program, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        neighbours_use(0)
        budget = leaving(300, find_container(tmp_path), serving=False)
        # It would be refused after 0.2 s, if the other's work were not known to be under way.
        with pytest.raises(MemoryBusy), budget.hold(Reservation(200 * MB, "Work"), 1):
            pytest.fail("admitted")
        other.kill()
    with budget.reserve(200 * MB, "Work"):
        pass


def test_memory_that_the_process_holds_for_a_while_refuses_nothing_for_good():
    budget = leaving(200)
    with budget.reserve(MB, "An ordinary photo"):
        passing = np.ones(100 * MB, np.uint8)
        for _ in range(3):
            with pytest.raises(MemoryBusy), budget.reserve(150 * MB, "Work"):
                pytest.fail("admitted")
        require_memory(budget, 150 * MB, "A fit")
        del passing
    with budget.reserve(150 * MB, "Work"):
        pass


def test_memory_that_stays_taken_while_nothing_runs_is_not_waited_for():
    budget, index = leaving(200), np.ones(100 * MB, np.uint8)
    with pytest.raises(ExceedsMemory):
        patiently()(budget.reserve(150 * MB, "Work").__enter__)()
    del index
    assert budget.room() > 150 * MB


def test_a_job_outwaits_what_a_request_gives_up_on():
    budget = leaving(300)

    def work():
        with budget.reserve(200 * MB, "Work"):
            return "done"

    with ThreadPoolExecutor(2) as pool:
        with budget.reserve(200 * MB, "Work"):
            job = pool.submit(patiently()(work))
            for _ in range(2):
                assert isinstance(pool.submit(work).exception(), MemoryBusy)
            assert not job.done()
        assert job.result() == "done"


def test_what_fits_runs_together():
    budget, both_inside = leaving(300), threading.Barrier(2, timeout=10)

    def work(_):
        with budget.reserve(100 * MB, "Work"):
            return both_inside.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(work, range(2))) == [0, 1]


def test_large_work_waits_for_room_and_small_work_does_not():
    budget = leaving(300)
    with budget.hold(Reservation(10**12, None)):
        with pytest.raises(MemoryBusy), budget.reserve(100 * MB, "Work"):
            pytest.fail("admitted")
        with budget.reserve(10 * MB, "Work"):
            pass
    with budget.reserve(100 * MB, "Work"):
        pass


def test_a_file_that_can_never_fit_is_refused_from_its_header(monkeypatch):
    data = claiming("BMP", 8000, 8000)
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda image: pytest.fail("decoded"))
    with pytest.raises(ExceedsMemory, match=r"BMP image of 8000×8000 .*FACESPACE_MEMORY_MB"):
        PixelExtractor(Preparation(), memory=leaving(50)).read(data)


def test_a_progressive_jpeg_counts_all_of_its_coefficients():
    def reserved(**options):
        with DecodedPhoto(
            saved(scene(size=(2000, 2000)), "JPEG", **options), 100, MemoryBudget()
        ) as photo:
            return photo.reserved_bytes

    assert reserved(progressive=True) > 2000 * 2000 * 3 > reserved()


def test_a_refused_photo_gives_its_memory_back():
    def refuse(_):
        raise NoFace("None.")

    extractor = PixelExtractor(Preparation(), memory=leaving(200))
    data = saved(Image.new("RGB", (4000, 4000)), "JPEG", progressive=True, subsampling=0)
    kept = []  # a refusal's traceback keeps its photo alive
    for _ in range(3):
        with pytest.raises(NoFace) as refused:
            extractor.read(data, refuse)
        kept.append(refused)
    assert extractor.read(data).width == 4000


def test_a_map_keeps_its_order_and_takes_few_items_ahead():
    items = iter(range(10_000))
    with closing(map_in_threads(str, items, 2)) as results:
        assert list(islice(results, 100)) == [str(number) for number in range(100)]
    assert next(items) < 200


def test_bands_give_the_same_pixels_as_the_whole():
    grey = scene(size=(4101, 4003)).convert("L")
    with DecodedPhoto(saved(deep(grey, 65535), "TIFF"), 640, MemoryBudget()) as photo:
        assert np.array_equal(photo.image, grey.reduce(2))
