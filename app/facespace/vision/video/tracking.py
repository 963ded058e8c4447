"""Following each face from frame to frame, by where it is and what it looks like.

A track says nothing sure about who someone is: people swap places, and a film cuts from one face
to another. It only tells which sightings are worth an embedding, and embeddings do the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import ImageFilter

from facespace.vision.faces.align import aligned
from facespace.vision.faces.locate import Located
from facespace.vision.faces.quality import sharpness_of
from facespace.vision.reading import Box, Floats
from facespace.vision.video.pacing import Continuity

# A track survives this long without its face, as when a hand or another person passes in front.
_PATIENCE_SECONDS = 2.0
# Between two sightings, a face may move by this many of its widths, and grow by this factor.
_MAX_STEP = 1.5
_MAX_GROWTH = 2.0
_SMALL_STEP = 0.5
# Two patches of one face mostly correlate above this, and those of two people hardly ever do.
_ALIKE = 0.75
# A face whose patch has drifted below this shows the embedder something new.
_CHANGED = 0.6
# So does one that is this many times as sharp, or as wide.
_SHARPER = 1.15
_WIDER = 1.25
# Boxes that overlap by more than this may show parts of both faces.
_MIXED_UP = 0.1
_CROP_SIDE = 56
_PATCH_INNER = (4, 5, 24, 27)
_SHADING_RADIUS = 2


@dataclass(frozen=True)
class Glance:
    """What can be told of a face in a twentieth of the time of an embedding."""

    box: Box
    patch: Floats
    """A tiny picture of the aligned face, as a unit vector."""
    sharpness: float

    @classmethod
    def at(cls, face: Located) -> Self:
        landmarks = face.landmarks * np.array(face.frame.scale, np.float32)
        crop = aligned(face.frame.image, landmarks, (_CROP_SIDE, _CROP_SIDE)).convert("L")
        inner = crop.reduce(2).crop(_PATCH_INNER)
        # Without the broad shading, which all faces under one lamp share.
        shading = inner.filter(ImageFilter.BoxBlur(_SHADING_RADIUS))
        detail = (np.asarray(inner, np.float32) - np.asarray(shading, np.float32)).ravel()
        detail -= detail.mean()
        return cls(face.box, detail / np.float32(np.linalg.norm(detail) or 1), sharpness_of(crop))

    def correlation(self, other: "Glance") -> float:
        return float(self.patch @ other.patch)


@dataclass(eq=False)
class Track:
    latest: Glance
    seconds: float
    """When it was last seen."""
    embedded: Glance | None = None
    missed: bool = False


@dataclass(frozen=True)
class Sighting:
    track: Track
    face: Located
    smooth: bool
    """The last look saw much the same face here, and no other face is mixed up with it."""
    unbroken: bool
    """The video shows that it is the same head, though it may have turned."""
    cut: bool
    """The picture has just changed all at once, so it may well be someone else."""
    moving: bool
    """It is new, or not near where it was."""

    @property
    def is_news(self) -> bool:
        """Whether it may be someone else than was last embedded, or another or a better view."""
        before, now = self.track.embedded, self.track.latest
        return (
            not self.smooth
            or before is None
            or before.correlation(now) < _CHANGED
            or now.sharpness > _SHARPER * before.sharpness
            or now.box.width > _WIDER * before.box.width
        )

    def mark_embedded(self) -> None:
        self.track.embedded = self.track.latest


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []

    def follow(
        self, faces: Sequence[Located], seconds: float, continuity: Continuity
    ) -> list[Sighting]:
        """Put each face of a frame on a track."""
        since = seconds - _PATIENCE_SECONDS
        tracks = [each for each in self._tracks if not each.missed or each.seconds > since]
        glances = [Glance.at(face) for face in faces]
        continued = _pairs(tracks, glances)
        sightings = []
        for place, (face, glance) in enumerate(zip(faces, glances, strict=True)):
            track, smooth, unbroken = continued.get(place), False, False
            alone = all(each is face or each.box.overlap(face.box) <= _MIXED_UP for each in faces)
            step = _step(track.latest.box, face.box) if track else math.inf
            if track is None:
                tracks.append(track := Track(glance, seconds))
            elif alone and not track.missed and not continuity.cut:
                smooth = track.latest.correlation(glance) >= _ALIKE
                unbroken = continuity.unbroken and step <= _SMALL_STEP
            track.latest, track.seconds = glance, seconds
            sightings.append(
                Sighting(track, face, smooth, unbroken, continuity.cut, step > _SMALL_STEP)
            )
        seen = {sighting.track for sighting in sightings}
        for track in tracks:
            track.missed = track not in seen
        self._tracks = tracks
        return sightings


def _pairs(tracks: Sequence[Track], glances: Sequence[Glance]) -> dict[int, Track]:
    """The track that each face continues, by the face's place in the list. Best fits go first."""
    costs = [
        (step - track.latest.correlation(glance), place, number)
        for place, glance in enumerate(glances)
        for number, track in enumerate(tracks)
        if (step := _step(track.latest.box, glance.box)) <= _MAX_STEP
    ]
    pairs: dict[int, Track] = {}
    taken = set()
    for _, place, number in sorted(costs):
        if place not in pairs and number not in taken:
            pairs[place] = tracks[number]
            taken.add(number)
    return pairs


def _step(before: Box, after: Box) -> float:
    """How far a box has moved, in its own widths. Infinite if the sizes are too unlike."""
    smaller, larger = sorted([before.width, after.width])
    if larger > _MAX_GROWTH * smaller:
        return math.inf
    across = before.x - after.x + (before.width - after.width) / 2
    down = before.y - after.y + (before.height - after.height) / 2
    return math.hypot(across, down) / larger
