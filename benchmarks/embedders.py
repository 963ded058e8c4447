"""Add MobileFaceNet by the command, and switch a gallery to it while two clients identify.

    FACESPACE_TEST_NETWORKS=FOLDER python -m benchmarks.embedders

The gallery's people and the strangers are left out of the folder that the command is given.
"""

import time
from collections import Counter

from benchmarks import harness
from tests.support.api import Gallery, ok
from tests.support.assets import DATA_SETS
from tests.support.embedders import MOBILEFACENET, MOBILEFACENET_SCALING, linked_folder, split_lfw
from tests.support.switching import identifying, outcome

MEMBERS, ENROLLED_EACH, STRANGERS, CLIENTS = 50, 3, 1000, 2


def enroll(gallery, members):
    """The members' remaining photos, as probes."""
    probes = []
    for name, files in members.items():
        photos = [file.read_bytes() for file in files]
        for photo in photos[:ENROLLED_EACH]:
            gallery.enroll(name, photo, force="true")
        probes += [(name, photo) for photo in photos[ENROLLED_EACH:]]
    return probes


def main():
    members, strangers, others = split_lfw(DATA_SETS / "lfw", MEMBERS, STRANGERS)
    with harness.scratch_folder() as scratch, harness.fresh_server() as server:
        faces = linked_folder(scratch, others)
        added = server.run(
            "embedders", "add", "mobile", MOBILEFACENET, "--faces", faces, *MOBILEFACENET_SCALING
        )
        assert added.returncode == 0, added.stderr
        print(added.stdout, flush=True)

        gallery = Gallery.create(server.client)
        probes = enroll(gallery, members)
        with identifying([gallery] * CLIENTS, probes) as during:
            time.sleep(1)
            started = time.perf_counter()
            ok(gallery.request("PATCH", json={"embedder": "mobile"}))
            switched = gallery.settled()
            seconds = time.perf_counter() - started
            time.sleep(1)
        assert switched["embedder"] == "mobile"
        print(f"Switched {switched['image_count']} images in {seconds:.1f} s: {dict(during)}")

        probes += [(None, files[0].read_bytes()) for files in strangers.values()]
        print(f"Afterwards: {dict(Counter(outcome(gallery, *probe) for probe in probes))}")


if __name__ == "__main__":
    main()
