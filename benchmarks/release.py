"""This tree against an earlier commit: two servers take turns at the same requests.

The commit is the last release, or the one that FACESPACE_BENCHMARK_COMMIT names. It runs on this
environment's libraries.
"""

import io
import os
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import pillow_heif
import psutil
from PIL import Image

from benchmarks import harness, speed
from benchmarks.harness import Identifier
from benchmarks.visits import signers_gallery
from tests.support.assets import DATA_SETS
from tests.support.films import post_clip

COMMIT = os.environ.get("FACESPACE_BENCHMARK_COMMIT", "7a87242")
ROOT = Path(__file__).parents[1]


@contextmanager
def both_servers():
    """This tree's server, then the commit's."""
    with ExitStack() as stack:
        folder = stack.enter_context(harness.scratch_folder())
        archive = subprocess.check_output(["git", "archive", COMMIT, "app"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        yield [
            stack.enter_context(harness.fresh_server(environment={"PYTHONPATH": str(root / "app")}))
            for root in (ROOT, folder)
        ]


def as_a_phone_saves(photo):
    """Twelve megapixels of HEIC, in tiles."""
    file, large = io.BytesIO(), Image.open(io.BytesIO(harness.enlarged(photo, (4032, 3024))))
    pillow_heif.from_pillow(large).save(
        file, quality=45, tile_size=512, enc_params={"preset": "fast"}
    )
    return file.getvalue()


def cases():
    small, asked, _, grainy, empty, solvay = speed.cases()
    names, photo = small.probes[0]
    iphone = (DATA_SETS / "formats/heic/pug.heic").read_bytes()
    return [
        *(small, asked, grainy, empty, solvay),
        speed.Case("12 MP HEIC", [(names, harness.kept_on_disk(as_a_phone_saves)(photo))] * 2),
        speed.Case("an iPhone's HEIC with nobody in it", [([], iphone)] * 2),
    ]


def identifying(case, identifiers):
    def call(identify, names, photo):
        assert [face["subject"] for face in identify(photo, **case.options)] == names

    calls = ([partial(call, each, *probe) for probe in case.probes] for each in identifiers)
    return speed.row(f"Identify {case.work}", *speed.race(*calls))


def throughput(servers, photos):
    def rate(server):
        clients = [Identifier(server, "small") for _ in range(speed.CLIENTS)]
        with ThreadPoolExecutor(len(clients)) as pool:
            return sum(pool.map(lambda client: speed.rate(client, photos), clients))

    ours, theirs = map(median, zip(*(map(rate, servers) for _ in range(3)), strict=True))
    return [f"Throughput: {speed.CLIENTS} clients", f"{ours:.0f} /s", f"{ours / theirs:.2f} ×"]


def clips(servers):
    files = [file.read_bytes() for file in sorted((DATA_SETS / "video").glob("signer_*"))]
    galleries, spent = [signers_gallery(server)[0] for server in servers], [0.0, 0.0]
    for file in files * 3:
        for place, (server, gallery) in enumerate(zip(servers, galleries, strict=True)):
            process = psutil.Process(server.process.pid)
            spent[place] -= sum(process.cpu_times()[:2])
            post_clip(gallery, file).raise_for_status()
            spent[place] += sum(process.cpu_times()[:2])
    return speed.row("A short clip, in CPU time", *(1000 * each / 3 / len(files) for each in spent))


def rows():
    with both_servers() as servers:
        identifiers = [Identifier(each, harness.small_gallery(each).name) for each in servers]
        every_case = cases()
        yield from (identifying(case, identifiers) for case in every_case)
        yield throughput(servers, [photo for _, photo in every_case[0].probes])
        yield clips(servers)


def against_release():
    harness.print_table(["Work", "Facespace", "Against the release"], rows())
