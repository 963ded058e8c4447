"""Following each face from frame to frame, by where it is and what it looks like.

A track says nothing sure about who someone is: people swap places, and a film cuts from one face
to another. It tells which faces are worth an embedding, how far each one resembles the last, and
whether it has ever moved.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self, TypeVar

import numpy as np
from PIL import Image, ImageFilter

from facespace.vision.faces.align import aligned
from facespace.vision.faces.locate import Located
from facespace.vision.faces.quality import sharpness_of
from facespace.vision.reading import Box, Floats
from facespace.vision.video.pacing import Continuity
from facespace.vision.video.scenery import Region, Scenery, Spot

Owner = TypeVar("Owner")

# A face is often missed for a moment, as when a hand or another person passes in front. One that
# is small or far may be missed for much longer, but its head then counts as less like the last.
_MOMENT_SECONDS, _PATIENCE_SECONDS = 2.0, 60.0
_DOUBT_AFTER_ABSENCE = 0.1
# Between two searches, a face may move by this many of its widths, and grow by this factor.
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
# The way from one head to another is hardly longer through a blend of the two, and about twice as
# long through a third person's. The limit is low, as a lost visit is worse than an extra one.
_DETOUR_OF_A_BLEND = 1.25
_CROP_SIDE = 56
_FACE_INNER = (4, 5, 24, 27)
_HEAD_SPAN, _HEAD_SIDE = 2.0, 16


@dataclass(frozen=True)
class Appearance:
    """What can be told of a face in a twentieth of the time of an embedding."""

    box: Box
    face: Floats
    """A tiny picture of the aligned face, as a unit vector."""
    head: Floats
    """The same of the head and its surroundings, which a poor camera still shows well."""
    sharpness: float

    @classmethod
    def of(cls, face: Located, grey: Image.Image) -> Self:
        landmarks = face.landmarks * np.array(face.frame.scale, np.float32)
        crop = aligned(face.frame.image, landmarks, (_CROP_SIDE, _CROP_SIDE)).convert("L")
        box, zoom = face.box, grey.width / face.frame.width
        x, y, reach = box.x + box.width / 2, box.y + box.height / 2, _HEAD_SPAN * box.area**0.5 / 2
        left, top, right, bottom = (
            zoom * at for at in (x - reach, y - reach, x + reach, y + reach)
        )
        head = grey.resize(
            (_HEAD_SIDE, _HEAD_SIDE),
            Image.Resampling.BOX,
            (max(0, left), max(0, top), min(grey.width, right), min(grey.height, bottom)),
        )
        inner = crop.reduce(2).crop(_FACE_INNER)
        return cls(box, _unit_detail(inner, 2), _unit_detail(head, 3), sharpness_of(crop))


@dataclass(eq=False)
class Track:
    number: int
    latest: Appearance
    seconds: float
    """When it was last seen."""
    spot: Spot
    """Where it has been since it last moved."""
    moved_at: float = -math.inf
    """Arriving counts as a move."""
    embedded: Appearance | None = None
    missed: bool = False

    @property
    def is_scenery(self) -> bool:
        return self.moved_at == -math.inf


@dataclass(frozen=True)
class Observation:
    """One face of a searched frame, compared with the last one on its track."""

    track: Track
    face: Located
    head_correlation: float = 0
    """Above 0.7 for nineteen in twenty of one person's steps, and for few swaps."""
    smooth: bool = False
    """The last search saw much the same face here, and no other face is mixed up with it."""
    unbroken: bool = False
    """The video shows that it is the same head, though it may have turned."""
    cut: bool = False
    """The picture has just changed all at once, so it may well be someone else."""
    absent: bool = False
    """The track had been without a face for more than a moment."""
    moving: bool = True
    """It is new, or not near where it was."""

    @property
    def is_news(self) -> bool:
        """Whether to embed the face again: it may be someone else, or a new or better view."""
        before, now = self.track.embedded, self.track.latest
        return (
            not self.smooth
            or before is None
            or float(before.face @ now.face) < _CHANGED
            or now.sharpness > _SHARPER * before.sharpness
            or now.box.width > _WIDER * before.box.width
        )


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._numbers = count()
        self._scenery = Scenery()

    def follow(
        self, faces: Sequence[Located], grey: Image.Image, seconds: float, continuity: Continuity
    ) -> list[Observation]:
        """Put each face of a frame on a track. `grey` is the frame, always at the same scale."""
        since = seconds - _PATIENCE_SECONDS
        tracks = [each for each in self._tracks if not each.missed or each.seconds > since]
        appearances = [Appearance.of(face, grey) for face in faces]
        continued = _pairs(tracks, appearances)
        observations = []
        for place, (face, now) in enumerate(zip(faces, appearances, strict=True)):
            if track := continued.get(place):
                alone = all(o is face or o.box.overlap(face.box) <= _MIXED_UP for o in faces)
                observation = _compared(track, face, now, seconds, continuity, alone=alone)
            else:
                spot = Spot.of(grey, _region(face))
                tracks.append(track := Track(next(self._numbers), now, seconds, spot))
                observation = Observation(track, face)
            # Of a face that has just moved, and is plainly the same, there is nothing to learn.
            lively = observation.smooth and seconds < track.moved_at + _MOMENT_SECONDS
            if place not in continued or not (
                lively or track.spot.still_shows(_region(face), grey)
            ):
                self._move(observation, grey, seconds)
            track.latest, track.seconds = now, seconds
            observations.append(observation)
        seen = {each.track for each in observations}
        for track in tracks:
            track.missed = track not in seen
        self._tracks = tracks
        people = (_region(each.face) for each in observations if not each.track.is_scenery)
        self._scenery.remember(grey, seconds, people)
        return observations

    def _move(self, observation: Observation, grey: Image.Image, seconds: float) -> None:
        """After any break, the track may have jumped from a person to a portrait."""
        track, region = observation.track, _region(observation.face)
        followed = (observation.smooth or observation.unbroken) and not track.is_scenery
        if not followed and (spot := self._scenery.spot_at(grey, region)):
            track.spot, track.moved_at = spot, -math.inf
        else:
            track.spot, track.moved_at = Spot.of(grey, region), seconds


def _compared(
    track: Track,
    face: Located,
    now: Appearance,
    seconds: float,
    continuity: Continuity,
    *,
    alone: bool,
) -> Observation:
    before, step = track.latest, _step(track.latest.box, now.box)
    followed = alone and not track.missed and not continuity.cut
    absent = track.missed and seconds - track.seconds > _MOMENT_SECONDS
    return Observation(
        track,
        face,
        head_correlation=float(before.head @ now.head) - absent * _DOUBT_AFTER_ABSENCE,
        smooth=followed and float(before.face @ now.face) >= _ALIKE,
        unbroken=followed and continuity.unbroken and step <= _SMALL_STEP,
        cut=continuity.cut,
        absent=absent,
        moving=step > _SMALL_STEP,
    )


def _pairs(tracks: Sequence[Track], appearances: Sequence[Appearance]) -> dict[int, Track]:
    """The track that each face continues, by the face's place in the list. Best fits go first."""
    costs = [
        (step + track.missed * _SMALL_STEP - float(track.latest.face @ now.face), place, number)
        for place, now in enumerate(appearances)
        for number, track in enumerate(tracks)
        if (step := _step(track.latest.box, now.box)) <= _MAX_STEP
    ]
    return one_to_one(((place, number) for _, place, number in sorted(costs)), tracks)


def one_to_one(claims: Iterable[tuple[int, int]], owners: Sequence[Owner]) -> dict[int, Owner]:
    """Give each face at most one owner, and each owner at most one face.

    A claim is a face's place and an owner's place in their lists. Earlier claims win.
    """
    granted: dict[int, Owner] = {}
    taken = set()
    for place, number in claims:
        if place not in granted and number not in taken:
            granted[place] = owners[number]
            taken.add(number)
    return granted


def is_blend(head: Floats, one: Floats, other: Floats) -> bool:
    """Whether the picture of a head is a mixture of two others, as it is during a dissolve."""
    there, onward, direct = np.arccos(np.clip([one @ head, head @ other, one @ other], -1, 1))
    return bool(there + onward < _DETOUR_OF_A_BLEND * direct)


def _step(before: Box, after: Box) -> float:
    """How far a box has moved, in its own widths. Infinite if the sizes are too unlike."""
    smaller, larger = sorted([before.width, after.width])
    if larger > _MAX_GROWTH * smaller:
        return math.inf
    across = before.x - after.x + (before.width - after.width) / 2
    down = before.y - after.y + (before.height - after.height) / 2
    return math.hypot(across, down) / larger


def _region(face: Located) -> Region:
    box, width, height = face.box, face.frame.width, face.frame.height
    return box.x / width, box.y / height, (box.x + box.width) / width, (box.y + box.height) / height


def _unit_detail(patch: Image.Image, shading_radius: int) -> Floats:
    """The patch without its broad shading, which all faces under one lamp share."""
    shading = patch.filter(ImageFilter.BoxBlur(shading_radius))
    detail = (np.asarray(patch, np.float32) - np.asarray(shading, np.float32)).ravel()
    detail -= detail.mean()
    return detail / np.float32(np.linalg.norm(detail) or 1)
