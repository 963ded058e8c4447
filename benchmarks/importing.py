"""Importing all of LFW, against the bare pipeline on the same files and cores."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.harness import seconds
from facespace.errors import Refusal
from facespace.service.features.enrollable import enrollable_face
from facespace.vision import EmbeddingExtractor, NetworkSource, core_count
from tests.support.api import Gallery, ok
from tests.support.assets import DATA_SETS, networks_dir, people
from tests.support.photos import zipped

LFW = DATA_SETS / "lfw"


def bare_pipeline(files):
    """Read, decode, detect and embed the one face that an import would, and keep nothing."""
    extractor = EmbeddingExtractor(NetworkSource(networks_dir()).load())

    def read(file):
        with suppress(Refusal):
            enrollable_face(extractor, file.read_bytes())

    with threadpool_limits(1), ThreadPoolExecutor(core_count()) as pool:
        return seconds(lambda: list(pool.map(read, files)))


def main():
    files = [file for own in people(LFW).values() for file in own]
    archive = zipped({str(file.relative_to(LFW)): file.read_bytes() for file in files})
    results, before = [], bare_pipeline(files)
    with harness.fresh_server() as server:
        by_command = seconds(lambda: results.append(server.run_json("import", "command", LFW)))
        gallery = Gallery.create(server.client)
        by_upload = seconds(
            lambda: results.append(ok(gallery.upload(archive, {"wait": 280}))["result"])
        )
    bare = (before + bare_pipeline(files)) / 2

    rows = [["The bare pipeline", "", "", f"{bare:.1f} s", ""]]
    ways = {"`facespace import`, its start included": by_command, "A zip over HTTP": by_upload}
    for (way, spent), result in zip(ways.items(), results, strict=True):
        rows.append(
            [way, result["enrolled"], result["refused"], f"{spent:.1f} s", f"{bare / spent:.0%}"]
        )
    harness.print_table(
        [f"{len(files):,} photos", "Enrolled", "Refused", "Time", "Of the bare speed"], rows
    )


if __name__ == "__main__":
    main()
