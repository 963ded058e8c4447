"""Good photos as poor cameras would have taken them, and galleries that are taught those."""

import functools
import hashlib
import io
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image, ImageFilter

from tests.matching.faces import Split, index_of, joined, main_face, names, read_faces
from tests.matching.sets import NEVER_FITTED
from tests.support.assets import CACHE, people

# Around the face, as a share of its width.
_MARGIN = 0.9
# Members are drawn from so many people, with so many frames of each photo. The others have one.
_MEMBERS, _FRAMES = 30, 6
_STRANGERS = 100


@dataclass(frozen=True)
class PoorCamera:
    face_widths: tuple[int, int]  # in pixels, the least and the most
    blur: float = 0  # in pixels
    contrast: float = 1
    noise: float = 0  # in grey levels
    jpeg_quality: int = 75
    mode: str = "RGB"

    def frame(self, path, box, random):
        """A JPEG of the face in that box. Each call has its own distance and noise."""
        image, reach = Image.open(path).convert(self.mode), _MARGIN * box.width
        left, top = max(box.x - reach, 0), max(box.y - reach, 0)
        right = min(box.x + box.width + reach, image.width)
        bottom = min(box.y + box.height + reach, image.height)
        scale = random.uniform(*self.face_widths) / box.width
        size = round((right - left) * scale), round((bottom - top) * scale)
        image = image.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom))
        values = self.contrast * np.asarray(image.filter(ImageFilter.GaussianBlur(self.blur)))
        values = values + random.normal(0, self.noise, values.shape)
        output = io.BytesIO()
        image = Image.fromarray(values.clip(0, 255).astype(np.uint8))
        image.save(output, "JPEG", quality=self.jpeg_quality)
        return output.getvalue()


CAMERAS = {
    "dim": PoorCamera((30, 40), blur=0.6, contrast=0.6, noise=7, jpeg_quality=35),
    # None of the rule's constants was chosen with this one in view.
    "glare": PoorCamera((32, 44), blur=0.5, contrast=1.8, noise=4, jpeg_quality=15),
    "dimmer": PoorCamera((28, 36), blur=0.6, contrast=0.45, noise=8, jpeg_quality=30),
    "night": PoorCamera((42, 56), blur=0.5, contrast=0.5, noise=9, jpeg_quality=60, mode="L"),
}


@functools.cache
def photos_of(name):
    return [files for files in NEVER_FITTED[name]() if len(files) >= (6 if name == "LFW" else 5)]


@functools.cache
def _box_in(photo):
    return main_face(photo)[1].box


def frames_of(name, camera):
    """Each person's frames, named as their photo is, with a number in front."""
    everyone, random = photos_of(name), np.random.default_rng(0)
    key = hashlib.sha256(repr((CAMERAS[camera], everyone)).encode()).hexdigest()[:16]
    folder = CACHE.resolve() / f"frames-{key}"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            for person, photos in enumerate(everyone):
                (partial / f"{person:04}").mkdir(parents=True, exist_ok=True)
                for photo in photos:
                    for take in range(_FRAMES if person < _MEMBERS else 1):
                        frame = CAMERAS[camera].frame(photo, _box_in(photo), random)
                        (partial / f"{person:04}" / f"{take}{photo.name}").write_bytes(frame)
            partial.rename(folder)
    return list(people(folder).values())


@functools.cache
def _seen_by(name, camera):
    """The faces of a camera's frames, or of the "good" photos, and the photo of each."""
    good = camera == "good"
    faces = read_faces(photos_of(name) if good else frames_of(name, camera))
    return faces, np.array([Path(file).name[0 if good else 1 :] for file in faces.file])


def taught_galleries(name, camera, taught, *, probed_by=None, good=3, size=4, count=200):
    """Yields faces and their split, in which members have good photos and taught frames.

    A member's probes come from a photo of which nothing is enrolled.
    """
    parts = [_seen_by(name, each) for each in ("good", camera, probed_by or camera)]
    faces, photo = joined([faces for faces, _ in parts]), np.concatenate([p for _, p in parts])
    part = np.repeat(np.arange(3), [len(each) for _, each in parts])
    is_good, is_teachable, is_probe = part == 0, (part == 1) & faces.usable, part == 2
    # Strangers are seen in one frame of each photo, so that they all count alike.
    _, firsts = np.unique(np.char.add(faces.person.astype(str), photo)[is_probe], return_index=True)
    everyone, random = np.flatnonzero(is_probe)[firsts], np.random.default_rng(0)
    for _ in range(count):
        members = random.choice(min(_MEMBERS, len(photos_of(name))), size, replace=False)
        enrolled, probes = [], []
        for member in members:
            own = faces.person == member
            probed, *others = random.permutation(np.unique(photo[own]))
            probes += [*np.flatnonzero(own & is_probe & (photo == probed))]
            enrolled += [*np.flatnonzero(own & is_good & np.isin(photo, others[:good]))]
            # Frames of as many photos as can be, and first of those that are not enrolled.
            frames = [np.flatnonzero(own & is_teachable & (photo == p)) for p in others[::-1]]
            enrolled += [row for rows in zip_longest(*frames) for row in rows if row][:taught]
        strangers = random.permutation(everyone[~np.isin(faces.person[everyone], members)])
        yield faces, Split(np.array(enrolled), np.array(probes, int), strangers[:_STRANGERS])


def shares_named(*gallery, method=None, **options):
    """Of the members and of the strangers, in `taught_galleries`."""
    members, strangers = [], []
    for faces, split in taught_galleries(*gallery, **options):
        index = index_of(faces, split.enrolled, method)
        members.extend(names(index, faces, split.members) == faces.person[split.members])
        strangers.extend(names(index, faces, split.strangers) >= 0)
    return np.mean(members), np.mean(strangers)
