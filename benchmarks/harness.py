"""What the benchmarks share."""

import hashlib
import io
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import joblib
import psutil
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from facespace.vision import PIPELINE_VERSIONS
from facespace.vision.faces import quality
from tests.support.api import Gallery
from tests.support.assets import CACHE, DATA_SETS, people
from tests.support.photos import encoded
from tests.support.server import ADMIN_KEY, Server


def kept_on_disk(function):
    """Keeps a function's results until the pipeline's version or its limits on quality change."""
    limits = hashlib.sha256(Path(quality.__file__).read_bytes()).hexdigest()[:8]
    folder = CACHE / f"pipeline-{PIPELINE_VERSIONS['embedding']}-{limits}"
    return joblib.Memory(folder, verbose=0).cache(function)


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="facespace-benchmark-") as folder:
        yield Path(folder)


@contextmanager
def fresh_server(**options):
    with scratch_folder() as folder, Server(folder / "data", **options) as server:
        yield server


def georgia_tech():
    found = people(DATA_SETS / "gt")
    return {name: [file.read_bytes() for file in files] for name, files in found.items()}


def enlarged(photo, size=(4000, 3000), grain=0.06):
    """With a camera's grain, or the file would be a fraction of a real one's size."""
    image = Image.open(io.BytesIO(photo)).resize(size, Image.BICUBIC)
    noise = Image.effect_noise(size, 64).convert("RGB")
    return encoded(Image.blend(image, noise, grain), "JPEG", quality=90)


def small_gallery(server):
    """Ten people with three photos each, trained with the default method."""
    gallery = Gallery.create(server.client, "small")
    for name, photos in georgia_tech().items():
        gallery.add(name, *photos[:3])
    gallery.train()
    return gallery


class Identifier:
    """Sends photos as a form through httpx, on a connection of its own."""

    def __init__(self, server, gallery_name, key=ADMIN_KEY):
        self._gallery = Gallery(server.client_with(key), gallery_name)

    def __call__(self, photo, **options):
        return self._gallery.identify(photo, **options)["faces"]


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def resident_megabytes(server):
    """Of the server and any process that it has started."""
    process = psutil.Process(server.process.pid)
    return sum(each.memory_info().rss for each in [process, *process.children(True)]) / 1e6


def peak_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6


def stage_seconds(server):
    """The time that the server has spent in each stage so far."""
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    return {
        sample.labels["stage"]: sample.value
        for family in families
        for sample in family.samples
        if sample.name == "facespace_stage_seconds_sum"
    }


def run_parts(*parts):
    """Run the functions that the command line names, or else all of them."""
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()


def print_table(headings, rows):
    for row in chain([headings, ["---"] * len(headings)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
