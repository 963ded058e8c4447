"""The peer as a command: what one would write around OpenCV to enroll and identify folders.

python -m benchmarks.peer_command NETWORKS import GALLERY.npz FOLDER
python -m benchmarks.peer_command NETWORKS identify GALLERY.npz FILE_OR_FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.peer import OpenCvPipeline

THRESHOLD = 0.363  # of OpenCV's own sample


def import_(peer, gallery, files):
    faces = [(file.parent.name, peer.read(file.read_bytes())) for file in files]
    names, features = zip(*((name, found[0]) for name, found in faces if found), strict=True)
    np.savez(gallery, names=names, features=features)
    return {"enrolled": len(names)}


def identify(peer, gallery, files):
    with np.load(gallery) as stored:
        names, features = stored["names"], stored["features"]

    def named(face):
        scores = features @ face
        return {"subject": names[scores.argmax()] if scores.max() >= THRESHOLD else None}

    results = [
        {"image": str(file), "faces": [named(face) for face in peer.read(file.read_bytes())]}
        for file in files
    ]
    return {"results": results}


if __name__ == "__main__":
    networks, command, gallery, place = sys.argv[1:]
    files = sorted(Path(place).rglob("*.jpg")) or [Path(place)]
    work = {"import": import_, "identify": identify}[command]
    print(json.dumps(work(OpenCvPipeline(Path(networks)), gallery, files)))
