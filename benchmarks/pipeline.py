"""The photo pipeline in process: its accuracy beside OpenCV's, and the quality check."""

import functools
import io

import numpy as np
from PIL import Image, ImageFilter
from scipy.ndimage import convolve

from benchmarks.harness import kept_on_disk, print_table
from facespace.vision import EmbeddingExtractor, NetworkSource
from tests.matching.sets import FITTED, NEVER_FITTED, faces_of
from tests.support.assets import DATA_SETS, networks_dir, people
from tests.support.photos import encoded

# These are the threshold's sets, whose features are on disk already.
SETS = ["LFW", "Georgia Tech", "ORL", "Yale B", "FG-NET, 4 to 12"]
SETS += ["RMFRD", "RMFRD, masked", "Bollywood"]


def jpeg(image, quality=90):
    return encoded(image, "JPEG", quality=quality)


def nearest_the_centre(boxes, size):
    """The position of the face that a data set's label means, as a list of one or none."""
    distances = [np.hypot(x + w / 2 - size[0] / 2, y + h / 2 - size[1] / 2) for x, y, w, h in boxes]
    return np.argsort(distances)[:1].tolist()


@functools.cache
def extractor():
    return EmbeddingExtractor(NetworkSource(networks_dir()).load())


def main_face(data):
    size = Image.open(io.BytesIO(data)).size

    def choose(boxes):
        return nearest_the_centre([vars(box).values() for box in boxes], size)

    return next(iter(extractor().read(data, choose).faces), None)


@kept_on_disk
def opencv_features(files):
    """The features of each file in which OpenCV finds a face."""
    from benchmarks.peer import OpenCvPipeline

    peer, features = OpenCvPipeline(networks_dir()), {}
    for file in files:
        image = peer.decode(file.read_bytes())
        faces = peer.detect(image)
        for index in nearest_the_centre(faces[:, :4], image.shape[1::-1]):
            features[str(file)] = peer.embed(image, faces[index])
    return features


def pair_figures(person_of, features):
    files = [file for file in person_of if file in features]
    labels, found = (np.array([each[file] for file in files]) for each in (person_of, features))
    pairs = np.triu_indices(len(found), 1)
    scores, same = (found @ found.T)[pairs], (labels[:, None] == labels)[pairs]
    genuine, impostor = scores[same], scores[~same]
    accuracy = max(
        ((genuine >= threshold).mean() + (impostor < threshold).mean()) / 2
        for threshold in np.arange(0.2, 0.6, 0.01)
    )
    tail = np.quantile(impostor, 0.999)
    return (
        f"{len(found)} of {len(person_of)}",
        f"{accuracy:.2%}",
        f"{tail:.3f}",
        f"{(genuine > tail).mean():.2%}",
    )


def accuracy():
    def rows():
        for name in ("LFW", "ORL", "Yale B"):
            everyone = [own for own in (FITTED | NEVER_FITTED)[name]() if len(own) > 1]
            person_of = {str(file): person for person, own in enumerate(everyone) for file in own}
            faces, files = faces_of(name), [file for own in everyone for file in own]
            ours = dict(zip(faces.file, faces.features, strict=True))
            yield name, "Facespace", *pair_figures(person_of, ours)
            yield "", "OpenCV", *pair_figures(person_of, opencv_features(files))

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
        for n in (2, 3, 5)
    },
    "Blur, σ 5 px, then JPEG at 15": lambda image: Image.open(
        io.BytesIO(jpeg(image.filter(ImageFilter.GaussianBlur(5)), 15))
    ),
    **{f"Shake down, {n} px": lambda image, n=n: shaken(image, np.ones((n, 1))) for n in (9, 25)},
}


VERDICTS = "Found", "May be enrolled", "May be named"


def shares_allowed(enrollable, usable):
    return len(usable), f"{np.mean(enrollable):.1%}", f"{np.mean(usable):.1%}"


def quality():
    def row(name):
        faces = faces_of(name)
        return name, *shares_allowed(faces.enrollable, faces.usable)

    print_table(("Set", *VERDICTS), map(row, SETS))


@kept_on_disk
def spoilt_faces(files, spoiler):
    """Each photo's features, and whether it may be enrolled and named. None if it has no face."""
    faces = (main_face(jpeg(SPOILERS[spoiler](Image.open(file)), 80)) for file in files)
    return [f and (f.features, not f.quality.problem, not f.quality.unusable) for f in faces]


def damage():
    pairs = [files[:2] for files in people(DATA_SETS / "lfw", 2).values()][:150]
    firsts, seconds = zip(*pairs, strict=True)

    def row(spoiler):
        both = zip(spoilt_faces(seconds, spoiler), spoilt_faces(firsts, "None"), strict=True)
        found = [(*face, clean[0]) for face, clean in both if face]
        features, enrollable, usable, clean = map(np.array, zip(*found, strict=True))
        genuine = np.median(np.sum(features * clean, axis=1))
        impostor = np.quantile((features @ features.T)[np.triu_indices(len(found), 1)], 0.99)
        return spoiler, f"{genuine:.2f}", f"{impostor:.2f}", *shares_allowed(enrollable, usable)

    print_table(("Damage", "Same person", "Two people", *VERDICTS), map(row, SPOILERS))
