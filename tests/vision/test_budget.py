"""The memory budget. `benchmarks.memory` checks its estimates against measured peaks."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from PIL import Image, ImageFile

from facespace.errors import ExceedsMemory, MemoryBusy, NoFace
from facespace.vision import MemoryBudget, PixelExtractor, Preparation
from facespace.vision.budget import MB
from facespace.vision.images.decode import Photo
from facespace.vision.memory import memory_limit, private_bytes, release_freed_memory
from tests.vision.pictures import deep, saved, scene
from tests.vision.test_bad_files import claiming


def leaving(megabytes):
    """A budget with about so much room, whatever this process holds already."""
    release_freed_memory()
    return MemoryBudget(private_bytes() + (megabytes + 44) * MB, patience=0.2)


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
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": group, **named}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory_limit(tmp_path) == limit


def test_what_fits_runs_together():
    budget, both_inside = leaving(300), threading.Barrier(2, timeout=10)

    def work(_):
        with budget.reserve(100 * MB, "Work"):
            return both_inside.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(work, range(2))) == [0, 1]


def test_large_work_waits_for_room_and_small_work_does_not():
    budget = leaving(300)
    with budget.for_child(10**12):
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
        with Photo(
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


def test_bands_give_the_same_pixels_as_the_whole():
    grey = scene(size=(4101, 4003)).convert("L")
    with Photo(saved(deep(grey, 65535), "TIFF"), 640, MemoryBudget()) as photo:
        assert np.array_equal(photo.image, grey.reduce(2))
