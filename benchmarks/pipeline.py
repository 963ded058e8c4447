"""The photo pipeline in process, beside OpenCV: speed, accuracy and the quality check.

python -m benchmarks.pipeline [speed] [accuracy] [quality]
"""

import argparse
import io
import time

import numpy as np
from PIL import Image, ImageFilter
from scipy.ndimage import convolve

from benchmarks.harness import print_table
from benchmarks.peer import OpenCvPipeline
from facespace.vision import EmbeddingExtractor, NetworkSource
from tests.support.assets import DATA_SETS, networks_dir, people
from tests.support.photos import encoded

SETS = {
    "LFW": "lfw",
    "Georgia Tech": "gt",
    "ORL": "orl",
    "Yale": "yale",
    "Yale B": "yaleb",
    "FG-NET": "fgnet",
    "RMFRD": "rmfrd/bare",
    "RMFRD, masked": "rmfrd/masked",
    "Bollywood": "bollywood",
}


def jpeg(image, quality=90):
    return encoded(image, "JPEG", quality=quality)


def labelled_files(folder, at_least=1):
    found = people(DATA_SETS / folder, at_least)
    return [(name, file) for name, files in found.items() for file in files]


def nearest_the_centre(boxes, size):
    """The position of the face that a data set's label means, as a list of one or none."""
    distances = [np.hypot(x + w / 2 - size[0] / 2, y + h / 2 - size[1] / 2) for x, y, w, h in boxes]
    return np.argsort(distances)[:1].tolist()


def main_face(ours, data):
    size = Image.open(io.BytesIO(data)).size

    def choose(boxes):
        return nearest_the_centre([vars(box).values() for box in boxes], size)

    return next(iter(ours.read(data, choose).faces), None)


def peers_main_features(peer, data):
    image = peer.decode(data)
    faces = peer.detect(image)
    for index in nearest_the_centre(faces[:, :4], image.shape[1::-1]):
        return peer.embed(image, faces[index])
    return None


def speed(ours, peer):
    portraits = [file.read_bytes() for _, file in labelled_files("gt")]
    enlarged = np.asarray(Image.open(io.BytesIO(portraits[0])).resize((4000, 3000)))
    grain = np.random.default_rng(0).normal(0, 3, enlarged.shape)
    large = jpeg(Image.fromarray((enlarged + grain).clip(0, 255).astype(np.uint8)))
    group = (DATA_SETS / "formats" / "groups" / "solvay_1927.jpg").read_bytes()

    def timed(read, photos):
        read(photos[0])
        seconds, results = [], []
        for photo in photos:
            start = time.perf_counter()
            results.append(read(photo))
            seconds.append(time.perf_counter() - start)
        return 1000 * np.median(seconds), results

    def row(name, photos):
        total, readings = timed(ours.read, photos)
        peers_total, _ = timed(peer.read, photos)
        stages = 1000 * np.median([list(reading.seconds.values()) for reading in readings], axis=0)
        times = (f"{value:.1f}" for value in (*stages, total, peers_total))
        return name, len(readings[0].faces), *times, f"{peers_total / total:.1f}×"

    cases = {"640×480": portraits * 2, "4000×3000": [large] * 20, "Solvay 1927": [group] * 5}
    header = "JPEG", "Faces", "Decode", "Detect", "Embed", "Total, ms", "OpenCV, ms", "Ratio"
    print_table(header, (row(*case) for case in cases.items()))


def pair_figures(labelled):
    labels = np.array([label for label, features in labelled if features is not None])
    found = np.array([features for _, features in labelled if features is not None])
    pairs = np.triu_indices(len(found), 1)
    scores, same = (found @ found.T)[pairs], (labels[:, None] == labels)[pairs]
    genuine, impostor = scores[same], scores[~same]
    accuracy = max(
        ((genuine >= threshold).mean() + (impostor < threshold).mean()) / 2
        for threshold in np.arange(0.2, 0.6, 0.01)
    )
    tail = np.quantile(impostor, 0.999)
    return (
        f"{len(found)} of {len(labelled)}",
        f"{accuracy:.2%}",
        f"{tail:.3f}",
        f"{(genuine > tail).mean():.2%}",
    )


def accuracy(ours, peer):
    def rows():
        for name in ("LFW", "Georgia Tech", "ORL", "Yale B"):
            photos = [(label, file.read_bytes()) for label, file in labelled_files(SETS[name], 2)]
            faces = [(label, main_face(ours, data)) for label, data in photos]
            yield name, "Facespace", *pair_figures([(n, f and f.features) for n, f in faces])
            peers = [(label, peers_main_features(peer, data)) for label, data in photos]
            yield "", "OpenCV", *pair_figures(peers)

    header = "Set", "Pipeline", "Found", "Pair accuracy", "Impostor cosine", "Genuine above it"
    print_table(header, rows())


def shrunk(image, face_width):
    """LFW's faces are about 95 pixels wide."""
    side = round(image.width * face_width / 95)
    canvas = Image.new("RGB", image.size, "grey")
    canvas.paste(image.resize((side, side)), ((image.width - side) // 2,) * 2)
    return canvas


def shaken(image, line):
    return Image.fromarray(convolve(np.asarray(image), (line / line.sum())[..., None]))


SPOILERS = {
    "None": lambda image: image,
    **{f"{n} px wide": lambda image, n=n: shrunk(image, n) for n in (32, 24, 16)},
    **{
        f"Blur, σ {n} px": lambda image, n=n: image.filter(ImageFilter.GaussianBlur(n))
        for n in (2, 3, 5, 7)
    },
    "Blur, σ 5 px, then JPEG at 15": lambda image: Image.open(
        io.BytesIO(jpeg(image.filter(ImageFilter.GaussianBlur(5)), 15))
    ),
    **{
        f"Shake {way}, {n} px": lambda image, line=line: shaken(image, line)
        for n in (9, 25)
        for way, line in [("down", np.ones((n, 1))), ("aslant", np.eye(round(n / 2**0.5)))]
    },
}


def allowed(faces):
    enrolled = np.mean([face.quality.problem is None for face in faces])
    named = np.mean([face.quality.unusable is None for face in faces])
    return len(faces), f"{enrolled:.1%}", f"{named:.1%}"


def quality(ours, _):
    def accepted(name):
        faces = (main_face(ours, file.read_bytes()) for _, file in labelled_files(SETS[name]))
        return name, *allowed([face for face in faces if face])

    verdicts = "Found", "May be enrolled", "May be named"
    print_table(("Set", *verdicts), map(accepted, SETS))

    pairs = [files[:2] for files in people(DATA_SETS / "lfw", 2).values()][:150]
    references = [main_face(ours, first.read_bytes()) for first, _ in pairs]

    def spoilt(name):
        faces = [main_face(ours, jpeg(SPOILERS[name](Image.open(file)), 80)) for _, file in pairs]
        found = [(face, clean) for face, clean in zip(faces, references, strict=True) if face]
        genuine = np.median([face.features @ clean.features for face, clean in found])
        features = np.array([face.features for face, _ in found])
        impostor = np.quantile((features @ features.T)[np.triu_indices(len(found), 1)], 0.99)
        return name, f"{genuine:.2f}", f"{impostor:.2f}", *allowed([face for face, _ in found])

    print_table(("Damage", "Same person", "Two people", *verdicts), map(spoilt, SPOILERS))


def main():
    parts = {"speed": speed, "accuracy": accuracy, "quality": quality}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    chosen = parser.parse_args().parts or parts
    ours = EmbeddingExtractor(NetworkSource(networks_dir()).load())
    peer = OpenCvPipeline(networks_dir())
    for name in chosen:
        parts[name](ours, peer)


if __name__ == "__main__":
    main()
